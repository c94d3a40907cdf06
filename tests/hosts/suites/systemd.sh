# shellcheck shell=bash
# The .deb and the installer on a booted Debian, beside an API server that is laid out like k3s.

: "${work:?}" "${RELEASE_FILES:?}" "${DEBIAN_ROOT:?}"

root=$work/host
server=/var/lib/rancher/k3s/server
certificate=$server/tls/client-k3s-cloud-controller
address_drop_in=/etc/rancher/k3s/config.yaml.d/91-hccmd-address.yaml
deb=hccmd_$(project_version)_$(go_architecture "$(uname -m)").deb

boot() {
  mkdir "$root" /run/{upper,overlay}
  mount -t overlay overlay -o "lowerdir=$DEBIAN_ROOT,upperdir=/run/upper,workdir=/run/overlay" "$root"
  # Written first, so that no start of the service can aim anywhere else.
  mkdir "$root/etc/hccmd"
  hetzner_endpoints >"$root/etc/hccmd/environment"
  SYSTEMD_NSPAWN_API_VFS_WRITABLE=network systemd-nspawn --capability CAP_NET_ADMIN \
    --boot --register=no --keep-unit --directory "$root" --machine k3s-server --resolv-conf=off \
    --link-journal=no --bind-ro "$RELEASE_FILES:/release" </dev/null >"$work/console.log" 2>&1 &
  await 60 find_init $!
  await 60 prints '^(running|degraded)$' host sh -c 'systemctl is-system-running || true'
  trap 'journal >"$work/journal.log"' EXIT
}

find_init() {
  init=$(cat "/proc/$1/task/$1/children")
  init=${init%% *}
  [[ -n $init && $(cat "/proc/$init/comm") == systemd ]]
}

host() { env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin nsenter --target "$init" --mount --pid --uts --ipc --root --wd "$@"; }
property() { host systemctl show hccmd --value --property "$1"; }
journal() { host journalctl --unit hccmd --no-pager "$@"; }
runs_anew() { [[ $(property ActiveState) == active && $(property MainPID) != "$1" ]]; }

# In place, and with the CA after the leaf, as k3s does it.
write_k3s_certificate() {
  issue_client "$root$certificate" /CN=k3s-cloud-controller-manager
  cat "$work/client-ca.crt" >>"$root$certificate.crt"
}

write_k3s_credentials() {
  install -d -m 0700 "$root$server"/{cred,tls}
  cp "$work/server-ca.crt" "$root$server/tls"
  write_k3s_certificate
  print_kubeconfig "certificate-authority: $server/tls/server-ca.crt" "client-certificate: $certificate.crt" \
    "client-key: $certificate.key" | install -m 0600 /dev/stdin "$root$server/cred/cloud-controller.kubeconfig"
}

current_certificate_is_used() {
  local digest
  digest=$(openssl x509 -in "$root$certificate.crt" -outform DER | sha256sum | cut -d' ' -f1)
  grep -q "X509SHA256=$digest" "$work/audit.log"
}

start_hetzner
add_private_interface enp7s0
boot

host dpkg --install "/release/$deb" >dpkg.log
prints '^inactive$' property ActiveState
hetzner_token | host hccmd install k3s --token-file - --network kubernetes >install.log
prints '^active$' property ActiveState
prints '^enabled$' property UnitFileState
await 10 prints 'waiting.*(kubeconfig|credentials)' property StatusText
pid=$(property MainPID)
passed "installed before k3s, the service is active and says: $(property StatusText)"

prints '^node-ip: "10.0.0.11"$' cat "$root$address_drop_in"
prints '^flannel-iface: "enp7s0"$' cat "$root$address_drop_in"
passed "k3s is told the address from the metadata service, and the interface that has its MAC address"

host systemd-analyze security --threshold=20 hccmd >security.log
prints '^CapEff:\s0+$' host cat "/proc/$pid/status"
prints '^Seccomp:\s2$' host cat "/proc/$pid/status"
passed "it runs with no capabilities and a system-call filter; exposure $(grep -Eo '[0-9.]+ OK' security.log)"

start_cluster 6444
write_k3s_credentials
await 30 audited 'any(.user.username == "k3s-cloud-controller-manager" and .responseStatus.code == 403)'
admin apply --filename "$root$server/manifests/hccmd.yaml" >/dev/null
initialises_node node-1 10.42.1.0/24
node_was_patched_by node-1 k3s-cloud-controller-manager
await 30 hetzner_routes 10.42.1.0/24
prints "^$pid$" property MainPID
passed "the same process outwaits the kubeconfig and RBAC, then initialises and routes a Node: $(property StatusText)"

journal --output json | jq --exit-status --slurp 'any(._TRANSPORT == "journal" and .SYSLOG_IDENTIFIER == "hccmd" and has("TARGET"))' >/dev/null
passed "the journal gets native fields"

prints '^nothing to change$' host hccmd install k3s --network kubernetes
prints "^$pid$" property MainPID
passed "a second install changes and restarts nothing"

write_k3s_certificate
await 90 current_certificate_is_used
passed "a renewed certificate is in use after ${waited_ms:?} ms"

stop_api_server
new_client_authority
write_k3s_certificate
start_api_server
initialises_node node-2 10.42.2.0/24
prints "^$pid$" property MainPID
passed "it follows a restart of the API server that invalidates the old certificate"

cp "$root/etc/hccmd/config.toml" config.toml
echo 'misspelt = 1' >>"$root/etc/hccmd/config.toml"
host systemctl reload hccmd
await 10 prints misspelt journal
initialises_node node-3 10.42.3.0/24
prints "^$pid$" property MainPID
passed "reloading a bad configuration is reported, and the old one stays in force"

not host systemctl restart hccmd 2>/dev/null
await 10 prints '^failed$' property ActiveState
prints '^2$' property ExecMainStatus
cp config.toml "$root/etc/hccmd/config.toml"
host hccmd install k3s >>install.log
await 30 prints leading property StatusText
passed "starting with a bad configuration fails for good, and the installer starts the mended one"

pid=$(property MainPID)
sleep 35
prints "^$pid$" property MainPID
host sh -c "kill -STOP $pid"
await 60 runs_anew "$pid"
frozen_ms=$waited_ms
prints 'Watchdog timeout' journal
initialises_node node-4 10.42.4.0/24
passed "the watchdog spares an idle process, and replaces a frozen one after $frozen_ms ms"

mkdir "$root/etc/systemd/system/hccmd.service.d"
printf '[Service]\nLoadCredential=hcloud-token:/root/token\n' >"$root/etc/systemd/system/hccmd.service.d/token.conf"
mv "$root/etc/hccmd/token" "$root/root/token"
pid=$(property MainPID)
host dpkg --install "/release/$deb" >>dpkg.log
runs_anew "$pid"
initialises_node node-5 10.42.5.0/24
passed "a package upgrade restarts the service, which takes its token from a systemd credential"

host dpkg --remove hccmd >>dpkg.log
prints '^inactive$' property ActiveState
lease_is_released
passed "removing the package stops the service, which releases its Lease"

host "/release/hccmd-$(uname -m)" install k3s >>install.log
prints /usr/local/bin/hccmd property ExecStart
initialises_node node-6 10.42.6.0/24
passed "the bare binary installs itself, and works"

not grep -qF "$(hetzner_token)" install.log audit.log <(journal --output export)
passed "the token is in no log"

host hccmd uninstall k3s --purge >uninstall.log
prints '^not-found$' property LoadState
not test -e "$root/usr/local/bin/hccmd"
hetzner_routes 10.42.1.0/24
passed "uninstalling removes the service, and leaves the routes"

printf '[Service]\nExecStart=/bin/sleep infinity\n' >"$root/etc/systemd/system/k3s-agent.service"
host systemctl start k3s-agent
install_agent() { host "/release/hccmd-$(uname -m)" install k3s --agent; }
prints 'systemctl restart k3s-agent' install_agent
prints 'systemctl restart k3s-agent' install_agent
host systemctl restart k3s-agent
diff <(echo "nothing to change") <(install_agent)
passed "on an agent, the installer asks for a restart of k3s until there has been one"

add_public_interface
hetzner_token | install -D -m 0600 /dev/stdin "$root/etc/hccmd/token"
host "/release/hccmd-$(uname -m)" install k3s --agent --floating-ips >>install.log
agent_property() { host systemctl show hccmd-agent --value --property "$1"; }
await 10 prints "waiting for the kubelet's kubeconfig" agent_property StatusText
pid=$(agent_property MainPID)
prints '^CapEff:\s0+1000$' host cat "/proc/$pid/status"
host test -e /etc/hccmd/token
not host test -e "/proc/$pid/root/etc/hccmd/token"
passed "hccmd-agent waits for the kubelet, with only CAP_NET_ADMIN and the token out of sight"

embedded_kubeconfig /O=system:nodes/CN=system:node:node-1 |
  install -D -m 0600 /dev/stdin "$root/var/lib/rancher/k3s/agent/kubelet.kubeconfig"
publish_floating_ips
await 30 holds_floating_ips node-1
prints '^1$' cat /proc/sys/net/ipv6/conf/all/proxy_ndp
passed "with the kubelet's rights it holds both families, in $(host sed -n 's/^VmHWM:\s*//p' "/proc/$pid/status")"

host hccmd uninstall k3s >>uninstall.log
prints '^not-found$' agent_property LoadState
holds_floating_ips node-1
passed "uninstalling removes the agent, and drops no address"
