# shellcheck shell=bash
# A real Prometheus, with the shipped jobs and rules, and hccmd on a host with a private and a public address.

: "${work:?}" "${repository:?}" "${HCCMD:?}"

private=10.0.0.11
public=203.0.113.11
account=/run/secrets/kubernetes.io/serviceaccount

# query PROMQL: succeeds if it has a result.
query() {
  curl --fail --silent --show-error --get --data-urlencode "query=$1" http://127.0.0.1:9090/api/v1/query |
    jq --exit-status '.data.result | length > 0'
}

start_hetzner
start_cluster 6443
admin apply --filename "$repository/k3s-manifests/hccmd.yaml" >/dev/null
embedded_kubeconfig /CN=k3s-cloud-controller-manager >hccmd.kubeconfig
ip address add "$public/32" dev lo

printf '[hetzner]\nnetwork = "kubernetes"\n[metrics]\nprivate = true\n' >config.toml
mapfile -t endpoints < <(hetzner_endpoints)
env "${endpoints[@]}" HCLOUD_TOKEN="$(hetzner_token)" \
  "$HCCMD" --config config.toml --kubeconfig hccmd.kubeconfig >hccmd.log 2>&1 &
await 20 grep -q "cannot serve metrics on $private:8233 yet" hccmd.log
ip address add "$private/32" dev lo
await 20 curl --fail --silent "http://$private:8233/metrics"
curl --fail --silent --output /dev/null http://127.0.0.1:8233/healthz
prints "^127.0.0.1:8233 $private:8233 \$|^$private:8233 127.0.0.1:8233 \$" \
  bash -c "ss --no-header --listening --tcp --numeric 'sport = 8233' | awk '{ printf \"%s \", \$4 }'"
not curl --silent "http://$public:8233/metrics"
passed "it listens on loopback and, once that is up, on the private address, and on no other"

initialises_node node-1 10.244.1.0/24
admin label node node-1 node-role.kubernetes.io/control-plane=true >/dev/null
# No kubelet runs, so the chart's pod is made from its template and given the Node's address.
helm template hccmd "$repository/packaging/chart" --namespace kube-system --kube-version 1.34.0 \
  --set image.repository=registry.example.com/hccmd | admin apply --filename - >/dev/null
admin --namespace kube-system get deployment hccmd-pod --output json |
  jq '.spec.template + {apiVersion: "v1", kind: "Pod"} | .metadata.name = "hccmd" | .spec.nodeName = "node-1"' |
  admin --namespace kube-system create --filename - >/dev/null
admin --namespace kube-system patch pod hccmd --subresource status --type merge \
  --patch "{\"status\": {\"phase\": \"Running\", \"podIP\": \"$private\"}}" >/dev/null

admin create serviceaccount prometheus >/dev/null
admin create clusterrole prometheus --resource nodes,pods --verb list,watch >/dev/null
admin create clusterrolebinding prometheus --clusterrole prometheus --serviceaccount default:prometheus >/dev/null
mkdir -p "$account"
admin create token prometheus >"$account/token"
cp server-ca.crt "$account/ca.crt"

# Only the waits are shortened.
sed -E 's/^( +for:) .*/\1 2s/' "$repository/packaging/monitoring/alerts.yaml" >alerts.yaml
{
  echo 'global: {scrape_interval: 1s, evaluation_interval: 1s}'
  echo 'rule_files: [alerts.yaml]'
  cat "$repository/packaging/monitoring/scrape.yaml"
} >prometheus.yaml
KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=6443 prometheus --config.file=prometheus.yaml \
  --storage.tsdb.path=metrics --web.listen-address=127.0.0.1:9090 >prometheus.log 2>&1 &
for job in hccmd hccmd-pod; do
  await 60 query "hccmd_active{job=\"$job\"} == 1"
done
await 30 query 'absent(ALERTS)'
passed "Prometheus finds and scrapes it as a host's service and as the chart's pod, and no alert stands"

register_node no-such-server
await 60 query 'ALERTS{alertname="HccmdObjectsNeedAttention", alertstate="firing", reason="InstanceLookupFailed"}'
admin delete node no-such-server >/dev/null
await 60 query 'absent(ALERTS)'
passed "an alert fires for a Node without a server, and ends with its cause"
