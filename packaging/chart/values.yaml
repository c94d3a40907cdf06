# The keys that HCCM's chart has mean the same here. See docs/helm.md.

image:
  # Required: where you have pushed hccmd-image.oci.tar.
  repository: ""
  tag: "{{ .Chart.AppVersion }}"
  pullSecrets: []

# Deployment or DaemonSet. One copy leads in either case.
kind: Deployment
replicaCount: 1
# Two pods cannot share a Node's port, so the old one must go first.
strategy:
  rollingUpdate: {maxSurge: 0, maxUnavailable: 1}

# Flags, as `name: value`. An empty value gives a bare flag, and null none.
args: {}

# Variables, each with `value` or `valueFrom`; null removes one. Every setting has a variable.
env:
  HCLOUD_TOKEN:
    valueFrom: {secretKeyRef: {name: hcloud, key: token}}
  ROBOT_USER:
    valueFrom: {secretKeyRef: {name: hcloud, key: robot-user, optional: true}}
  ROBOT_PASSWORD:
    valueFrom: {secretKeyRef: {name: hcloud, key: robot-password, optional: true}}

# The name of a Secret in the release's namespace. hccmd then reads it in place of the three variables
# above, and follows its changes with no restart.
tokenSecret: ""

# Routes for the pod ranges, and load balancers in the network.
networking:
  enabled: false
  clusterCIDR: 10.244.0.0/16
  network:
    valueFrom: {secretKeyRef: {name: hcloud, key: network}}

robot:
  enabled: false

# Makes Nodes answer for the Floating IPs of Services. See docs/moving-addresses.md.
agent:
  enabled: false
  nodeSelector: {}
  resources:
    requests: {cpu: 5m, memory: 16Mi}

# Keeps a Hetzner firewall that lets Services in. See docs/firewall.md.
firewall:
  enabled: false

# Approves kubelets' serving certificates, and grants the rights for it. See docs/kubelet-certificates.md.
kubeletCertificates:
  approve: false
  extraRanges: []

# Metrics and probes, on port 8233 of loopback and of the Node's addresses in private networks.
monitoring:
  enabled: true
  podMonitor:
    enabled: false
    labels: {}
    annotations: {}
    spec:
      podMetricsEndpoints: [{port: metrics}]

rbac:
  create: true
serviceAccount:
  annotations: {}

# Not `hccmd`, which the host service's objects are called.
nameOverride: hccmd-pod

resources:
  requests: {cpu: 10m, memory: 32Mi}
priorityClassName: system-cluster-critical
nodeSelector: {}
affinity: {}
additionalTolerations: []
podLabels: {}
podAnnotations: {}
extraVolumes: []
extraVolumeMounts: []

# The Node's resolver, since cluster DNS cannot start before hccmd has.
dnsPolicy: Default
dnsConfig: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
