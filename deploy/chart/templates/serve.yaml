{{- if .Values.serve.enabled }}
{{- $id := list . "serve" }}
{{- $pod := dict "root" . "component" "serve" "values" .Values.serve "uses" (list "data" "files" "http") "port" 8080 "tokenVariable" "WEIR_TOKEN" }}
{{- $words := concat (include "weir.pipelineWords" . | fromJsonArray) (include "weir.httpWords" $pod | fromJsonArray) }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "weir.metadata" $id | nindent 2 }}
spec:
  replicas: {{ int64 .Values.serve.replicas }}
  selector:
    matchLabels: {{- include "weir.selector" $id | nindent 6 }}
  template:
    metadata: {{- include "weir.podMetadata" $pod | nindent 6 }}
    spec:
      containers:
        - name: serve
          command: {{ include "weir.text" (concat (list "weir" "serve") $words) }}
          workingDir: /app
          # Requests still arrive while the Service forgets this pod.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          {{- include "weir.httpProbes" $pod | nindent 10 }}
          {{- include "weir.container" $pod | nindent 10 }}
      {{- include "weir.podSpec" $pod | nindent 6 }}
---
{{ include "weir.httpObjects" $pod }}
{{- end }}
