# shellcheck shell=bash
# Makes a set of namespaces into a machine on which a kubelet can run.

: "${work:?}" "${name:?}" "${pod_range:?}"
# shellcheck source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/cgroups.sh"

state=/var/lib/node

# enter_machine ARGUMENT...: runs the calling script again, as the machine's first process.
enter_machine() {
  (($$ != 1)) || return 0
  enter_cgroups "$name" 1
  exec nsenter --net="/run/netns/$name" unshare --mount --uts --ipc --cgroup --pid --fork --mount-proc "$0" "$@"
}

# Mounted afresh, /sys shows this node's network devices, and its cgroups as the root.
remount_sys() {
  local hierarchy options controller
  umount --recursive /sys
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ options _; do
    [[ -n $options ]] || continue
    hierarchy=/sys/fs/cgroup/${options#name=}
    mkdir "$hierarchy"
    mount -t cgroup -o "${options/#name=/none,name=}" cgroup "$hierarchy"
    if [[ $options == *,* ]]; then
      for controller in ${options//,/ }; do ln -s "$options" "/sys/fs/cgroup/$controller"; done
    fi
  done </proc/self/cgroup
}

# A kubelet insists on values for settings of the whole machine. It is shown them, and can write none.
shield_kernel_settings() {
  local setting value directory
  for directory in /proc/sys/{fs,kernel,vm}; do mount --bind -o ro "$directory" "$directory"; done
  while read -r setting value; do
    echo "$value" >"$state/${setting##*/}"
    mount --bind "$state/${setting##*/}" "/proc/sys/$setting"
  done <<END
kernel/keys/root_maxbytes 25000000
kernel/keys/root_maxkeys 1000000
kernel/panic 10
kernel/panic_on_oops 1
vm/overcommit_memory 1
vm/panic_on_oom 0
END
}

write_configuration() {
  local range ranges=
  for range in ${pod_range//,/ }; do ranges+="${ranges:+, }[{\"subnet\": \"$range\"}]"; done
  mkdir "$state/cni"
  cat >"$state/cni/pods.conflist" <<END
{
  "cniVersion": "1.0.0",
  "name": "pods",
  "plugins": [{"type": "bridge", "isDefaultGateway": true, "ipam": {"type": "host-local", "ranges": [$ranges]}}]
}
END
  cat >"$state/containerd.toml" <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "rollout.test/backend:1"
disable_apparmor = true
restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "$state/cni"
END
  cat >"$state/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
evictionHard: {memory.available: "0%"}
failSwapOn: false
imageGCHighThresholdPercent: 100
oomScoreAdj: 0
protectKernelDefaults: true
resolvConf: ""
volumePluginDir: $state/volumes
END
}

boot_machine() {
  echo "$name" >/proc/sys/kernel/hostname
  echo 1 >/proc/sys/net/ipv4/ip_forward
  remount_sys
  # containerd keeps its sockets under /run, so each node needs its own, with the shared files put back.
  mount -t tmpfs tmpfs /var/log
  mkdir /var/log/shared
  mount --bind "$work" /var/log/shared
  mount -t tmpfs tmpfs /run
  mkdir "$work"
  mount --move /var/log/shared "$work"
  mount -t tmpfs tmpfs /var/lib
  mkdir "$state"
  shield_kernel_settings
  mount --make-rshared /
  write_configuration
}

start_containerd() {
  containerd --config "$state/containerd.toml" &>"$work/logs/$name-containerd.log" &
  until ctr --namespace k8s.io images import "$work/image.tar"; do sleep 0.5; done
}
