{{- $driver := .Values.driver -}}
{{- $id := list . "driver" -}}
{{- $record := lookup "v1" "ConfigMap" .Release.Namespace (print (include "weir.name" .) "-driver") -}}
{{- $last := $record.data | default dict -}}
{{- if not (and $driver.enabled (or $driver.binary .Values.pipeline)) -}}
{{- else if $driver.schedule }}
{{- include "weir.refuseOverlap" (list . $last) }}
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "weir.metadata" $id | nindent 2 }}
spec:
  schedule: {{ toJson $driver.schedule }}
  {{- with $driver.timeZone }}
  timeZone: {{ toJson . }}
  {{- end }}
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 3
  jobTemplate:
    metadata:
      labels: {{- include "weir.labels" $id | nindent 8 }}
    spec: {{- include "weir.driverSpec" . | nindent 6 }}
{{- else }}
{{- /* Only a new `run` starts a Job. Other upgrades leave the last one as it is, or deleted. */}}
{{- $name := printf "%s-driver-%d" (include "weir.name" .) (int64 $driver.run) }}
{{- $is_new := ne $name (get $last "job") }}
{{- if $is_new }}
{{- include "weir.refuseOverlap" (list . $last) }}
{{- if lookup "batch/v1" "Job" .Release.Namespace $name }}
{{- fail (printf "job %s is left from an earlier run; set another driver.run, or delete that job" $name) }}
{{- end }}
{{- $last = dict "job" $name "spec" (include "weir.driverSpec" .) }}
{{- end }}
{{- if or $is_new (lookup "batch/v1" "Job" .Release.Namespace $name) }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ toJson .Release.Namespace }}
  labels: {{- include "weir.labels" $id | nindent 4 }}
  # Helm would otherwise delete it at the next run, and a rollback would make it, and run it, again.
  annotations: {helm.sh/resource-policy: keep}
spec: {{- nindent 2 $last.spec }}
{{- end }}
{{- end }}
{{- if $last }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "weir.metadata" $id | nindent 2 }}
data: {{ toJson $last }}
{{- end }}
