{{- if not .Values.serviceAccount.name }}
# It has no rights in the cluster. A cloud may give it a role for S3.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "weir.metadata" (list . "account") | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
{{- end }}
