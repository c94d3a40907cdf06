//! The addresses that a Node should report.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use k8s_openapi::api::core::v1::NodeAddress;

use crate::{
    config::AddressFamily,
    controllers::fleet::{Fleet, Identity, Machine, network::ClusterNetwork},
    model::{
        Reason,
        hetzner::{RobotServer, Server},
        kubernetes::{
            node::{EXTERNAL_IP, EXTERNAL_IPV6, HOSTNAME, INTERNAL_IP, Node},
            store::Seen,
        },
    },
    plan::Planner,
    text,
};

type Typed = (&'static str, IpAddr);

/// `None` while they cannot be known.
pub fn wanted(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    machine: &Machine<'_>,
) -> Option<Vec<NodeAddress>> {
    let node = machine.node;
    let (name, known) = match machine.identity {
        Identity::Cloud(server) => (
            &server.name,
            of_cloud(planner, &fleet.network, node, server)?,
        ),
        Identity::Robot(_, Some(server)) => (&server.name, of_robot(planner, node, server)?),
        _ => return None,
    };

    // The kubelet's own addresses come first, whether or not Hetzner knows them: on a VPN it cannot.
    let is_public =
        |ip: IpAddr| matches!(machine.identity, Identity::Cloud(server) if server.has_public(ip));
    let (mut first, mut replaced) = (Vec::<Typed>::new(), Vec::new());
    for ip in node.provided_ips() {
        let listed = known
            .iter()
            .find(|entry| entry.1 == ip)
            .map(|entry| entry.0);
        let kind = listed.unwrap_or(if is_public(ip) {
            EXTERNAL_IP
        } else {
            INTERNAL_IP
        });
        replaced.extend(Some(kind).filter(|_| listed.is_some() || kind == INTERNAL_IP));
        if !first.contains(&(kind, ip)) {
            first.push((kind, ip));
        }
    }
    let entry = |(kind, ip): &Typed| NodeAddress {
        type_: (*kind).into(),
        address: ip.to_string(),
    };
    let hostname = (!name.is_empty()).then(|| NodeAddress {
        type_: HOSTNAME.into(),
        address: name.clone(),
    });
    let rest = known.iter().filter(|(kind, _)| !replaced.contains(kind));
    Some(
        first
            .iter()
            .map(entry)
            .chain(hostname)
            .chain(rest.map(entry))
            .collect(),
    )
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
    planner: &mut Planner<'_>,
    network: &ClusterNetwork<'_>,
    node: &Seen<Node>,
    server: &Server,
) -> Option<Vec<Typed>> {
    let mut known = public(planner, node, server.ipv4, server.host_ipv6())?;
    let in_network = network.id().and_then(|id| server.ip_in(id)).map(IpAddr::V4);
    let reported = node.ips_of_type(INTERNAL_IP);
    let private: Vec<IpAddr> = match network {
        ClusterNetwork::Pending => return None,
        ClusterNetwork::Missing(cause) => {
            if node.is_uninitialised() {
                planner.warn(&node.reference, Reason::InstanceLookupFailed, cause);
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
        if may_publish(planner, node, server, ip) {
            known.push((INTERNAL_IP, ip));
        }
    }
    Some(known)
}

/// The API server prefers a Node's InternalIP, and k3s signs the kubelet's certificate only for the addresses
/// that it was told of. Any other breaks `kubectl logs`, `exec` and `port-forward`.
fn may_publish(planner: &mut Planner<'_>, node: &Seen<Node>, server: &Server, ip: IpAddr) -> bool {
    let is_in_network = server
        .attachments
        .iter()
        .any(|attachment| IpAddr::V4(attachment.ip) == ip);
    if node.k3s_arguments.is_none() || !is_in_network || is_in_certificate(node, server, ip) {
        return true;
    }
    // The kubelet's own private address takes the place of this one.
    if node
        .provided_ips()
        .iter()
        .any(|&own| own != ip && !server.has_public(own))
    {
        return true;
    }
    let fix = if node.is_rke2 {
        format!("Set `node-ip: {ip}` in RKE2's configuration and restart it")
    } else {
        format!("Set `node-ip: {ip}` and `flannel-iface` in k3s's configuration and restart it")
    };
    let fix = format!("{fix}; an etcd member cannot change its address in place");
    let is_published = node
        .ips_of_type(INTERNAL_IP)
        .chain(node.provided_ips())
        .any(|own| own == ip);
    let (reason, effect) = if is_published {
        (
            Reason::InternalIPNotInCertificate,
            "so kubectl logs, exec and port-forward fail",
        )
    } else {
        (
            Reason::InternalIPWithheld,
            "so it is not published as the InternalIP",
        )
    };
    planner.warn(
        &node.reference,
        reason,
        format!("The kubelet's certificate lacks {ip}, {effect}. {fix}"),
    );
    is_published
}

fn is_in_certificate(node: &Node, server: &Server, ip: IpAddr) -> bool {
    let node_ips = node.k3s_flag(&["--node-ip", "-i"]);
    let external_ips = node.k3s_flag(&["--node-external-ip"]);
    if node_ips
        .iter()
        .chain(&external_ips)
        .any(|told| told.parse() == Ok(ip))
    {
        return true;
    }
    // Without the flag, k3s takes the address of flannel's interface or the default one, and hands it to the kubelet.
    let bypasses_k3s = node
        .k3s_flag(&["--kubelet-arg"])
        .iter()
        .any(|flag| flag.contains("node-ip="));
    let was_handed_on = node.provided_ips().contains(&ip) && !bypasses_k3s;
    let is_the_only_one = server.ipv4.is_none() && server.attachments.len() == 1;
    node_ips.is_empty() && (was_handed_on || is_the_only_one)
}

fn of_robot(
    planner: &mut Planner<'_>,
    node: &Seen<Node>,
    server: &RobotServer,
) -> Option<Vec<Typed>> {
    let settings = &planner.snapshot.settings;
    let mut known = public(planner, node, server.ipv4, server.ipv6)?;
    // HCCM lists a Robot server's IPv6 address first.
    known.reverse();
    for ip in node
        .ips_of_type(INTERNAL_IP)
        .filter(|_| settings.robot_forward_internal_ips)
    {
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
        planner.warn(
            &node.reference,
            Reason::MisconfiguredInternalIP,
            format!("The Node's InternalIP {ip} {problem}"),
        );
    }
    Some(known)
}

fn public(
    planner: &mut Planner<'_>,
    node: &Seen<Node>,
    ipv4: Option<Ipv4Addr>,
    mut ipv6: Option<Ipv6Addr>,
) -> Option<Vec<Typed>> {
    let family = planner.snapshot.settings.address_family;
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
            planner.warn(&node.reference, Reason::IgnoredExternalIPv6, message);
        } else if ipv6.is_none() {
            let message = format!(
                "{EXTERNAL_IPV6} is {}; expected a global IPv6 address",
                text::quoted(stated)
            );
            planner.warn(&node.reference, Reason::InvalidExternalIPv6, message);
            return None;
        }
    }
    let ipv4 = ipv4
        .filter(|_| family != AddressFamily::Ipv6)
        .map(IpAddr::V4);
    let ipv6 = ipv6
        .filter(|_| family != AddressFamily::Ipv4)
        .map(IpAddr::V6);
    Some(
        ipv4.into_iter()
            .chain(ipv6)
            .map(|ip| (EXTERNAL_IP, ip))
            .collect(),
    )
}
