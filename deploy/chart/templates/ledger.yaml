{{- if .Values.ledger.enabled }}
{{- $id := list . "ledger" }}
{{- $ledger := .Values.ledger }}
{{- $pod := dict "root" . "component" "ledger" "values" $ledger "uses" (list "http") "port" 5005 "tokenVariable" "WEIR_MASTER_TOKEN" }}
{{- $command := list "weir" "ledger" "--root=/ledger" }}
{{- if $ledger.usersSecret }}
{{- $command = append $command "--users=/secrets/users/users" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "weir.metadata" $id | nindent 2 }}
spec:
  # One process owns the volume.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "weir.selector" $id | nindent 6 }}
  template:
    metadata: {{- include "weir.podMetadata" $pod | nindent 6 }}
    spec:
      containers:
        - name: ledger
          command: {{ include "weir.text" (concat $command (include "weir.httpWords" $pod | fromJsonArray)) }}
          {{- include "weir.httpProbes" $pod | nindent 10 }}
          {{- include "weir.container" $pod | nindent 10 }}
            - {name: ledger, mountPath: /ledger}
            {{- if $ledger.usersSecret }}
            - {name: users, mountPath: /secrets/users, readOnly: true}
            {{- end }}
      {{- include "weir.podSpec" $pod | nindent 6 }}
        - name: ledger
          persistentVolumeClaim:
            claimName: {{ $ledger.volume.claim | default (print (include "weir.name" .) "-ledger") | toJson }}
        {{- with $ledger.usersSecret }}
        - name: users
          secret: {secretName: {{ toJson . }}, defaultMode: 288}
        {{- end }}
---
{{ include "weir.httpObjects" $pod }}
{{- if not $ledger.volume.claim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "weir.metadata" $id | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep} # It holds results.
spec:
  accessModes: [ReadWriteOnce]
  {{- with $ledger.volume.storageClass }}
  storageClassName: {{ toJson . }}
  {{- end }}
  resources: {requests: {storage: {{ toJson $ledger.volume.size }}}}
{{- end }}
{{- end }}
