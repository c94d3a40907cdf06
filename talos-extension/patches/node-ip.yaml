# Optional, for every node: the kubelet takes its address from the private network. Put in its range.
machine:
  kubelet:
    nodeIP:
      validSubnets:
        - 10.0.0.0/16
