# shellcheck shell=bash
# A real etcd and kube-apiserver on the suite's own loopback. As on k3s, clients have a CA of their own.

: "${work:?}"

# SEC1, the form that k3s and Talos write.
new_key() { openssl ecparam -name prime256v1 -genkey -noout -out "$1"; }

new_authority() {
  new_key "$work/$1.key"
  openssl req -x509 -key "$work/$1.key" -subj "/CN=$1-$RANDOM" -days 2 -out "$work/$1.crt"
}

# issue AUTHORITY PATH_STEM SUBJECT EXTENSION
issue() {
  new_key "$2.key"
  openssl req -x509 -key "$2.key" -subj "$3" -days 2 -CA "$work/$1.crt" -CAkey "$work/$1.key" \
    -addext basicConstraints=CA:FALSE -addext "$4" -out "$2.crt"
}

# issue_client PATH_STEM SUBJECT
issue_client() { issue client-ca "$1" "$2" extendedKeyUsage=clientAuth; }

# print_kubeconfig CLUSTER_LINE USER_LINE USER_LINE
print_kubeconfig() {
  cat <<END
apiVersion: v1
kind: Config
clusters:
- name: local
  cluster:
    server: https://127.0.0.1:$api_port
    $1
users:
- name: user
  user:
    $2
    $3
contexts:
- name: default
  context: {cluster: local, user: user}
current-context: default
END
}

# embedded_kubeconfig SUBJECT
embedded_kubeconfig() {
  issue_client "$work/embedded" "$1"
  print_kubeconfig "certificate-authority-data: $(base64 -w0 "$work/server-ca.crt")" \
    "client-certificate-data: $(base64 -w0 "$work/embedded.crt")" \
    "client-key-data: $(base64 -w0 "$work/embedded.key")"
}

new_client_authority() {
  new_authority client-ca
  embedded_kubeconfig /O=system:masters/CN=admin >"$work/admin.kubeconfig"
}

# start_cluster PORT
start_cluster() {
  api_port=$1
  new_authority server-ca
  issue server-ca "$work/server" /CN=kube-apiserver subjectAltName=IP:127.0.0.1
  new_client_authority
  new_key "$work/tokens.key"
  cat >"$work/audit-policy.yaml" <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, userGroups: ["system:masters"]}
- {level: Metadata}
END
  etcd --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    >"$work/etcd.log" 2>&1 &
  start_api_server
}

start_api_server() {
  kube-apiserver --etcd-servers=http://127.0.0.1:2379 --secure-port="$api_port" \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
    --tls-cert-file="$work/server.crt" --tls-private-key-file="$work/server.key" --tls-min-version=VersionTLS13 \
    --client-ca-file="$work/client-ca.crt" --authorization-mode=Node,RBAC --service-cluster-ip-range=10.43.0.0/16 \
    --service-account-issuer=https://kubernetes.default.svc \
    --service-account-key-file="$work/tokens.key" --service-account-signing-key-file="$work/tokens.key" \
    --audit-policy-file="$work/audit-policy.yaml" --audit-log-path="$work/audit.log" \
    >>"$work/kube-apiserver.log" 2>&1 &
  api_pid=$!
  await 120 admin get --raw /readyz
}

stop_api_server() {
  kill -KILL "$api_pid"
  wait "$api_pid" 2>/dev/null || true
}

admin() { kubectl --kubeconfig "$work/admin.kubeconfig" --cache-dir "$work/kubectl-cache" "$@"; }

# register_node NAME [POD_CIDR]: as a kubelet with --cloud-provider=external does.
register_node() {
  admin create --filename - >/dev/null <<END
apiVersion: v1
kind: Node
metadata: {name: $1}
spec:
  podCIDR: "${2:-}"
  taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}]
END
}

node_is_initialised() {
  admin get node "$1" --output json | jq -e '
    (.spec.providerID // "" | startswith("hcloud://"))
    and any(.status.addresses[]?; .type == "ExternalIP")
    and all(.spec.taints[]?; .key != "node.cloudprovider.kubernetes.io/uninitialized")'
}

initialises_node() {
  register_node "$@"
  await 60 node_is_initialised "$1"
}

lease_is_released() {
  admin --namespace kube-system get lease cloud-controller-manager --output json |
    jq -e '(.spec.holderIdentity // "") == ""' >/dev/null
}

# audited FILTER: whether jq's filter holds for the list of all requests but the admin's.
audited() { jq --exit-status --slurp "$1" "$work/audit.log" >/dev/null; }

# node_was_patched_by NODE USER
node_was_patched_by() {
  audited "map(select(.verb == \"patch\" and .objectRef.name == \"$1\") | .user.username) | unique == [\"$2\"]"
}
