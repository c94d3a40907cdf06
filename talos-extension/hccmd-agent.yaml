# The service ext-hccmd-agent. It changes nothing on a node until there is an address to hold.
name: hccmd-agent
container:
  entrypoint: /hccmd
  args: [agent]
  mounts:
    # The kubelet's kubeconfig, and the certificate that it names.
    - source: /etc/kubernetes
      destination: /etc/kubernetes
      type: bind
      options: [rbind, ro]
    - source: /var/lib/kubelet/pki
      destination: /var/lib/kubelet/pki
      type: bind
      options: [rbind, ro]
    - source: /run/hccmd
      destination: /run/hccmd
      type: bind
      options: [rbind, ro]
depends:
  - service: kubelet
restart: always
