# Lets hccmd read the one Secret that hetzner.token_secret names. `hccmd install k3s` grants this by
# itself; elsewhere, apply this file, with your Secret's namespace and name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hccmd-token
  namespace: "kube-system"
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: ["hcloud"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hccmd-token
  namespace: "kube-system"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: hccmd-token
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: k3s-cloud-controller-manager
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: rke2-cloud-controller-manager
  # These two are hccmd on Talos.
  - kind: ServiceAccount
    name: hccmd
    namespace: kube-system
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: hccmd
