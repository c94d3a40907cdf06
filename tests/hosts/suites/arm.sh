# shellcheck shell=bash
# The aarch64 binary under qemu, far enough to use its TLS code.

: "${repository:?}" "${RELEASE_FILES:?}"

arm=(qemu-aarch64-static "$RELEASE_FILES/hccmd-aarch64")

prints "^hccmd $(project_version)" "${arm[@]}" --version
passed "it prints its version"

start_hetzner
start_cluster 6443
admin apply --filename "$repository/k3s-manifests/hccmd.yaml" >/dev/null
embedded_kubeconfig /CN=k3s-cloud-controller-manager >kubeconfig
mapfile -t endpoints < <(hetzner_endpoints)
touch config.toml
HCLOUD_TOKEN=$(hetzner_token) env "${endpoints[@]}" "${arm[@]}" --config config.toml --kubeconfig kubeconfig >hccmd.log 2>&1 &
daemon=$!

initialises_node node-1
kill -TERM "$daemon"
wait "$daemon"
lease_is_released
passed "it initialises a Node, and releases its Lease on SIGTERM"
