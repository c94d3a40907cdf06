# What kubelet_certificates.approve needs. With that setting, `hccmd install k3s`, the chart and the
# Talos patch grant this by themselves; elsewhere, apply this file.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hccmd-kubelet-certificates
rules:
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [update]
  # Only for serving certificates, so that it can make nobody a user of the cluster.
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kubelet-serving]
    verbs: [approve]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hccmd-kubelet-certificates
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: hccmd-kubelet-certificates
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
