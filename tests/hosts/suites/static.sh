# shellcheck shell=bash
# What the validators of GitHub Actions, Prometheus, systemd and Talos say about our files.

: "${repository:?}"

actionlint "$repository"/.github/workflows/*.yaml
passed "actionlint accepts the workflows"

(cd "$repository" && shellcheck --external-sources packaging/lib/*.sh tests/hosts/{lib,suites}/*.sh)
passed "shellcheck accepts the sourced scripts"

promtool test rules "$repository/packaging/monitoring/alerts.test.yaml" >promtool.log
passed "promtool: each alert fires on its trouble, and none on a healthy cluster"

# verify insists that the program exists.
sed 's|^ExecStart=/usr/bin/hccmd|ExecStart=/bin/true|' "$repository/systemd/hccmd.service" >hccmd.service
verify() { systemd-analyze verify --recursive-errors=no "$1"; }
verify ./hccmd.service
sed 's/^ProtectHome=/ProtectHom=/' hccmd.service >misspelt.service
not verify ./misspelt.service 2>/dev/null
passed "systemd-analyze accepts the unit, and would notice a misspelt key"

systemd-analyze security --offline=true --threshold=20 "$repository/systemd/hccmd.service" >security.log
passed "the unit's exposure is at most 2.0: $(grep -Eo '[0-9.]+ OK' security.log)"

sed 's|^ExecStart=/usr/bin/hccmd|ExecStart=/bin/true|' "$repository/systemd/hccmd-agent.service" >hccmd-agent.service
verify ./hccmd-agent.service
systemd-analyze security --offline=true --threshold=25 ./hccmd-agent.service >security.log
passed "the agent's unit is valid, and its exposure at most 2.5: $(grep -Eo '[0-9.]+ OK' security.log)"

patches=$repository/talos-extension/patches
talosctl gen config test https://192.0.2.1:6443 --output-types controlplane,worker --output generated \
  --config-patch-control-plane "@$patches/controlplane.yaml" --config-patch-worker "@$patches/worker.yaml" 2>talosctl.log
talosctl gen config test https://192.0.2.1:6443 --output-types controlplane,worker --output plain 2>>talosctl.log
for role in controlplane worker; do
  talosctl machineconfig patch "plain/$role.yaml" --patch "@$patches/$role.yaml" --output "patched-$role.yaml"
  for config in "generated/$role.yaml" "patched-$role.yaml"; do
    talosctl validate --mode cloud --strict --config "$config" >/dev/null
    grep -Eq '^ +externalCloudProvider:' "$config"
  done
  passed "talosctl validates the $role patch, in a new config and on an existing one"
done
