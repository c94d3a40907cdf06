//! `hccmd status`: the leader, the budget, and what exists.

use std::collections::BTreeSet;

use super::{Error, Survey, survey::View};
use crate::{
    controllers::{
        fleet::{Identity, network::ClusterNetwork},
        routes::pod_range,
        services::request::Request,
    },
    model::{
        hetzner::{LoadBalancer, Network},
        kubernetes::ObjectRef,
    },
    text::{join, table::render},
};

pub async fn status(survey: &Survey) -> Result<String, Error> {
    let view = survey.view()?;
    let leader = survey
        .leader()
        .await?
        .unwrap_or_else(|| "none holds the Lease".into());
    let (remaining, limit) = survey.clients.cloud.budgets.main.level();
    let head = format!(
        "Cluster  {}\nLeader   {leader}\nBudget   {remaining} of {limit} requests left\n",
        view.cluster
    );
    let mut sections = vec![head, nodes(survey, &view), load_balancers(survey, &view)];
    if let ClusterNetwork::Named(network) = view.fleet.network {
        sections.push(routes(survey, &view, network));
    }
    Ok(sections.join("\n"))
}

fn reasons(survey: &Survey, object: &ObjectRef) -> String {
    let names = survey.warnings(object).map(|notice| notice.reason.name());
    join(BTreeSet::from_iter(names))
}

pub fn server_of(identity: Identity<'_>) -> String {
    match identity {
        Identity::Cloud(server) => {
            format!(
                "{} ({}{})",
                server.name,
                server.id,
                if server.off { ", off" } else { "" }
            )
        }
        Identity::Robot(number, server) => {
            format!(
                "{} (Robot {number})",
                server.map_or("unread", |server| &server.name)
            )
        }
        Identity::Gone(id) => format!("gone ({id})"),
        Identity::Foreign => "not at Hetzner".into(),
        Identity::Pending(_) | Identity::Unmatched => "not found".into(),
    }
}

fn nodes(survey: &Survey, view: &View<'_>) -> String {
    let rows = view.fleet.machines.iter().map(|machine| {
        let node = machine.node;
        let mut state = vec![if node.ready { "Ready" } else { "NotReady" }];
        if node.is_uninitialised() {
            state.push("tainted");
        }
        let ips = node
            .addresses
            .iter()
            .filter(|address| address.type_.ends_with("IP"))
            .map(|address| &address.address);
        [
            node.name().into(),
            join(state),
            server_of(machine.identity),
            join(ips),
            reasons(survey, &node.reference),
        ]
    });
    render(["NODE", "STATE", "SERVER", "ADDRESSES", "WARNINGS"], rows)
}

fn load_balancers(survey: &Survey, view: &View<'_>) -> String {
    let rows = view.requests.iter().map(|request| {
        let balancer = request.balancer(&survey.snapshot);
        let published = request
            .service
            .ingress
            .iter()
            .filter_map(|entry| entry.ip.as_ref().or(entry.hostname.as_ref()));
        let health = balancer.map(|balancer| healthy_targets(request, balancer));
        let name = balancer.map(|balancer| format!("{} ({})", balancer.name, balancer.kind.name));
        [
            request.reference().key(),
            name.unwrap_or_default(),
            join(published),
            health.unwrap_or_default(),
            reasons(survey, request.reference()),
        ]
    });
    render(
        [
            "SERVICE",
            "LOAD BALANCER",
            "ADDRESSES",
            "HEALTHY TARGETS",
            "WARNINGS",
        ],
        rows,
    )
}

fn healthy_targets(request: &Request<'_>, balancer: &LoadBalancer) -> String {
    let ports = request.ports.keys();
    let served = ports.filter(|port| balancer.listeners.contains_key(port));
    join(served.map(|&port| {
        let states = balancer.health.values().flatten();
        let healthy = states.filter(|state| state.listen_port == port && state.passes());
        format!("{port}: {}/{}", healthy.count(), balancer.health.len())
    }))
}

fn routes(survey: &Survey, view: &View<'_>, network: &Network) -> String {
    let claims = survey.snapshot.ledger.routes.get(&network.id);
    let rows = network.routes.iter().map(|route| {
        let node = view
            .fleet
            .machines
            .iter()
            .find(|machine| pod_range(machine.node) == Some(route.destination));
        let claim = claims
            .into_iter()
            .flatten()
            .find(|claim| claim.route() == *route);
        let owner = claim.map_or("", |claim| {
            if claim.cluster == view.cluster {
                "this cluster"
            } else {
                &claim.cluster
            }
        });
        [
            route.destination.to_string(),
            route.gateway.to_string(),
            node.map(|machine| machine.node.name().into())
                .unwrap_or_default(),
            owner.into(),
        ]
    });
    render(["ROUTE", "GATEWAY", "NODE", "CLAIMED BY"], rows)
}
