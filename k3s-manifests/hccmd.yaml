# What hccmd may do, granted to the user whose kubeconfig k3s and RKE2 write on every server.
# Copy this file to /var/lib/rancher/k3s/server/manifests/ (RKE2: .../rke2/server/manifests/).
# Do not rename it to ccm.yaml: k3s deletes that file when its own cloud controller is disabled.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hccmd
rules:
  # Set the provider ID and labels, remove the taint, and delete a Node whose server is gone.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  # Report addresses, and whether the Node's route exists.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  # Find the Services that want a load balancer.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  # Publish the load balancer's addresses.
  - apiGroups: [""]
    resources: [services/status]
    verbs: [patch]
  # Explain changes, waits and refusals on the object concerned.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # Notice that Hetzner's own controller is still running, and follow pods in zero-downtime mode.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # See which Nodes hold a Service's endpoints.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # Only zero-downtime mode needs the last three rules: for its helper Services and the readiness gate.
  - apiGroups: [""]
    resources: [services]
    verbs: [create, patch, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hccmd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: hccmd
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: k3s-cloud-controller-manager
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: rke2-cloud-controller-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hccmd
  namespace: kube-system
rules:
  # Make the two Leases below. Kubernetes cannot restrict `create` by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  # Elect a leader, and keep the ledger that the next leader takes over.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cloud-controller-manager, hccmd-ledger]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hccmd
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: hccmd
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: k3s-cloud-controller-manager
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: rke2-cloud-controller-manager
