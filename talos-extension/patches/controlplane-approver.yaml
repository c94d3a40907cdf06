# Optional, for control-plane nodes: hccmd approves kubelets' serving certificates, and may do so.
apiVersion: v1alpha1
kind: ExtensionServiceConfig
name: hccmd
environment:
  - HCCMD_KUBELET_CERTIFICATES_APPROVE=true
---
cluster:
  inlineManifests:
    - name: hccmd-kubelet-certificates
      contents: |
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
          - kind: ServiceAccount
            name: hccmd
            namespace: kube-system
          - apiGroup: rbac.authorization.k8s.io
            kind: User
            name: hccmd
