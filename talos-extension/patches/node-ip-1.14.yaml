# Optional, for every node: the kubelet takes its address from the private network. Put in its range.
apiVersion: v1alpha1
kind: KubeNodeConfig
nodeIP:
  validSubnets:
    - 10.0.0.0/16
