# shellcheck shell=bash
# What `hccmd agent` needs around it, on the suite's own network.

floating_ipv4=198.51.100.7
floating_ipv6=2001:db8:7::1

# It has the default routes, and leads nowhere.
add_public_interface() {
  ip link add eth0 type veth peer name gateway
  ip link set eth0 up
  ip link set gateway up
  ip route add default dev eth0
  ip -6 route add default dev eth0
  sysctl --quiet net.ipv4.conf.all.forwarding=1 net.ipv6.conf.all.forwarding=1
}

# No daemon may run, as it would take them back.
publish_floating_ips() {
  admin create --filename - >/dev/null <<END
apiVersion: v1
kind: Service
metadata: {name: game}
spec: {type: LoadBalancer, loadBalancerClass: hccmd/floating-ip, ports: [{port: 7000}]}
END
  admin patch service game --subresource status --type merge \
    --patch "status: {loadBalancer: {ingress: [{ip: $floating_ipv4}, {ip: '$floating_ipv6'}]}}" >/dev/null
}

# holds_floating_ips NODE: the kernel answers for them, and the Node says so.
holds_floating_ips() {
  prints "^$floating_ipv4 dev eth0" ip -4 neighbour show proxy &&
    prints "^$floating_ipv6 dev eth0" ip -6 neighbour show proxy &&
    prints "hccmd/held-addresses: $floating_ipv4, $floating_ipv6" admin get node "$1" --output yaml
}
