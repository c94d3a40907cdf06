# Optional, for control-plane nodes: lets them be targets of load balancers.
machine:
  nodeLabels:
    node.kubernetes.io/exclude-from-external-load-balancers:
      $patch: delete
