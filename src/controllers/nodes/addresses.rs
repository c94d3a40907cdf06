//! The addresses that a Node should report.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use k8s_openapi::api::core::v1::NodeAddress;

use super::kubelet_certificate;
use crate::{
    config::{AddressFamily, Settings},
    controllers::fleet::{Fleet, Identity, Machine, network::ClusterNetwork},
    model::{
        Reason,
        hetzner::{RobotServer, Server},
        kubernetes::{
            node::{EXTERNAL_IP, EXTERNAL_IPV6, HOSTNAME, INTERNAL_IP, Node},
            store::Seen,
        },
    },
    plan::Remarks,
    text,
};

type Typed = (&'static str, IpAddr);

/// `None` while they cannot be known.
pub fn wanted(
    settings: &Settings,
    fleet: &Fleet<'_>,
    machine: &Machine<'_>,
) -> (Option<Vec<NodeAddress>>, Remarks) {
    let node = machine.node;
    let mut remarks = Remarks::default();
    let (name, known) = match machine.identity {
        Identity::Cloud(server) => (
            &server.name,
            of_cloud(settings, &fleet.network, node, server, &mut remarks),
        ),
        Identity::Robot(_, Some(server)) => {
            (&server.name, of_robot(settings, node, server, &mut remarks))
        }
        _ => return (None, remarks),
    };
    (known.map(|known| in_order(machine, name, &known)), remarks)
}

/// The kubelet's own addresses come first, whether or not Hetzner knows them: on a VPN it cannot.
fn in_order(machine: &Machine<'_>, name: &str, known: &[Typed]) -> Vec<NodeAddress> {
    let mut first = Vec::<Typed>::new();
    let mut replaced = Vec::new();
    for ip in machine.node.provided_ips() {
        let is_public =
            matches!(machine.identity, Identity::Cloud(server) if server.has_public(ip));
        let listed = known
            .iter()
            .find(|entry| entry.1 == ip)
            .map(|entry| entry.0);
        let kind = listed.unwrap_or(if is_public { EXTERNAL_IP } else { INTERNAL_IP });
        if listed.is_some() || kind == INTERNAL_IP {
            replaced.push(kind);
        }
        if !first.contains(&(kind, ip)) {
            first.push((kind, ip));
        }
    }
    let entry = |(kind, ip): &Typed| NodeAddress {
        type_: (*kind).into(),
        address: ip.to_string(),
    };
    let mut addresses: Vec<NodeAddress> = first.iter().map(entry).collect();
    if !name.is_empty() {
        addresses.push(NodeAddress {
            type_: HOSTNAME.into(),
            address: name.into(),
        });
    }
    let rest = known.iter().filter(|(kind, _)| !replaced.contains(kind));
    addresses.extend(rest.map(entry));
    addresses
}

/// Order matters only among addresses of one type, where the first is the primary one.
pub fn differ(a: &[NodeAddress], b: &[NodeAddress]) -> bool {
    fn by_type(addresses: &[NodeAddress]) -> Vec<&NodeAddress> {
        let mut sorted: Vec<&NodeAddress> = addresses.iter().collect();
        sorted.sort_by_key(|entry| &entry.type_);
        sorted
    }
    by_type(a) != by_type(b)
}

fn of_cloud(
    settings: &Settings,
    network: &ClusterNetwork<'_>,
    node: &Seen<Node>,
    server: &Server,
    remarks: &mut Remarks,
) -> Option<Vec<Typed>> {
    let mut known = public(settings, node, server.ipv4, server.host_ipv6(), remarks)?;
    let in_network = network.id().and_then(|id| server.ip_in(id)).map(IpAddr::V4);
    let reported = node.ips_of_type(INTERNAL_IP);
    let private: Vec<IpAddr> = match network {
        ClusterNetwork::Pending => return None,
        ClusterNetwork::Missing(cause) => {
            if node.is_uninitialised() {
                remarks.warn(&node.reference, Reason::InstanceLookupFailed, cause);
            }
            return None;
        }
        ClusterNetwork::Named(named) => {
            let is_elsewhere =
                |ip: &IpAddr| !matches!(ip, IpAddr::V4(ip) if named.ip_range.contains(ip));
            reported.filter(is_elsewhere).chain(in_network).collect()
        }
        ClusterNetwork::Discovered(_) | ClusterNetwork::Undecided(_) => {
            // A working Node's address is not moved to a network that nobody named.
            let reported: Vec<IpAddr> = reported.collect();
            let is_new = node.is_uninitialised() && node.provided_ips().is_empty();
            match in_network {
                _ if !reported.is_empty() => reported,
                Some(ip) if is_new || known.is_empty() => vec![ip],
                None if known.is_empty() => server
                    .attachments
                    .iter()
                    .map(|attachment| attachment.ip.into())
                    .collect(),
                _ => Vec::new(),
            }
        }
    };
    for ip in private.into_iter().filter(|&ip| !server.has_public(ip)) {
        let gap = kubelet_certificate::gap(node, server, ip);
        if gap.as_ref().is_none_or(|gap| gap.is_published) {
            known.push((INTERNAL_IP, ip));
        }
        remarks.warnings.extend(gap.map(|gap| gap.warning));
    }
    Some(known)
}

fn of_robot(
    settings: &Settings,
    node: &Seen<Node>,
    server: &RobotServer,
    remarks: &mut Remarks,
) -> Option<Vec<Typed>> {
    let mut known = public(settings, node, server.ipv4, server.ipv6, remarks)?;
    // HCCM lists a Robot server's IPv6 address first.
    known.reverse();
    if !settings.robot_forward_internal_ips {
        return Some(known);
    }
    for ip in node.ips_of_type(INTERNAL_IP) {
        let problem = match settings.address_family {
            _ if known.iter().any(|entry| entry.1 == ip) => "is already one of its addresses",
            AddressFamily::Ipv4 if ip.is_ipv6() && node.provided_ips().is_empty() => {
                "is not IPv4; see nodes.address_family"
            }
            AddressFamily::Ipv6 if ip.is_ipv4() && node.provided_ips().is_empty() => {
                "is not IPv6; see nodes.address_family"
            }
            _ => {
                known.push((INTERNAL_IP, ip));
                continue;
            }
        };
        remarks.warn(
            &node.reference,
            Reason::MisconfiguredInternalIP,
            format!("The Node's InternalIP {ip} {problem}"),
        );
    }
    Some(known)
}

fn public(
    settings: &Settings,
    node: &Seen<Node>,
    ipv4: Option<Ipv4Addr>,
    mut ipv6: Option<Ipv6Addr>,
    remarks: &mut Remarks,
) -> Option<Vec<Typed>> {
    let family = settings.address_family;
    if let Some(stated) = node.annotations.get(EXTERNAL_IPV6) {
        let is_unicast = |ip: &Ipv6Addr| {
            !(ip.is_unspecified()
                || ip.is_loopback()
                || ip.is_multicast()
                || ip.is_unicast_link_local())
                && ip.to_ipv4_mapped().is_none()
        };
        ipv6 = text::clean(stated).parse().ok().filter(is_unicast);
        if family == AddressFamily::Ipv4 {
            let message =
                format!("{EXTERNAL_IPV6} has no effect while nodes.address_family is ipv4");
            remarks.warn(&node.reference, Reason::IgnoredExternalIPv6, message);
        } else if ipv6.is_none() {
            let message = format!(
                "{EXTERNAL_IPV6} is {}; expected a global IPv6 address",
                text::quoted(stated)
            );
            remarks.warn(&node.reference, Reason::InvalidExternalIPv6, message);
            return None;
        }
    }
    let mut ips = Vec::new();
    if family != AddressFamily::Ipv6 {
        ips.extend(ipv4.map(IpAddr::V4));
    }
    if family != AddressFamily::Ipv4 {
        ips.extend(ipv6.map(IpAddr::V6));
    }
    Some(ips.into_iter().map(|ip| (EXTERNAL_IP, ip)).collect())
}
