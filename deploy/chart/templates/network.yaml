{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $release := dict "app.kubernetes.io/name" "weir" "app.kubernetes.io/instance" .Release.Name }}
# A rule with no peers would admit everyone, so such a rule is left out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "weir.metadata" (list . "ingress") | nindent 2 }}
spec:
  podSelector: {matchLabels: {{ toJson $release }}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7077}]
      from:
        - podSelector:
            matchLabels: {{ toJson $release }}
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [workers, driver, submit]}
        {{- range $policy.drivers }}
        - {{ toJson . }}
        {{- end }}
    {{- with $policy.monitors }}
    - ports: [{port: 9090}]
      from: {{ toJson . }}
    {{- end }}
    {{- with $policy.clients }}
    - ports: [{port: 8080}, {port: 5005}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
