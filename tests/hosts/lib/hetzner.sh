# shellcheck shell=bash
# The Hetzner simulator, with the network `kubernetes` and the servers node-1 to node-6 in it.

: "${work:?}"

start_hetzner() {
  jq -n '{
    networks: [{
      name: "kubernetes", ip_range: "10.0.0.0/8",
      subnets: [{type: "cloud", network_zone: "eu-central", ip_range: "10.0.0.0/24"}]
    }],
    servers: [range(1; 7) | {name: "node-\(.)", private_ips: {kubernetes: "10.0.0.1\(.)"}}],
    metadata_host: "node-1"
  }' >"$work/seed.json"
  "${SIMULATOR:?}" --seed "$work/seed.json" --log-requests >"$work/hetzner.log" 2>&1 &
  await 20 grep -q '^$' "$work/hetzner.log"
}

# Every copy of hccmd gets these three variables.
hetzner_endpoints() { grep -E '^(HCLOUD|HCLOUD_METADATA|ROBOT)_ENDPOINT=' "$work/hetzner.log"; }

hetzner_token() { sed -n 's/^HCLOUD_TOKEN=//p' "$work/hetzner.log"; }

# add_private_interface NAME: the card that the metadata service describes, leading nowhere.
add_private_interface() {
  local endpoint mac_address
  endpoint=$(sed -n 's/^HCLOUD_METADATA_ENDPOINT=//p' "$work/hetzner.log")
  mac_address=$(curl --fail --silent --show-error "$endpoint/hetzner/v1/metadata/private-networks" | sed -n 's/^ *mac_address: //p')
  ip link add "$1" address "$mac_address" type veth peer name switch
  ip link set "$1" up
  ip link set switch up
}

# hetzner_routes DESTINATION
hetzner_routes() {
  curl --fail --silent --show-error --header "Authorization: Bearer $(hetzner_token)" \
    "$(sed -n 's/^HCLOUD_ENDPOINT=//p' "$work/hetzner.log")/networks" |
    jq --exit-status --arg destination "$1" 'any(.networks[].routes[]; .destination == $destination)' >/dev/null
}
