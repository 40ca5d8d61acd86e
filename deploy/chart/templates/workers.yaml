{{- $id := list . "workers" -}}
{{- $workers := .Values.workers -}}
{{- $pod := dict "root" . "component" "workers" "values" $workers "uses" (list "cluster" "data") -}}
{{- $limit := dig "limits" "memory" "" $workers.resources | required "workers.resources.limits.memory sets the workers' budget, so it is needed" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "weir.metadata" $id | nindent 2 }}
spec:
  replicas: {{ int64 $workers.replicas }}
  selector:
    matchLabels: {{- include "weir.selector" $id | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 1}
  template:
    metadata: {{- include "weir.podMetadata" $pod | nindent 6 }}
    spec:
      # After the drain, a worker still has its files to remove.
      terminationGracePeriodSeconds: {{ add $workers.drainSeconds 10 }}
      containers:
        - name: worker
          command:
            - weir-worker
            - --listen=0.0.0.0:7077
            - --health=0.0.0.0:7078
            - --monitor=0.0.0.0:9090
            - --memory={{ div (mul (include "weir.bytes" $limit) $workers.memoryPercent) 104857600 }}MiB
            - --grace={{ int64 $workers.drainSeconds }}s
          ports:
            - {name: weir, containerPort: 7077}
            - {name: health, containerPort: 7078}
            - {name: metrics, containerPort: 9090}
          startupProbe: {grpc: {port: 7078}, periodSeconds: 1, failureThreshold: 120}
          readinessProbe: {grpc: {port: 7078}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 7078, service: live}, timeoutSeconds: 10, failureThreshold: 6}
          {{- include "weir.container" $pod | nindent 10 }}
      {{- include "weir.podSpec" $pod | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "weir.metadata" $id | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "weir.selector" $id | nindent 4 }}
  ports:
    - {name: weir, port: 7077}
    - {name: metrics, port: 9090}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "weir.metadata" $id | nindent 2 }}
spec:
  maxUnavailable: {{ toJson $workers.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "weir.selector" $id | nindent 6 }}
