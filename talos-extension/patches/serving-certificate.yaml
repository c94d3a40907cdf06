# Optional, for every node: the kubelet asks the cluster for its serving certificate. Needs an approver.
machine:
  kubelet:
    extraArgs:
      rotate-server-certificates: "true"
