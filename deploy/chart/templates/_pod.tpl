{{/*
The parts that pods share. Each takes a dict:
  root       the chart's root
  component  workers, driver, submit, serve or ledger
  values     that component's values
  uses       what it needs: cluster (certificates), data (S3 and the shared volume), files, http
*/}}

{{- define "weir.podMetadata" -}}
labels: {{ merge (include "weir.labels" (list .root .component) | fromYaml) .values.podLabels | toJson }}
{{- $annotations := deepCopy .values.podAnnotations }}
{{- if has "files" .uses }}
{{- $_ := set $annotations "checksum/files" (toJson .root.Values.files | sha256sum) }}
{{- end }}
annotations: {{ toJson $annotations }}
{{- end -}}

{{/* The spec but for its containers. It ends in the list of volumes, which a caller may go on. */}}
{{- define "weir.podSpec" -}}
{{- $all := .root.Values -}}
{{- $name := include "weir.name" .root -}}
{{- $own := list "containers" "volumes" -}}
{{- $is_job := has .component (list "driver" "submit") -}}
{{- if $is_job -}}
{{- $own = concat $own (list "initContainers" "restartPolicy") -}}
{{- else if eq .component "workers" -}}
{{- $own = append $own "terminationGracePeriodSeconds" -}}
{{- end -}}
{{- range $field := $own -}}
{{- if hasKey $.values.pod $field -}}
{{- fail (printf "%s.pod.%s would replace the chart's own; remove it" (ternary "driver" $.component $is_job) $field) -}}
{{- end -}}
{{- end -}}
{{- toYaml (mergeOverwrite (include "weir.podDefaults" .root | fromYaml) .values.pod) }}
volumes:
  - name: scratch
    {{- $scratch := .values.scratch | default (dict "size" "1Gi") }}
    {{- if $scratch.storageClass }}
    ephemeral:
      volumeClaimTemplate:
        spec:
          accessModes: [ReadWriteOnce]
          storageClassName: {{ toJson $scratch.storageClass }}
          resources: {requests: {storage: {{ toJson $scratch.size }}}}
    {{- else }}
    emptyDir: {sizeLimit: {{ toJson $scratch.size }}}
    {{- end }}
  {{- if has "cluster" .uses }}
  - name: credentials
    secret:
      secretName: {{ $all.credentials.secret | default (print $name "-credentials") | toJson }}
      defaultMode: 288 # 0440
  {{- end }}
  {{- if and (has "data" .uses) $all.sharedVolume.claim }}
  - name: shared
    persistentVolumeClaim: {claimName: {{ toJson $all.sharedVolume.claim }}}
  {{- end }}
  {{- if and (has "files" .uses) (or $all.files $all.filesConfigMap) }}
  - name: files
    configMap:
      name: {{ $all.filesConfigMap | default (print $name "-files") | toJson }}
      defaultMode: 365 # 0555, for the scripts of command steps.
  {{- end }}
  {{- if and (has "http" .uses) .values.tlsSecret }}
  - name: tls
    secret: {secretName: {{ toJson .values.tlsSecret }}, defaultMode: 288}
  {{- end }}
{{- end -}}

{{- define "weir.podDefaults" -}}
serviceAccountName: {{ .Values.serviceAccount.name | default (print (include "weir.name" .) "-account") | toJson }}
automountServiceAccountToken: false
# The links' variables could begin with WEIR_, as settings do.
enableServiceLinks: false
# Gives the pod an init process, which reaps what a step leaves behind.
shareProcessNamespace: true
nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: amd64}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ toJson . }}
  {{- end }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{/* A container but for its name and command. It ends in the list of mounts. */}}
{{- define "weir.container" -}}
{{- $all := .root.Values -}}
{{- $name := include "weir.name" .root -}}
{{- $image := printf "%s:%s" $all.image.repository ($all.image.tag | default .root.Chart.AppVersion) -}}
image: {{ .values.image | default $image | toJson }}
imagePullPolicy: {{ toJson $all.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
resources: {{ toJson .values.resources }}
{{- if and (has "data" .uses) $all.s3.secret }}
envFrom:
  - secretRef: {name: {{ toJson $all.s3.secret }}}
{{- end }}
env:
  {{- if has "cluster" .uses }}
  - {name: WEIR_CREDENTIALS, value: /secrets/credentials}
  {{- end }}
  {{- if has .component (list "driver" "submit") }}
  - {name: WEIR_WORKERS, value: "{{ $name }}-workers.{{ .root.Release.Namespace }}.svc:7077"}
  # The cluster's DNS may go on denying the name for a while after the first worker is ready.
  - {name: WEIR_CONNECT_SECONDS, value: "60"}
  {{- end }}
  {{- if eq .component "workers" }}
  {{- /* A limit that is not set reads as all of the node's CPUs. */}}
  {{- $bound := ternary "requests" "limits" (empty (dig "limits" "cpu" "" .values.resources)) }}
  {{- $_ := dig $bound "cpu" "" .values.resources | required "workers.resources needs limits.cpu or requests.cpu, which sets the workers' slots" }}
  - name: WEIR_SLOTS
    valueFrom: {resourceFieldRef: {resource: {{ $bound }}.cpu}}
  {{- end }}
  {{- if has "http" .uses }}
  - name: {{ .tokenVariable }}
    valueFrom:
      secretKeyRef:
        name: {{ .values.tokenSecret | default (print $name "-" .component) | toJson }}
        key: token
  {{- end }}
  {{- if has "data" .uses }}
  {{- with $all.s3.region }}
  - {name: AWS_REGION, value: {{ include "weir.text" . }}}
  {{- end }}
  {{- with $all.s3.endpoint }}
  - {name: AWS_ENDPOINT_URL_S3, value: {{ include "weir.text" . }}}
  {{- end }}
  {{- if $all.s3.secret }}
  # A mistake in the Secret must not fall back on the node's own role.
  - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
  {{- end }}
  {{- end }}
  {{- range $all.env }}
  - {{ toJson . }}
  {{- end }}
volumeMounts:
  - {name: scratch, mountPath: /tmp}
  {{- if has "cluster" .uses }}
  - {name: credentials, mountPath: /secrets/credentials, readOnly: true}
  {{- end }}
  {{- if and (has "data" .uses) $all.sharedVolume.claim }}
  - {name: shared, mountPath: {{ toJson $all.sharedVolume.path }}}
  {{- end }}
  {{- if and (has "files" .uses) $all.filesConfigMap }}
  - {name: files, mountPath: /app, readOnly: true}
  {{- else if has "files" .uses }}
  {{- range $path, $_ := $all.files }}
  - {name: files, subPath: {{ include "weir.fileKey" $path }}, mountPath: {{ print "/app/" $path | toJson }}, readOnly: true}
  {{- end }}
  {{- end }}
  {{- if and (has "http" .uses) .values.tlsSecret }}
  - {name: tls, mountPath: /secrets/tls, readOnly: true}
  {{- end }}
{{- end -}}

{{/* The key of a file in the ConfigMap, where few characters are allowed. */}}
{{- define "weir.fileKey" -}}
file-{{ sha256sum . | trunc 16 }}
{{- end -}}

{{/* The words after `weir run` or `weir serve`, as JSON. Takes the root. */}}
{{- define "weir.pipelineWords" -}}
{{- $words := list (required "set `pipeline` to the pipeline's file" .Values.pipeline) -}}
{{- $state := .Values.state -}}
{{- $shared := .Values.sharedVolume -}}
{{- $is_shared := and $shared.claim (hasPrefix (print (clean $shared.path) "/") (print (clean $state) "/")) -}}
{{- if not (or $is_shared (hasPrefix "s3://" $state)) -}}
{{- fail (printf "a pipeline's state must outlive its pod; set `state` to s3://BUCKET/KEY, or to a folder in %s with sharedVolume.claim" $shared.path) -}}
{{- end -}}
{{- range concat .Values.serve.args (ternary .Values.driver.args (list) (empty .Values.driver.binary)) -}}
{{- if regexMatch "^--?state(=|$)" . -}}
{{- fail "set `state`, not --state in `args`" -}}
{{- end -}}
{{- end -}}
{{- $words = append $words (print "--state=" $state) -}}
{{- range $key, $value := .Values.params -}}
{{- $words = append $words (print "--param=" $key "=" (toRawJson $value)) -}}
{{- end -}}
{{- toJson $words -}}
{{- end -}}
