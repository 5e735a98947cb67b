# Build the image from the repository's Dockerfile, and push it to your own registry.
image:
  repository: gpuspend
  tag: "" # the chart's appVersion
  pullSecrets: []

# One of these two is needed.
auth:
  # A Secret whose key `token` has 16 or more characters.
  existingSecret: ""
  # A proxy in front does the login. Anything else that can reach the Service then sees every figure.
  behindProxy: false

# The names by which people reach it, besides those of its Service.
hosts: []

# The metrics backend. Left empty it is searched for. If a network policy keeps this pod from it, it is read through the
# API server, which is slower.
prometheusUrl: ""
window: 7d
refresh: 5m

# The text of gpuspend.toml.
settings: ""

# Where history is kept. With neither, only what the metrics backend has can be shown.
store:
  # s3://BUCKET/PREFIX or gs://BUCKET/PREFIX, in place of the volume. Give its keys in envFrom, or by the service account.
  bucket: ""
  volume:
    enabled: true
    size: 10Gi
    storageClass: ""

serviceAccount:
  annotations: {}

rbac:
  # Kinds of your own that own GPU pods, as { apiGroups: [...], resources: [...] }. They may only be listed.
  owners: []

# These two need the Prometheus Operator. Give them the labels that its selectors want, such as release: NAME.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar.
grafanaDashboard:
  enabled: false
  labels: { grafana_dashboard: "1" }

digest:
  enabled: false
  schedule: "0 8 * * 1"
  # A Secret with GPUSPEND_WEBHOOK, and any variable that webhook_env names in the settings.
  existingSecret: ""

# Pauses diverged, idle and stuck workloads that opted in. It has a service account of its own.
guard:
  enabled: false
  # Without this it only logs what it would do, and gets no right to write.
  apply: false
  # The only namespaces in which it may write. With none, it may in all.
  namespaces: []
  every: 2m
  # A Secret whose key `webhook` is the URL that warnings are posted to.
  existingSecret: ""

# Each as --flag=value.
extraArgs: []
envFrom: []
# For a bill, a certificate authority or a kubeconfig.
extraVolumes: []
extraVolumeMounts: []
resources:
  requests: { cpu: 100m, memory: 512Mi }
  limits: { memory: 2Gi }
nodeSelector: {}
tolerations: []

# OpenShift chooses the IDs itself: set runAsUser, runAsGroup and fsGroup to null there.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: { type: RuntimeDefault }
