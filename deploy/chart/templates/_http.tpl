{{/* The parts that the server and the ledger share. Each takes the dict of _pod.tpl, with `port`. */}}

{{/* Its flags, as JSON. */}}
{{- define "weir.httpWords" -}}
{{- $words := list (printf "--listen=0.0.0.0:%d" .port) -}}
{{- if .values.tlsSecret -}}
{{- $words = concat $words (list "--tls-cert=/secrets/tls/tls.crt" "--tls-key=/secrets/tls/tls.key") -}}
{{- end -}}
{{- toJson (concat $words .values.args) -}}
{{- end -}}

{{- define "weir.httpProbes" -}}
{{- $get := dict "path" "/health" "port" .port "scheme" (ternary "HTTP" "HTTPS" (empty .values.tlsSecret)) | toJson -}}
ports:
  - {name: http, containerPort: {{ .port }}}
startupProbe: {httpGet: {{ $get }}, periodSeconds: 2, failureThreshold: 300}
readinessProbe: {httpGet: {{ $get }}, timeoutSeconds: 5}
livenessProbe: {httpGet: {{ $get }}, timeoutSeconds: 10, failureThreshold: 6}
{{- end -}}

{{/* Its Service, and its token, which an upgrade keeps. */}}
{{- define "weir.httpObjects" -}}
{{- $id := list .root .component -}}
apiVersion: v1
kind: Service
metadata: {{- include "weir.metadata" $id | nindent 2 }}
spec:
  selector: {{- include "weir.selector" $id | nindent 4 }}
  ports:
    - {name: http, port: {{ .port }}}
{{- if not .values.tokenSecret }}
{{- $kept := lookup "v1" "Secret" .root.Release.Namespace (print (include "weir.name" .root) "-" .component) }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "weir.metadata" $id | nindent 2 }}
data: {{ $kept.data | default (dict "token" (randAlphaNum 40 | b64enc)) | toJson }}
{{- end }}
{{- end -}}
