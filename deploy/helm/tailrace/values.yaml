image:
  # Where you pushed the image of deploy/Dockerfile. Required.
  repository: ''
  # The default is the chart's appVersion.
  tag: ''
  pullSecrets: []

# Each pod is one host, with a Listener and a console. Over one needs `secret`.
replicas: 1

# A Secret of yours with the keys TAILRACE_DATABASE_URL and TAILRACE_SECRET_KEY, and if you like
# TAILRACE_ADMIN_PASSWORD. Without it, the metadata and the key are on the one pod's volume.
secret: ''

# Each pod's own volume.
storage:
  size: 50Gi
  className: ''

# A ReadWriteMany claim of yours for the log files. With it, Loggers move to another pod when theirs dies.
sharedLogsClaim: ''

ingress:
  # The console's host name. Empty gives no Ingress.
  host: ''
  className: ''
  tlsSecret: ''
  annotations: {}

# Opens the port between hosts to this release's pods only.
networkPolicy: true

resources:
  requests: { cpu: 500m, memory: 1Gi }

env: []
volumes: []
volumeMounts: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
