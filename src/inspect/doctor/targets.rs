//! Whether load balancers reach their Nodes.

use super::{Findings, Level, cloud::Served, first_few};
use crate::{
    controllers::services::request::Request,
    inspect::survey::{View, target_of},
    model::hetzner::{Health, LoadBalancer},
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
