# What hccmd needs, on top of hccmd.yaml, for Services annotated hccmd/zero-downtime.
# Copy this file to /var/lib/rancher/k3s/server/manifests/ (RKE2: .../rke2/server/manifests/).
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hccmd-zero-downtime
rules:
  # Keep the two helper Services that the load balancer forwards to and checks.
  - apiGroups: [""]
    resources: [services]
    verbs: [create, patch, delete]
  # Make the annotated Service their owner, so that they go when it does.
  - apiGroups: [""]
    resources: [services/finalizers]
    verbs: [update]
  # Choose which pods get traffic, and which pass the health check.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [create, list, watch, update, delete]
  # Open the readiness gate.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hccmd-zero-downtime
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: hccmd-zero-downtime
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: k3s-cloud-controller-manager
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: rke2-cloud-controller-manager
