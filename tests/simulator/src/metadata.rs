//! The metadata service, as one chosen cloud server sees it.

use crate::cloud::{Project, Server};
use crate::exchange::{Reply, Request};
use crate::world::World;

pub(crate) fn answer(world: &World, request: &Request) -> Reply {
    let (host, path) = match named_host(&request.path) {
        Some((id, path)) => (Some(id), path),
        None => (world.metadata_host, request.path.as_str()),
    };
    let host = host.and_then(|id| world.main.servers.get(&id));
    let is_read = request.method == "GET";
    let key = if is_read {
        path.strip_prefix("/hetzner/v1/metadata")
    } else {
        None
    };
    let value = host
        .zip(key)
        .and_then(|(host, key)| value(&world.main, host, key));
    match value.filter(|text| !(text.is_empty() && world.options.behaviour.absent_metadata_is_404))
    {
        Some(text) => Reply::text(200, "text/plain", text),
        None => Reply::text(404, "text/plain", "not found\n".to_owned()),
    }
}

/// The id in `/host/ID/…`, and the path after it.
fn named_host(path: &str) -> Option<(u64, &str)> {
    let rest = path.strip_prefix("/host/")?;
    let (id, path) = rest.split_at(rest.find('/')?);
    Some((id.parse().ok()?, path))
}

fn value(project: &Project, host: &Server, key: &str) -> Option<String> {
    Some(match key {
        "" | "/" => summary(host),
        "/hostname" => host.identity.name.clone(),
        "/instance-id" => host.identity.id.to_string(),
        "/public-ipv4" => public_ipv4(host),
        "/availability-zone" => host.location.datacenter.to_owned(),
        "/region" => host.location.network_zone.to_owned(),
        "/private-networks" => private_networks(project, host),
        "/network-config" => network_config(host),
        _ => return None,
    })
}

fn public_ipv4(host: &Server) -> String {
    host.ipv4.map(|ip| ip.to_string()).unwrap_or_default()
}

fn summary(host: &Server) -> String {
    let mut lines = vec![
        format!("availability-zone: {}", host.location.datacenter),
        format!("hostname: {}", host.identity.name),
        format!("instance-id: {}", host.identity.id),
        format!("public-ipv4: '{}'", public_ipv4(host)),
        format!("region: {}", host.location.network_zone),
        "network-config:".to_owned(),
    ];
    lines.extend(network_config(host).lines().map(|line| format!("  {line}")));
    lines.join("\n") + "\n"
}

fn private_networks(project: &Project, host: &Server) -> String {
    let mut lines = Vec::new();
    for (interface, attachment) in (1..).zip(&host.private_net) {
        let Some(network) = project.networks.get(&attachment.network) else {
            continue;
        };
        let subnet = network
            .subnet_of(attachment.ip)
            .map_or(network.ip_range, |subnet| subnet.ip_range);
        let alias_ips: Vec<String> = attachment
            .alias_ips
            .iter()
            .map(ToString::to_string)
            .collect();
        lines.extend([
            format!("- ip: {}", attachment.ip),
            format!("  alias_ips: [{}]", alias_ips.join(", ")),
            format!("  interface_num: {interface}"),
            format!("  mac_address: {}", host.mac_address(interface)),
            format!("  network_id: {}", attachment.network),
            // A JSON string is valid YAML, whatever the name holds.
            format!(
                "  network_name: {}",
                serde_json::Value::from(network.identity.name.as_str())
            ),
            format!("  network: {}", network.ip_range),
            format!("  subnet: {subnet}"),
            format!("  gateway: {}", network.gateway()),
        ]);
    }
    if lines.is_empty() {
        "[]\n".to_owned()
    } else {
        lines.join("\n") + "\n"
    }
}

fn network_config(host: &Server) -> String {
    let mut subnets = String::new();
    if host.ipv4.is_some() {
        subnets += "  - ipv4: true\n    type: dhcp\n";
    }
    if let Some(prefix) = host.ipv6 {
        let network = prefix.network();
        subnets += &format!(
            "  - address: {network}1/64\n    gateway: fe80::1\n    ipv6: true\n    type: static\n"
        );
    }
    if subnets.is_empty() {
        return "config: []\nversion: 1\n".to_owned();
    }
    let mac_address = host.mac_address(0);
    format!(
        "config:\n- mac_address: {mac_address}\n  name: eth0\n  subnets:\n{subnets}  type: physical\nversion: 1\n"
    )
}
