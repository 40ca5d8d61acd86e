{{- if not .Values.credentials.secret }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (print (include "weir.name" .) "-credentials")).data }}
{{- if not $data }}
{{- /* As `weir credentials` makes them: for the name weir, and without the authority's key. */}}
{{- $authority := genCAWithKey (print "Weir cluster " (randAlphaNum 16)) 7300 (genPrivateKey "ecdsa") }}
{{- $member := genSignedCertWithKey "weir" nil (list "weir") 7300 $authority (genPrivateKey "ecdsa") }}
{{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $member.Cert) "tls.key" (b64enc $member.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata: {{- include "weir.metadata" (list . "credentials") | nindent 2 }}
data: {{ toJson $data }}
{{- end }}
