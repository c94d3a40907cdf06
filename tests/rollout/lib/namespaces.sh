# shellcheck shell=bash
# The outside of a rig with real nodes: its programs, and the namespaces that hold it.

: "${repository:?}"
# shellcheck source-path=SCRIPTDIR
{
  source "$(dirname "${BASH_SOURCE[0]}")/../../hosts/lib/provide.sh"
  source "$(dirname "${BASH_SOURCE[0]}")/cgroups.sh"
}

# Prints the directory that holds them.
build_programs() (
  cd "$repository" || exit
  # Naming one small test makes Cargo pick the features that tests/run picks, so the two share a build.
  cargo build --workspace --bins --test control_plane
  cargo metadata --format-version 1 --no-deps | sed -E 's|.*"target_directory":"([^"]*)".*|\1/debug|'
)

provide_for_nodes() {
  ((EUID == 0)) || die "NOT RUN: the nodes need root; use sudo"
  has_cgroups_v1 || die "NOT RUN: the nodes need the cgroup v1 hierarchies ${cgroup_controllers[*]}"
  provide_debian containerd:containerd runc:runc conntrack:conntrack iptables:iptables nft:nftables \
    ip:iproute2 openssl:openssl /usr/lib/cni/bridge:containernetworking-plugins
  provide_conda etcd etcd=3.4.16
  provide_conda kube-controller-manager kubernetes-server=1.34.3
  provide_conda kubelet kubernetes-node=1.34.3
  provide_conda kubectl kubernetes-client=1.34.3
}

clean_up() {
  trap '' INT TERM HUP
  # This kills the namespace's first process, and the kernel then kills all the others.
  [[ -z $(jobs -rp) ]] || kill -KILL "$namespaces"
  wait 2>/dev/null
  remove_cgroups "$cgroup"
}

# in_namespaces COMMAND...: runs it as the first process of a machine with no network.
in_namespaces() {
  cgroup=hccmd-nodes-$$
  trap clean_up EXIT
  trap 'exit 130' INT TERM HUP
  (
    enter_cgroups "$cgroup" 4
    # Its own session keeps Ctrl-C from failing cases one by one before everything is killed.
    exec setsid setpriv --pdeathsig KILL \
      unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc "$@"
  ) &
  namespaces=$!
  wait "$namespaces"
  remove_cgroups "$cgroup"
}
