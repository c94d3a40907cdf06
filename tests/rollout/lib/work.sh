# shellcheck shell=bash
# The inside of a rig with real nodes: its directory, and its programs in the background.

: "${work:?}"

# Every file goes into memory that only these namespaces see, so none can be left behind.
prepare_work() {
  (($$ == 1)) || die "this is for the run script, which makes the namespaces"
  mount -t tmpfs tmpfs /run
  mkdir -p "$work"/{logs,tmp}
  unset "${!HCLOUD_@}" "${!ROBOT_@}" {HTTP,HTTPS,ALL}_PROXY {http,https,all}_proxy
  export KUBECONFIG=$work/admin.kubeconfig HOME=$work TMPDIR=$work/tmp
  ip link set lo up
}

# start NAME COMMAND...
start() { "${@:2}" </dev/null &>"$work/logs/$1.log" & }

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 180))
  until "${@:2}" &>/dev/null; do
    if ((SECONDS > deadline)); then
      tail -n 15 "$work"/logs/*.log >&2
      die "NOT RUN: waited in vain for $1"
    fi
    sleep 0.5
  done
}
