//! What Services with Floating IPs need opened. A rule cannot name the destination, so each also
//! opens its port on the servers' own addresses.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

use super::need::Need;
use crate::{
    model::{
        Family, Reason,
        hetzner::{PortRange, Transport},
        kubernetes::{
            Uid,
            service::{Service, ServicePort},
            store::Seen,
        },
    },
    plan::{Planner, Snapshot},
};

/// The families of the addresses that each Service is about to publish.
pub type Arrivals = BTreeMap<Uid, Vec<Family>>;

const API_SERVER: &str = "the API server";
const KUBELET: &str = "the kubelet";
const HOST_PORTS: [(Transport, u16, &str); 12] = [
    (Transport::Tcp, 22, "SSH"),
    (Transport::Tcp, 2379, "etcd"),
    (Transport::Tcp, 2380, "etcd"),
    (Transport::Tcp, 2381, "etcd"),
    (Transport::Tcp, 6443, API_SERVER),
    (Transport::Tcp, 9345, "RKE2's supervisor"),
    (Transport::Tcp, 10_250, KUBELET),
    (Transport::Tcp, 10_255, KUBELET),
    (Transport::Tcp, 50_000, "Talos's API"),
    (Transport::Tcp, 50_001, "Talos's API"),
    (Transport::Udp, 4789, "the pod network's VXLAN"),
    (Transport::Udp, 8472, "the pod network's VXLAN"),
];

/// The ports that must not be opened, and what listens there.
struct Guarded<'a> {
    of_hosts: BTreeMap<PortRange, &'static str>,
    node_ports: BTreeMap<PortRange, &'a Seen<Service>>,
}

impl<'a> Guarded<'a> {
    fn new(snapshot: &'a Snapshot) -> Self {
        let tcp = |port: u16| PortRange::one(Transport::Tcp, port);
        let known =
            HOST_PORTS.map(|(transport, port, what)| (PortRange::one(transport, port), what));
        let mut of_hosts = BTreeMap::from(known);
        let api_port = snapshot.settings.endpoint_port.0.try_into().ok();
        of_hosts.extend(api_port.map(|port| (tcp(port), API_SERVER)));
        for node in snapshot.objects.nodes.iter() {
            of_hosts.insert(tcp(node.kubelet_port), KUBELET);
            let stated = node.k3s_flag(&["--https-listen-port"]).into_iter();
            of_hosts.extend(stated.filter_map(|port| Some((tcp(port.parse().ok()?), API_SERVER))));
        }
        let mut node_ports = BTreeMap::new();
        for service in snapshot.objects.services.iter() {
            for port in service.ports.iter().filter(|port| port.node_port != 0) {
                let transport = Transport::named(&port.protocol);
                node_ports
                    .extend(transport.map(|one| (PortRange::one(one, port.node_port), service)));
            }
        }
        Self {
            of_hosts,
            node_ports,
        }
    }

    /// Why not, if it may not be opened.
    fn admit(&self, service: &Seen<Service>, port: &ServicePort) -> Result<PortRange, String> {
        let Some(transport) = Transport::named(&port.protocol) else {
            return Err(format!(
                "Hetzner's firewalls let no {} through",
                port.protocol
            ));
        };
        let ports = PortRange::one(transport, port.port);
        let exposed = match (self.of_hosts.get(&ports), self.node_ports.get(&ports)) {
            (Some(what), _) => (*what).to_owned(),
            (_, Some(other)) if other.uid() != service.uid() => {
                format!("a NodePort of {}", other.reference)
            }
            _ => return Ok(ports),
        };
        Err(format!(
            "a rule would open it on every server's own address too, and expose {exposed}"
        ))
    }

    fn need(&self, service: &Seen<Service>, families: &[Family]) -> Need {
        let admitted = service
            .ports
            .iter()
            .filter_map(|port| self.admit(service, port).ok());
        Need {
            services: vec![service.reference.clone()],
            description: format!("hccmd: Service {}", service.reference.key()),
            ports: runs(admitted.collect()),
            sources: sources(service, families),
        }
    }
}

pub fn need_of_address(snapshot: &Snapshot, service: &Seen<Service>, family: Family) -> Need {
    Guarded::new(snapshot).need(service, &[family])
}

/// Oldest first.
pub fn needs(planner: &mut Planner<'_>, arrivals: &Arrivals) -> Vec<Need> {
    let snapshot = planner.snapshot;
    let all = snapshot.objects.services.iter();
    let mut services: Vec<&Seen<Service>> = all.filter(|one| one.floating.is_some()).collect();
    services.sort_by_key(|service| service.created);
    let guarded = Guarded::new(snapshot);
    let mut needs = Vec::new();
    for service in services {
        let mut families: Vec<Family> = service.published_ips().map(Family::of).collect();
        families.extend(arrivals.get(service.uid()).into_iter().flatten());
        needs.push(guarded.need(service, &families));
        for port in &service.ports {
            if let Err(cause) = guarded.admit(service, port) {
                let message = format!(
                    "Port {}/{} is not opened: {cause}",
                    port.port, port.protocol
                );
                planner.warn(&service.reference, Reason::FirewallPortShut, message);
            }
        }
    }
    needs
}

fn sources(service: &Service, families: &[Family]) -> BTreeSet<IpNet> {
    let ranges = service.floating.iter().flat_map(|spec| &spec.source_ranges);
    // Kubernetes allows host bits, and Hetzner does not.
    let mut sources: BTreeSet<IpNet> = ranges.map(IpNet::trunc).collect();
    if sources.is_empty() && !service.restricts_sources {
        sources = [Ipv4Net::default().into(), Ipv6Net::default().into()].into();
    }
    sources.retain(|range| families.contains(&Family::of(range.addr())));
    sources
}

/// Joins ports that follow each other.
fn runs(ports: BTreeSet<PortRange>) -> Vec<PortRange> {
    let mut runs = Vec::<PortRange>::new();
    for next in ports {
        match runs.last_mut() {
            Some(run) if run.transport == next.transport && next.first - run.last == 1 => {
                run.last = next.last;
            }
            _ => runs.push(next),
        }
    }
    runs
}
