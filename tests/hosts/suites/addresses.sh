# shellcheck shell=bash
# The installer's --node-ip against the kernel's own interfaces, laid out as on a Robot server with a vSwitch.

: "${RELEASE_FILES:?}"

drop_in=/etc/rancher/k3s/config.yaml.d/91-hccmd-address.yaml

install_agent() { "$RELEASE_FILES/hccmd-$(uname -m)" install k3s --agent "$@"; }

# refuses PATTERN FLAG...
refuses() {
  local status=0
  install_agent "${@:2}" 2>refusal.log || status=$?
  ((status == 2))
  grep -q -- "$1" refusal.log
  not test -e /etc/rancher
}

ip link add enp0s1.4000 type veth peer name switch
ip address add 10.0.1.2/24 dev enp0s1.4000
ip link set enp0s1.4000 up
mount -t sysfs sysfs /sys
# Hides any k3s of this machine's, and takes what the installer writes.
mount -t tmpfs tmpfs /etc
mount -t tmpfs tmpfs /var/lib

refuses 'no interface of this host holds 10.0.1.3' --node-ip 10.0.1.3
refuses 'has no interface enp0s1.400;' --node-ip 10.0.1.2 --flannel-iface enp0s1.400
passed "a mistyped address or interface is refused, and nothing is written"

install_agent --node-ip 10.0.1.2 >install.log
grep -qxF 'node-ip: "10.0.1.2"' "$drop_in"
grep -qxF 'flannel-iface: "enp0s1.4000"' "$drop_in"
diff <(echo "nothing to change") <(install_agent)
passed "the interface is found by its address, and a second run keeps both"
