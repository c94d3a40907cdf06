# shellcheck shell=bash
# Child cgroups, so that a kubelet sees and changes nothing above its own.

cgroup_controllers=(blkio cpu cpuacct cpuset devices freezer memory pids)

has_cgroups_v1() {
  local controller
  for controller in "${cgroup_controllers[@]}"; do
    [[ -f /sys/fs/cgroup/$controller/tasks ]] || return 1
  done
}

# Prints this shell's directory in each mounted hierarchy.
own_cgroups() {
  local controllers path hierarchy
  while IFS=: read -r _ controllers path; do
    hierarchy=${controllers#name=}
    hierarchy=/sys/fs/cgroup/${hierarchy:-unified}
    [[ ! -d $hierarchy ]] || echo "$hierarchy${path%/}"
  done </proc/self/cgroup
}

# enter_cgroups NAME BUSY_PROCESSES: moves this shell one level down.
enter_cgroups() {
  local parent file
  for parent in $(own_cgroups); do
    mkdir "$parent/$1"
    # A cpuset takes no process until it has processors and memory.
    for file in cpuset.cpus cpuset.mems; do
      [[ ! -f $parent/$file ]] || cat "$parent/$file" >"$parent/$1/$file"
    done
    # By default the whole group would get the processor time of one process outside it.
    [[ ! -f $parent/cpu.shares ]] || echo $(($2 * 1024)) >"$parent/$1/cpu.shares"
    echo "$BASHPID" >"$parent/$1/cgroup.procs"
  done
}

# remove_cgroups NAME: waits for their last processes to die.
remove_cgroups() {
  local parent deadline=$((SECONDS + 60))
  for parent in $(own_cgroups); do
    while [[ -d $parent/$1 ]] && ! find "$parent/$1" -depth -type d -delete 2>/dev/null; do
      ((SECONDS < deadline)) || die "cannot remove the cgroup $parent/$1"
      sleep 0.1
    done
  done
}
