# The service ext-hccmd. It runs on every node that has the image; without a token it idles.
name: hccmd
container:
  entrypoint: /hccmd
  environment:
    - HCCMD_IDLE_WITHOUT_TOKEN=true
  mounts:
    # Only ever the parent. Talos creates a missing source as a 0700 directory, which in place of
    # kube-controller-manager/ would lock that pod out of its own files.
    - source: /system/secrets/kubernetes
      destination: /system/secrets/kubernetes
      type: bind
      options: [rbind, ro]
    # For the authorities that the machine config adds, such as a proxy's.
    - source: /etc/ssl/certs
      destination: /etc/ssl/certs
      type: bind
      options: [rbind, ro]
    # Where the agent is told to hold the API endpoint.
    - source: /run/hccmd
      destination: /run/hccmd
      type: bind
      options: [rbind, rw]
# Name nothing that a worker lacks, such as etcd, a control-plane file or a configuration: Talos
# reboots a node whose services have not all started after 70 minutes, over and over.
depends:
  - service: kubelet
restart: always
