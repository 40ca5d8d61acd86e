{{- $id := list . "submit" -}}
{{- $pod := dict "root" . "component" "submit" "values" .Values.driver "uses" (list "cluster" "data") -}}
# Never scheduled. `weir submit --kubernetes` makes Jobs from it, and fills their /inbox.
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "weir.metadata" $id | nindent 2 }}
spec:
  suspend: true
  schedule: "@yearly"
  successfulJobsHistoryLimit: 20
  failedJobsHistoryLimit: 20
  jobTemplate:
    metadata:
      labels: {{- include "weir.labels" $id | nindent 8 }}
    spec:
      ttlSecondsAfterFinished: 604800
      {{- include "weir.jobSpec" $pod | nindent 6 }}
            - name: inbox
              emptyDir: {sizeLimit: 2Gi}
          containers:
            - name: driver
              command:
                - bash
                - -ec
                - |
                  until [[ -e /inbox/command ]]; do
                    if ((SECONDS > 1800)); then echo "weir submit sent no job in 30 minutes" >&2; exit 1; fi
                    sleep 0.2
                  done
                  mapfile -d '' words </inbox/command
                  cd /inbox/files
                  exec "${words[@]}"
              {{- include "weir.container" $pod | nindent 14 }}
                - {name: inbox, mountPath: /inbox}
