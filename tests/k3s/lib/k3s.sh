# shellcheck shell=bash
# An imitation of k3s, written from its source: what it makes of its flags, around Kubernetes's own programs.

: "${work:?}" "${name:?}" "${state:?}" "${server_ip:?}"
# shellcheck source-path=SCRIPTDIR
{
  source "$(dirname "${BASH_SOURCE[0]}")/certificates.sh"
  source "$(dirname "${BASH_SOURCE[0]}")/flags.sh"
}

data=/var/lib/rancher/k3s
# An agent would ask the server to sign. Here it finds the authorities in this directory.
supervisor=$work/supervisor
local_api=https://127.0.0.1:6444

# k3s ROLE [--FLAG VALUE]...: returns once the Node is registered.
k3s() {
  read_flags "$@"
  say "k3s runs with $node_args"
  node_ips=$(flag_or node-ip "$(detect_node_ips)")
  start_containerd
  if [[ $1 == server ]]; then
    write_server_credentials
    start_control_plane
    touch "$supervisor/ready"
  fi
  await "the server" test -f "$supervisor/ready"
  start_kubelet
}

# Flannel's interface gives an IPv4 address. Failing that, the default route's gives one of each version.
detect_node_ips() {
  local interface family=(-4)
  interface=$(flag flannel-iface)
  if [[ -z $interface ]]; then
    interface=$(ip -json route show default | jq -r '.[0].dev')
    family=()
  fi
  ip "${family[@]}" -json address show dev "$interface" scope global |
    jq -er '[.[].addr_info[].local // empty] | join(",") | select(. != "")'
}

write_server_credentials() {
  local tls=$data/server/tls
  install -d -m 700 "$tls" "$data/server/cred" "$supervisor"
  new_authority "$tls/server-ca"
  new_authority "$tls/client-ca"
  cp "$tls"/*-ca.* "$supervisor"
  openssl genrsa -out "$tls/service.key" 2048 2>/dev/null
  # The agents join through the private address, whatever the server's node-ip.
  sign_server "$tls/serving-kube-apiserver" "$tls/server-ca" kubernetes "$node_ips,$server_ip"
  sign_client "$tls/client-kube-apiserver" "$tls/client-ca" /O=system:masters/CN=system:apiserver
  sign_client "$supervisor/client-admin" "$tls/client-ca" /O=system:masters/CN=system:admin
  write_kubeconfig "$KUBECONFIG" "$local_api" "$supervisor/server-ca" "$supervisor/client-admin"
  sign_client "$tls/client-k3s-cloud-controller" "$tls/client-ca" /CN=k3s-cloud-controller-manager
  write_kubeconfig "$data/server/cred/cloud-controller.kubeconfig" "$local_api" \
    "$tls/server-ca" "$tls/client-k3s-cloud-controller"
}

start_control_plane() {
  local tls=$data/server/tls services
  [[ $(flag disable-cloud-controller) == true && ,$(flag_or disable ""), == *,servicelb,* ]] ||
    die "k3s would run its own cloud controller, which is not imitated"
  services=$(flag_or service-cidr 10.43.0.0/16)
  start etcd env ETCD_UNSUPPORTED_ARCH=arm64 etcd --data-dir "$data/server/db/etcd"
  start kube-apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --secure-port 6444 --advertise-address "${node_ips%%,*}" --service-cluster-ip-range "$services" \
    --tls-cert-file "$tls/serving-kube-apiserver.crt" --tls-private-key-file "$tls/serving-kube-apiserver.key" \
    --client-ca-file "$tls/client-ca.crt" --anonymous-auth=false --authorization-mode Node,RBAC \
    --enable-admission-plugins NodeRestriction \
    --service-account-issuer https://kubernetes.default.svc.cluster.local \
    --service-account-key-file "$tls/service.key" --service-account-signing-key-file "$tls/service.key" \
    --kubelet-certificate-authority "$tls/server-ca.crt" \
    --kubelet-client-certificate "$tls/client-kube-apiserver.crt" \
    --kubelet-client-key "$tls/client-kube-apiserver.key" \
    --kubelet-preferred-address-types InternalIP,ExternalIP,Hostname
  await "the API server" kubectl get --raw /readyz
  start kube-controller-manager kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false \
    --secure-port 0 --flex-volume-plugin-dir "$state/volumes" --root-ca-file "$tls/server-ca.crt" \
    --allocate-node-cidrs --cluster-cidr "$(flag_or cluster-cidr 10.42.0.0/16)" \
    --service-cluster-ip-range "$services"
  kubectl apply --filename "$data/server/manifests"
  # A running hccmd is the harder case: it sees each Node before k3s has annotated it.
  await "hccmd to lead" kubectl --namespace kube-system get lease cloud-controller-manager
}

start_kubelet() {
  local agent=$data/agent flags=() extra
  api=$(flag_or server "$local_api")
  mkdir -p "$agent"
  sign_server "$agent/serving-kubelet" "$supervisor/server-ca" "$name" "$node_ips"
  sign_client "$agent/client-kubelet" "$supervisor/client-ca" "/O=system:nodes/CN=system:node:$name"
  write_kubeconfig "$agent/kubelet.kubeconfig" "$api" "$supervisor/server-ca" "$agent/client-kubelet"

  # With its own cloud controller off, k3s passes on neither a pair of addresses nor --cloud-provider.
  [[ $node_ips == *,* ]] || flags+=("--node-ip=$node_ips")
  [[ -n ${HIDE_K3S:-} ]] || flags+=("--version=$(kubelet --version | cut -d ' ' -f 2)+k3s1")
  while read -r extra; do flags+=("--$extra"); done < <(flag kubelet-arg)
  say "the kubelet's certificate is for $node_ips, and it runs with ${flags[*]}"
  start "$name-kubelet" kubelet --config "$state/kubelet.yaml" --kubeconfig "$agent/kubelet.kubeconfig" \
    --hostname-override "$name" --client-ca-file "$supervisor/client-ca.crt" \
    --tls-cert-file "$agent/serving-kubelet.crt" --tls-private-key-file "$agent/serving-kubelet.key" "${flags[@]}"
  [[ -n ${HIDE_K3S:-} ]] || annotate_node
}

# as_kubelet PATH [CURL_ARGUMENT...]
as_kubelet() {
  curl --fail --silent --cacert "$supervisor/server-ca.crt" \
    --cert "$data/agent/client-kubelet.crt" --key "$data/agent/client-kubelet.key" "$api/api/v1/$1" "${@:2}"
}

# As k3s does, this waits for the kubelet to register the Node, so the Node is briefly without it.
annotate_node() {
  local patch
  patch=$(jq -n --arg args "$node_args" '{metadata: {annotations: {"k3s.io/node-args": $args}}}')
  read -r < <(as_kubelet "nodes?watch=1&timeoutSeconds=120&fieldSelector=metadata.name=$name" --no-buffer) ||
    die "the kubelet did not register: $(tail -n 5 "$work/logs/$name-kubelet.log")"
  # As on a busy host. Without the pause, the annotation nearly always beats hccmd's lookup of the server.
  sleep 2
  as_kubelet "nodes/$name" --request PATCH --header 'Content-Type: application/merge-patch+json' \
    --data "$patch" --show-error --output /dev/null
}
