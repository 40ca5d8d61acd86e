{{/* Users' values enter manifests only through toJson, so that they stay text. */}}

{{/* What the names of all objects start with. */}}
{{- define "weir.name" -}}
{{- $name := ternary .Release.Name (printf "%s-weir" .Release.Name) (contains "weir" .Release.Name) -}}
{{- if gt (len $name) 40 -}}
{{- fail (printf "%s is too long to name a CronJob; give the release a name of at most 35 characters" $name) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{/* Takes (list ROOT COMPONENT), as the next two do. */}}
{{- define "weir.selector" -}}
app.kubernetes.io/name: weir
app.kubernetes.io/instance: {{ (first .).Release.Name | toJson }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "weir.labels" -}}
{{ include "weir.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | toJson }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{- define "weir.metadata" -}}
name: {{ include "weir.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | toJson }}
labels: {{- include "weir.labels" . | nindent 2 }}
{{- end -}}

{{/* A string or a list, for a command or a variable, where Kubernetes would expand $(NAME). */}}
{{- define "weir.text" -}}
{{- toJson . | replace "$" "$$" -}}
{{- end -}}

{{/* The bytes of a quantity such as 1.5Gi. */}}
{{- define "weir.bytes" -}}
{{- $text := toJson . | trimAll "\"" -}}
{{- $unit := regexFind "[^0-9.].*$" $text -}}
{{- $sizes := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- if not (hasKey $sizes $unit) -}}
{{- fail (printf "%s is not a size of memory; write one such as 4Gi" $text) -}}
{{- end -}}
{{- mulf (trimSuffix $unit $text) (get $sizes $unit) | int64 -}}
{{- end -}}
