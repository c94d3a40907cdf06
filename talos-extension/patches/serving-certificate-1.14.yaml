# Optional, for every node: the kubelet asks the cluster for its serving certificate. Needs an approver.
apiVersion: v1alpha1
kind: KubeletConfig
extraArgs:
  rotate-server-certificates: "true"
