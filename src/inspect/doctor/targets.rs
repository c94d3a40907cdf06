//! Whether load balancers reach their Nodes.

use std::{collections::BTreeSet, net::IpAddr};

use super::{Findings, Level, cloud::Served, first_few};
use crate::{
    controllers::{
        fleet::{Identity, Machine},
        services::request::Request,
    },
    inspect::{
        Survey,
        survey::{View, target_of},
    },
    model::hetzner::{Firewall, Health, LoadBalancer, Target},
};

pub fn health(found: &mut Findings, view: &View<'_>, served: &[Served<'_>]) {
    for (request, balancer) in served {
        for &port in request.ports.keys() {
            health_of_port(found, request, &states_of_nodes(view, balancer, port));
        }
    }
    found.pass("targets", "No target is unhealthy where it should not be");
}

fn states_of_nodes<'a>(
    view: &View<'a>,
    balancer: &'a LoadBalancer,
    port: u16,
) -> Vec<(&'a str, &'a Health)> {
    let mut of_nodes = Vec::new();
    for machine in &view.fleet.machines {
        if let Some((_, states)) = target_of(balancer, machine)
            && let Some(state) = states.iter().find(|state| state.listen_port == port)
        {
            of_nodes.push((machine.node.name(), state));
        }
    }
    of_nodes
}

fn health_of_port(found: &mut Findings, request: &Request<'_>, states: &[(&str, &Health)]) {
    let failing = states.iter().filter(|(_, state)| state.fails());
    let failing = first_few(failing.map(|(node, state)| format!("{node} ({state})")));
    let any_passes = states.iter().any(|(_, state)| state.passes());
    // With policy Local, a Node without a pod is meant to fail.
    let is_meant = any_passes && request.service.local_traffic;
    if failing.is_empty() || is_meant {
        return;
    }
    let level = if any_passes {
        Level::Warning
    } else {
        Level::Fault
    };
    let message = format!("{} has unhealthy targets: {failing}", request.reference());
    let fix = "Give the Service a ready pod that listens on its targetPort, and open its NodePort \
               in each Node's firewall; or correct its health-check annotations";
    found.add("targets", level, message, fix);
}

pub async fn firewalls(
    found: &mut Findings,
    survey: &Survey,
    view: &View<'_>,
    served: &[Served<'_>],
) {
    let firewalls = match survey.clients.cloud.list::<Firewall>(None).await {
        Ok(firewalls) => firewalls.items,
        Err(error) => return found.skip("firewalls", error.to_string()),
    };
    for (request, balancer) in served {
        let Some(source @ IpAddr::V4(_)) = balancer.ipv4.ip else {
            continue;
        };
        for port in ports_on_nodes(request, balancer) {
            let machines = view.fleet.machines.iter();
            let blocked = machines.filter(|machine| {
                let applied = in_the_way(&firewalls, balancer, machine);
                !applied.is_empty() && !applied.iter().any(|firewall| firewall.admits(source, port))
            });
            let nodes = first_few(blocked.map(|machine| machine.node.name()));
            if !nodes.is_empty() {
                let service = request.reference();
                let message = format!(
                    "A Hetzner firewall keeps the load balancer of {service} from port {port} of \
                     {nodes}"
                );
                let fix =
                    format!("Allow TCP port {port} from {source}, or set use-private-ip=true");
                found.fault("firewalls", message, &fix);
            }
        }
    }
    found.pass("firewalls", "No Hetzner firewall blocks a NodePort");
}

fn ports_on_nodes(request: &Request<'_>, balancer: &LoadBalancer) -> BTreeSet<u16> {
    request
        .ports
        .keys()
        .filter_map(|port| balancer.listeners.get(port))
        .flat_map(|listener| [listener.destination_port, listener.health_check.port])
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
