{{- if .Values.files }}
{{- if .Values.filesConfigMap }}
{{- fail "`files` and `filesConfigMap` would both fill /app; set one" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "weir.metadata" (list . "files") | nindent 2 }}
binaryData:
  {{- range $path, $text := .Values.files }}
  {{- if not (hasPrefix "/app/" (clean (print "/app/" $path))) }}
  {{- fail (printf "files: %q is not a path inside /app" $path) }}
  {{- end }}
  {{ include "weir.fileKey" $path }}: {{ b64enc $text | toJson }}
  {{- end }}
{{- end }}
