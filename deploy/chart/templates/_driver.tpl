{{/* The parts that the driver and `weir submit` share. Each takes the dict of _pod.tpl. */}}

{{/* The start of a Job's spec. A failed run may have had side effects, so nothing repeats it. */}}
{{- define "weir.jobSpec" -}}
backoffLimit: 0
podReplacementPolicy: Failed
{{- with .values.deadlineSeconds }}
activeDeadlineSeconds: {{ int64 . }}
{{- end }}
template:
  metadata:
    {{- $steady := dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "false" "kubectl.kubernetes.io/default-container" "driver" }}
    {{- $values := dict "podAnnotations" (merge (dict) .values.podAnnotations $steady) "podLabels" .values.podLabels }}
    {{- include "weir.podMetadata" (dict "root" .root "component" .component "uses" .uses "values" $values) | nindent 4 }}
  spec:
    restartPolicy: Never
    initContainers:
      - name: wait-for-workers
        command:
          - weir
          - workers
          - --wait-for={{ int64 .values.minWorkers }}
          - --timeout={{ int64 .values.waitSeconds }}
        {{- include "weir.container" . | nindent 8 }}
    {{- include "weir.podSpec" . | nindent 4 }}
{{- end -}}

{{/* The whole spec of the driver's Job. Takes the root. */}}
{{- define "weir.driverSpec" -}}
{{- $pod := dict "root" . "component" "driver" "values" .Values.driver "uses" (list "cluster" "data" "files") -}}
{{- $command := list .Values.driver.binary -}}
{{- if not .Values.driver.binary -}}
{{- $command = concat (list "weir" "run") (include "weir.pipelineWords" . | fromJsonArray) -}}
{{- end -}}
{{ include "weir.jobSpec" $pod }}
    containers:
      - name: driver
        command: {{ include "weir.text" (concat $command .Values.driver.args) }}
        workingDir: /app
        {{- include "weir.container" $pod | nindent 8 }}
{{- end -}}

{{/* Fails if the last run is still going. Takes (list ROOT RECORD). */}}
{{- define "weir.refuseOverlap" -}}
{{- with $name := get (last .) "job" -}}
{{- with lookup "batch/v1" "Job" (first $).Release.Namespace $name -}}
{{- $has_ended := false -}}
{{- range dig "status" "conditions" (list) . -}}
{{- $has_ended = or $has_ended (and (has .type (list "Complete" "Failed")) (eq .status "True")) -}}
{{- end -}}
{{- if not $has_ended -}}
{{- fail (printf "job %s has not ended; wait for it, or delete it, before you start another run" $name) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
