image:
  repository: weir
  tag: "" # The chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: [] # Names of Secrets.

workers:
  replicas: 2
  # A worker has a slot for each CPU of the limit, or else of the request, rounded up.
  resources:
    limits: {cpu: 2, memory: 4Gi}
  # The share of the memory limit that Weir budgets. Python steps use the rest.
  memoryPercent: 60
  scratch:
    size: 20Gi
    storageClass: "" # Gives each worker a volume of this class, in place of the node's disk.
  # How long a stopping worker may finish its tasks and serve its blocks.
  drainSeconds: 120
  maxUnavailable: 1 # The disruption budget.
  pod: {} # More fields of the pod's spec, such as nodeSelector, tolerations or affinity. Not volumes or containers.
  podLabels: {}
  podAnnotations: {}

# The pipeline of the driver and of the server. A relative path starts at /app.
pipeline: ""
params: {} # `--set` makes 0.5 a text; use `--set-json`.
state: "" # Where its state is kept: s3://BUCKET/KEY, or a folder on the shared volume.

# Read-only files in /app, 1 MiB at most: text by relative path, or a ConfigMap of your own.
files: {}
filesConfigMap: ""

# A ReadWriteMany claim that workers, drivers and the server mount.
sharedVolume:
  claim: ""
  path: /data

# Runs `binary`, or else `pipeline`. With neither there is no driver.
driver:
  enabled: true
  binary: "" # A job's path in the image or on the shared volume.
  args: [] # More flags, and the job's arguments or the pipeline's steps.
  # Without a schedule, the driver is a Job that runs once for each value of this.
  run: 1
  schedule: "" # In cron's syntax.
  timeZone: ""
  # These apply to `weir submit --kubernetes` too.
  image: "" # Another image, such as one that holds your job.
  deadlineSeconds: 0 # Stops a run that takes longer. 0 is no limit.
  minWorkers: 1
  waitSeconds: 600 # For that many workers.
  resources:
    limits: {cpu: 1, memory: 2Gi}
  scratch:
    size: 10Gi
    storageClass: ""
  pod: {}
  podLabels: {}
  podAnnotations: {}

serve:
  enabled: false
  replicas: 1
  args: []
  image: ""
  tokenSecret: "" # A Secret of your own, with the key `token`.
  tlsSecret: "" # A Secret with tls.crt and tls.key, which turns HTTPS on.
  resources:
    limits: {cpu: 1, memory: 1Gi}
  pod: {}
  podLabels: {}
  podAnnotations: {}

ledger:
  enabled: false
  args: []
  tokenSecret: "" # Holds the master token.
  tlsSecret: ""
  usersSecret: "" # A Secret whose key `users` has lines of NAME TOKEN.
  volume:
    claim: "" # Your own. Otherwise the chart makes one, which outlives the release.
    size: 10Gi
    storageClass: ""
  resources:
    limits: {cpu: 1, memory: 512Mi}
  pod: {}
  podLabels: {}
  podAnnotations: {}

credentials:
  secret: "" # A Secret of your own, with ca.crt, tls.crt and tls.key.

s3:
  region: ""
  endpoint: "" # Of another store, such as MinIO.
  secret: "" # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.

serviceAccount:
  name: "" # Your own. Otherwise the chart makes one.
  annotations: {} # Of the chart's own, such as the role that grants S3.

env: [] # More variables for every container, as in a pod's spec.

# Each list has NetworkPolicy peers. The release's own drivers always reach its workers.
networkPolicy:
  enabled: true
  drivers: [] # Others who may use the workers.
  monitors: [] # Who may read the workers' metrics.
  clients: # Who may call the server and the ledger.
    - podSelector: {}
