# shellcheck shell=bash
# The extension image under runc, run as its own spec and a patched machine config say.
# What stands in for machined here follows Talos's source.

: "${work:?}" "${RELEASE_FILES:?}"

account=system:serviceaccount:kube-system:hccmd

# bundle_service NODE MACHINE_CONFIG [SERVICE]: the node's host file system is $work/NODE/host.
bundle_service() {
  local node=$work/$1 extension spec service_config source index
  unpack_image "$RELEASE_FILES/hccmd-talos-extension.oci.tar" "$(uname -m)" "$node"
  extension=$node/rootfs/rootfs/usr/local
  spec=$(yaml_to_json "$extension/etc/containers/${3:-hccmd}.yaml" | jq '.[0]')
  service_config=$(yaml_to_json "$2" |
    jq --argjson spec "$spec" 'map(select(.kind == "ExtensionServiceConfig" and .name == $spec.name))[0] // {}')

  for source in $(jq -r '.container.mounts[].source' <<<"$spec"); do install -d -m 0700 "$node/host$source"; done
  for index in $(jq '.configFiles // [] | keys[]' <<<"$service_config"); do
    jq -j ".configFiles[$index].content" <<<"$service_config" >"$node/file-$index"
  done

  rm "$node/config.json"
  runc spec --bundle "$node"
  jq --argjson spec "$spec" --argjson config "$service_config" --arg node "$node" --arg extension "$extension" \
    --arg machine_environment "$(hetzner_endpoints)" '
    .root = {path: "\($extension)/lib/containers/\($spec.name)", readonly: ($spec.container.security.writeableRootfs | not)}
    | .process.terminal = false
    | .process.args = [$spec.container.entrypoint] + $spec.container.args
    | .process.env = ($machine_environment | split("\n")) + $spec.container.environment + $config.environment
    # Of the many capabilities that Talos grants, those to read the files of other users and change routes.
    | .process.capabilities = ({bounding: 0, effective: 0, permitted: 0} | map_values(["CAP_DAC_OVERRIDE", "CAP_NET_ADMIN"]))
    | .linux.namespaces |= map(select(.type != "network"))
    | .mounts += ($spec.container.mounts | map(.source |= "\($node)/host\(.)"))
    | .mounts += ($config.configFiles // [] | to_entries
      | map({source: "\($node)/file-\(.key)", destination: .value.mountPath, type: "bind", options: ["bind", "ro"]}))
    ' "$node/config.json" >"$node/draft.json"
  mv "$node/draft.json" "$node/config.json"
}

write_controller_manager_kubeconfig() {
  local directory=$work/controlplane/host/system/secrets/kubernetes/kube-controller-manager
  install -d -m 0755 "$directory"
  embedded_kubeconfig /O=system:kube-controller-manager/CN=system:kube-controller-manager >"$directory/kubeconfig"
  chown 65535:65535 "$directory/kubeconfig"
  chmod 0400 "$directory/kubeconfig"
}

apply_inline_manifests() {
  yaml_to_json generated/controlplane.yaml | jq -r '.[].cluster.inlineManifests[]?.contents' |
    admin apply --filename - >/dev/null
}

start_hetzner
sed -e "s/REPLACE_WITH_YOUR_HETZNER_TOKEN/$(hetzner_token)/" -e 's/# network = /network = /' \
  "$RELEASE_FILES/hccmd-talos-controlplane.yaml" >controlplane-patch.yaml
talosctl gen config test https://192.0.2.1:6443 --output-types controlplane,worker --output generated \
  --config-patch-control-plane @controlplane-patch.yaml \
  --config-patch-worker "@$RELEASE_FILES/hccmd-talos-worker.yaml" 2>talosctl.log

bundle_service worker generated/worker.yaml
start_container worker
await 10 grep -q waiting worker.log
sleep 2
lines=$(wc -l <worker.log)
sleep 10
container_runs worker
prints "^$lines " wc -l worker.log
stop_container worker
passed "on a worker it idles quietly, and as PID 1 ends on SIGTERM: $(grep -m1 -o 'waiting.*' worker.log)"

bundle_service controlplane generated/controlplane.yaml
start_container controlplane
await 10 grep -q waiting controlplane.log
start_cluster 7445
write_controller_manager_kubeconfig
await 30 audited 'any(.objectRef.subresource == "token" and .responseStatus.code == 404)'
apply_inline_manifests
initialises_node node-1 10.244.1.0/24
node_was_patched_by node-1 "$account"
await 30 hetzner_routes 10.244.1.0/24
passed "on a control plane it outwaits the secrets and the bootstrap, then initialises and routes a Node"

# A new account has a new UID, which voids every token given so far.
admin --namespace kube-system delete serviceaccount hccmd >/dev/null
write_controller_manager_kubeconfig
apply_inline_manifests
await 60 audited 'map(select(.objectRef.subresource == "token" and .responseStatus.code == 201)) | length >= 2'
initialises_node node-2 10.244.2.0/24
node_was_patched_by node-2 "$account"
passed "a voided token is replaced, with the reissued kubeconfig"

audited 'map(select(.user.username == "system:kube-controller-manager") | "\(.verb) \(.requestURI | rtrimstr("?"))")
  | unique == ["create /api/v1/namespaces/kube-system/serviceaccounts/hccmd/token"]'
passed "the controller manager's identity asks for our token and for nothing else"

stop_container controlplane
stopped_ms=${waited_ms:?}
lease_is_released
not grep -qF "$(hetzner_token)" controlplane.log
passed "SIGTERM ends it in $stopped_ms ms with the Lease released, and the token is in no log"

embedded_kubeconfig /CN=hccmd >own.kubeconfig
yaml_to_json generated/controlplane.yaml | jq --rawfile content own.kubeconfig '
  .[] | select(.kind == "ExtensionServiceConfig")
  | .configFiles += [{mountPath: "/etc/hccmd/kubeconfig", $content}]
  | .environment += ["KUBECONFIG=/etc/hccmd/kubeconfig"]' >fallback.json
bundle_service fallback fallback.json
start_container fallback
initialises_node node-3 10.244.3.0/24
node_was_patched_by node-3 hccmd
stop_container fallback
passed "a kubeconfig of the operator's works in place of the token flow"

add_public_interface
sysctl --quiet net.ipv6.conf.all.proxy_ndp=1
bundle_service agent generated/worker.yaml hccmd-agent
start_container agent
await 10 grep -q waiting agent.log
embedded_kubeconfig /O=system:nodes/CN=system:node:node-1 >agent/host/etc/kubernetes/kubeconfig-kubelet
publish_floating_ips
await 30 holds_floating_ips node-1
echo 198.51.100.9 >agent/host/run/hccmd/endpoint
await 10 prints '^local 198.51.100.9 ' ip route show table local
stop_container agent
passed "the agent outwaits the kubelet's kubeconfig, then holds a Service's addresses and the API endpoint"

embedded_kubeconfig /O=system:nodes/CN=system:node:node-2 >node-2.kubeconfig
"$RELEASE_FILES/hccmd-$(uname -m)" agent --kubeconfig node-2.kubeconfig \
  --node-name node-2 --handover-file absent 2>flags.log &
await 30 holds_floating_ips node-2
passed "the agent's --kubeconfig is not taken for the daemon's"
