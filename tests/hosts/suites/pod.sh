# shellcheck shell=bash
# The plain image under runc, with the arguments, user, restrictions and rights of HCCM's Helm chart.

: "${work:?}" "${RELEASE_FILES:?}"

name=hcloud-cloud-controller-manager

grant() {
  local role=$name:${1/\//-}
  admin create clusterrole "$role" --resource "$1" --verb "$2" >/dev/null
  admin create clusterrolebinding "$role" --clusterrole "$role" --serviceaccount "kube-system:$name" >/dev/null
}

start_hetzner
start_cluster 6443
admin --namespace kube-system create serviceaccount "$name" >/dev/null
grant nodes '*'
grant nodes/status patch
grant services list,watch
grant services/status patch,update
grant events create,patch,update
grant leases create,get,list,watch,update

install -d -m 0755 account
admin --namespace kube-system create token "$name" >account/token
printf kube-system >account/namespace
cp server-ca.crt account/ca.crt
chmod 0644 account/*

unpack_image "$RELEASE_FILES/hccmd-image.oci.tar" "$(uname -m)" pod
jq --arg endpoints "$(hetzner_endpoints)" --arg token "$(hetzner_token)" --arg account "$work/account" '
  .root.readonly = true
  | .process.terminal = false
  | .process.capabilities = {}
  | .process.args += [
    "--allow-untagged-cloud", "--cloud-provider=hcloud",
    "--feature-gates=CloudControllerManagerWatchBasedRoutesReconciliation=true",
    "--route-reconciliation-period=30s", "--webhook-secure-port=0",
    "--allocate-node-cidrs=true", "--cluster-cidr=10.244.0.0/16", "--leader-elect=false"
  ]
  | .process.env += ($endpoints | split("\n")) + [
    "HCLOUD_TOKEN=\($token)", "HCLOUD_NETWORK=kubernetes",
    "KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=6443"
  ]
  | .linux.namespaces |= map(select(.type != "network"))
  | .mounts += [{
    source: $account, destination: "/var/run/secrets/kubernetes.io/serviceaccount", type: "bind", options: ["bind", "ro"]
  }]' pod/config.json >pod/draft.json
mv pod/draft.json pod/config.json
jq -e '.process.user.uid == 65532' pod/config.json >/dev/null

start_container pod
initialises_node node-1 10.244.1.0/24
node_was_patched_by node-1 "system:serviceaccount:kube-system:$name"
await 30 hetzner_routes 10.244.1.0/24
passed "as the chart's pod, with the chart's rights, it initialises and routes a Node"

admin create service loadbalancer web --tcp 80 >/dev/null
await 60 prints . admin get service web --output 'jsonpath={.status.loadBalancer.ingress[0].ip}'
passed "it gives a Service a load balancer"

# A listener on 127.0.0.1 alone would refuse this address.
prints '^# TYPE' curl --fail --silent --show-error http://127.0.0.2:8233/metrics
stop_container pod
passed "it serves metrics on every address, and ends on SIGTERM"
