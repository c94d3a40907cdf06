# shellcheck shell=bash
# The cases, and what they check.

: "${work:?}" "${nodes:?}"

case_manual() {
  set_up server
  set_up agent
  start_cluster
  for node in "${nodes[@]}"; do
    expect_addresses InternalIP "$(server .private_net[0].ip)"
    expect_addresses ExternalIP "$(server .public_net.ipv4.ip)"
    expect_k3s_flag flannel-iface enp7s0
    expect_logs
  done
  expect_no_warning
}

case_dual_stack() {
  printf '%s\n' 'cluster-cidr: 10.42.0.0/16,fd00:42::/56' 'service-cidr: 10.43.0.0/16,fd00:43::/112' \
    >"$work/server-config.yaml"
  set_up server
  set_up agent --dual-stack
  start_cluster
  for node in "${nodes[@]}"; do
    expect_addresses InternalIP "$(server .private_net[0].ip)"
    # The kubelet's own address replaces the others of its type, so the public IPv4 one is not listed.
    expect_addresses ExternalIP "$(server '.public_net.ipv6.ip | sub("/64"; "1")')"
    expect_logs
  done
  expect_no_warning
}

case_withheld() {
  set_up server --no-node-ip
  set_up agent --no-node-ip
  start_cluster
  for node in "${nodes[@]}"; do
    expect_addresses InternalIP ""
    expect_addresses ExternalIP "$(server .public_net.ipv4.ip)"
    await "the warning on $node" has_warning InternalIPWithheld
    say "ok: $node has the warning InternalIPWithheld"
    expect_logs
  done
}

# The control. hccmd cannot tell that this is k3s, so it publishes an address that the certificate lacks.
case_fault() {
  local private answer
  export HIDE_K3S=1
  set_up server --no-node-ip
  set_up agent --no-node-ip
  start_cluster
  for node in "${nodes[@]}"; do
    private=$(server .private_net[0].ip)
    expect_addresses InternalIP "$private"
    run_pod
    ! answer=$(kubectl logs "$node" 2>&1) || die "kubectl logs works on $node, so the rig cannot see the fault"
    [[ $answer == *"x509: certificate is valid for "*", not $private"* ]] || die "another error: $answer"
    say "ok: kubectl logs fails on $node: x509${answer#*x509}"
  done
}

# The rest are about $node.

# server FILTER: a fact from the Hetzner API.
server() { jq -r "$1" "$work/$node.json"; }

node_field() { kubectl get node "$node" --output json | jq -r "$1"; }

# expect WHAT WANTED FOUND
expect() {
  [[ $3 == "$2" ]] || die "$1: wanted '$2', found '$3'"
  say "ok: $1: ${3:-none}"
}

is_initialised() {
  [[ $(node_field '[.spec.providerID, .spec.taints[]?.key] | join(" ")') == "hcloud://$(server .id)" ]]
}

# expect_addresses TYPE LINES
expect_addresses() {
  await "hccmd to initialise $node" is_initialised
  expect "$node's $1" "$2" "$(node_field ".status.addresses[] | select(.type == \"$1\").address")"
}

expect_k3s_flag() {
  expect "$node's $1" "$2" "$(node_field ".metadata.annotations[\"k3s.io/node-args\"] | fromjson |
    .[index(\"--$1\") + 1]")"
}

run_pod() {
  await "the default service account" kubectl get serviceaccount default
  kubectl run "$node" --image rollout.test/backend:1 --restart Never \
    --overrides "{\"spec\": {\"nodeName\": \"$node\"}}" --command -- echo "hello from $node" >/dev/null
  await "the pod on $node" kubectl wait --for 'jsonpath={.status.phase}=Succeeded' --timeout 5s "pod/$node"
}

expect_logs() {
  run_pod
  expect "kubectl logs on $node" "hello from $node" "$(kubectl logs "$node" 2>&1)"
}

# Prints hccmd's, about any object.
warnings() {
  kubectl get events --all-namespaces --field-selector type=Warning,source=hccmd --output json |
    jq -r '.items[] | "\(.involvedObject.name) \(.reason): \(.message)"'
}

has_warning() { [[ $(warnings) == *"$node $1:"* ]]; }

expect_no_warning() { expect "hccmd's warnings" "" "$(warnings)"; }
