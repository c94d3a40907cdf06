# Machine-config patch for workers: the kubelet leaves its Node for hccmd to initialise.
cluster:
  externalCloudProvider:
    enabled: true
