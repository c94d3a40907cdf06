# Machine-config patch for control-plane nodes, in Talos 1.14's documents. Put your token in the first.
apiVersion: v1alpha1
kind: ExtensionServiceConfig
name: hccmd
configFiles:
  - mountPath: /etc/hccmd/token
    content: REPLACE_WITH_YOUR_HETZNER_TOKEN
  - mountPath: /etc/hccmd/config.toml
    content: |
      [hetzner]
      # The private network that the nodes share, by name or ID. Naming one turns routes on.
      # network = "kubernetes"

      [routes]
      # Must equal the IPv4 range in this machine config's podSubnets.
      cluster_cidr = "10.244.0.0/16"
---
cluster:
  externalCloudProvider:
    enabled: true
---
# k3s-manifests/hccmd.yaml explains each rule. The User is for a kubeconfig that you sign yourself.
apiVersion: v1alpha1
kind: KubeInlineManifestConfig
name: hccmd
manifest: |
  apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: hccmd
    namespace: kube-system
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: hccmd
  rules:
    - apiGroups: [""]
      resources: [nodes]
      verbs: [get, list, watch, patch, delete]
    - apiGroups: [""]
      resources: [nodes/status]
      verbs: [patch]
    - apiGroups: [""]
      resources: [services]
      verbs: [list, watch]
    - apiGroups: [""]
      resources: [services/status]
      verbs: [patch]
    - apiGroups: [""]
      resources: [events]
      verbs: [create]
    - apiGroups: [""]
      resources: [pods]
      verbs: [list, watch]
    - apiGroups: [discovery.k8s.io]
      resources: [endpointslices]
      verbs: [list, watch]
    # Only zero-downtime mode needs the last three rules.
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
    - kind: ServiceAccount
      name: hccmd
      namespace: kube-system
    - apiGroup: rbac.authorization.k8s.io
      kind: User
      name: hccmd
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: hccmd
    namespace: kube-system
  rules:
    - apiGroups: [coordination.k8s.io]
      resources: [leases]
      verbs: [create]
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
    - kind: ServiceAccount
      name: hccmd
      namespace: kube-system
    - apiGroup: rbac.authorization.k8s.io
      kind: User
      name: hccmd
