version: v1alpha1
metadata:
  name: hccmd
  version: 0.1.0
  author: hccmd maintainers
  description: A Kubernetes cloud controller manager for Hetzner that runs on the control-plane hosts.
  compatibility:
    talos:
      version: ">= v1.10.0"
