//! Whether Hetzner's firewalls let load balancers in, and keep everyone else from the NodePorts.

use std::{collections::BTreeSet, net::IpAddr, ops::RangeInclusive};

use super::{Findings, cloud::Served, first_few};
use crate::{
    controllers::{
        fleet::{Identity, Machine},
        services::request::Request,
    },
    inspect::{
        Survey,
        survey::{View, target_of},
    },
    model::hetzner::{Firewall, Listener, LoadBalancer, PortRange, Rule, Target, Transport},
};

/// Kubernetes's default.
const NODE_PORTS: RangeInclusive<u16> = 30_000..=32_767;

pub async fn check(found: &mut Findings, survey: &Survey, view: &View<'_>, served: &[Served<'_>]) {
    let firewalls = match survey.clients.cloud.list::<Firewall>(None).await {
        Ok(firewalls) => firewalls.items,
        Err(error) => return found.skip("firewalls", error.to_string()),
    };
    for firewall in &firewalls {
        openings(found, survey, view, firewall);
    }
    let fix = if survey.snapshot.settings.firewall_enabled {
        "mend what the Service's or the Node's warning names"
    } else {
        "set firewall.enabled"
    };
    for (request, balancer) in served {
        let Some(source @ IpAddr::V4(_)) = balancer.ipv4.ip else {
            continue;
        };
        for port in ports_on_nodes(request, balancer) {
            let machines = view.fleet.machines.iter();
            let blocked = machines.filter(|machine| {
                let applied = in_the_way(&firewalls, balancer, machine);
                let ports = PortRange::one(Transport::Tcp, port);
                !applied.is_empty() && !applied.iter().any(|one| one.admits(ports, source.into()))
            });
            let nodes = first_few(blocked.map(|machine| machine.node.name()));
            if !nodes.is_empty() {
                let service = request.reference();
                let message = format!(
                    "A Hetzner firewall keeps the load balancer of {service} from port {port} of \
                     {nodes}"
                );
                let fix = format!(
                    "Allow TCP port {port} from {source}, set use-private-ip=true, or {fix}"
                );
                found.fault("firewalls", message, &fix);
            }
        }
    }
    found.pass("firewalls", "No Hetzner firewall blocks a NodePort");
}

/// What a firewall that is not this cluster's own opens on its servers.
fn openings(found: &mut Findings, survey: &Survey, view: &View<'_>, firewall: &Firewall) {
    let snapshot = &survey.snapshot;
    let servers = view.fleet.servers();
    let covered = servers.filter(|server| firewall.applies_to(server.id));
    let servers = first_few(covered.map(|server| &server.name));
    let is_on = snapshot.settings.firewall_enabled;
    let is_kept = is_on || snapshot.ledger.firewall.is_some();
    match firewall.maker() {
        _ if servers.is_empty() => {}
        Some(maker) if maker == view.cluster && is_kept => {}
        Some(maker) => {
            let message = format!(
                "The {firewall} was made for the cluster name {maker}, and is on {servers}, where nothing keeps its rules up to date"
            );
            let fix = format!(
                "Take it off with `hcloud firewall remove-from-resource {}`, and delete it unless another cluster uses it",
                firewall.id
            );
            found.warn("firewalls", message, &fix);
        }
        None if is_on => {
            for rule in firewall
                .rules
                .iter()
                .filter(|rule| opens_node_ports(survey, rule))
            {
                let message = format!(
                    "The {firewall} opens the NodePorts of {servers} to all anyway, with its rule {rule}"
                );
                let fix = format!(
                    "Remove that rule where it is managed, or with `hcloud firewall delete-rule {}`",
                    firewall.id
                );
                found.warn("firewalls", message, &fix);
            }
        }
        None => {}
    }
}

fn opens_node_ports(survey: &Survey, rule: &Rule) -> bool {
    let services = survey.snapshot.objects.services.iter();
    let in_use = services
        .flat_map(|service| &service.ports)
        .map(|port| port.node_port);
    let open = rule.ports.first..=rule.ports.last;
    rule.sources.iter().any(|range| range.prefix_len() == 0)
        && NODE_PORTS.chain(in_use).any(|port| open.contains(&port))
}

fn ports_on_nodes(request: &Request<'_>, balancer: &LoadBalancer) -> BTreeSet<u16> {
    request
        .ports
        .keys()
        .filter_map(|port| balancer.listeners.get(port))
        .flat_map(Listener::ports_on_targets)
        .collect()
}

/// Firewalls filter only the public interface, so private targets are out of their reach.
fn in_the_way<'a>(
    firewalls: &'a [Firewall],
    balancer: &LoadBalancer,
    machine: &Machine<'_>,
) -> Vec<&'a Firewall> {
    let Identity::Cloud(server) = machine.identity else {
        return Vec::new();
    };
    let Some((Target::Server { private: false, .. }, _)) = target_of(balancer, machine) else {
        return Vec::new();
    };
    firewalls
        .iter()
        .filter(|firewall| firewall.applies_to(server.id))
        .collect()
}
