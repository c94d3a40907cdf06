//! `hccmd status`: the leader, the budget, and what exists.

use super::{Survey, survey::View};
use crate::{
    controllers::{
        fleet::{Identity, network::ClusterNetwork},
        routes::pod_range,
    },
    model::{
        hetzner::{Health, LoadBalancer},
        kubernetes::ObjectRef,
    },
    text::{join, table::render},
};

pub async fn status(survey: &Survey) -> Result<String, String> {
    let view = survey.view()?;
    let leader = survey
        .leader()
        .await?
        .unwrap_or_else(|| "none holds the Lease".into());
    let (remaining, limit) = survey.clients.cloud.budget.level();
    let head = format!(
        "Cluster  {}\nLeader   {leader}\nBudget   {remaining} of {limit} requests left\n",
        view.cluster
    );
    Ok([
        Some(head),
        Some(nodes(survey, &view)),
        Some(load_balancers(survey, &view)),
        routes(survey, &view),
    ]
    .into_iter()
    .flatten()
    .collect::<Vec<String>>()
    .join("\n"))
}

fn reasons(survey: &Survey, object: &ObjectRef) -> String {
    join(
        survey
            .warnings(object)
            .map(|notice| notice.reason.name())
            .collect::<std::collections::BTreeSet<&str>>(),
    )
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
        let state = [
            Some(if node.ready { "Ready" } else { "NotReady" }),
            node.is_uninitialised().then_some("tainted"),
        ];
        let ips = node
            .addresses
            .iter()
            .filter(|address| address.type_.ends_with("IP"))
            .map(|address| &address.address);
        [
            node.name().into(),
            join(state.into_iter().flatten()),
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
        let health = |balancer: &LoadBalancer| {
            let healthy = |port: u16| {
                balancer
                    .health
                    .values()
                    .flatten()
                    .filter(|state: &&Health| state.listen_port == port && state.passes())
                    .count()
            };
            let own = request
                .ports
                .keys()
                .filter(|port| balancer.listeners.contains_key(port));
            join(own.map(|&port| format!("{port}: {}/{}", healthy(port), balancer.health.len())))
        };
        let published = request
            .service
            .ingress
            .iter()
            .filter_map(|entry| entry.ip.as_ref().or(entry.hostname.as_ref()));
        let name = balancer.map(|balancer| format!("{} ({})", balancer.name, balancer.kind.name));
        [
            request.reference().key(),
            name.unwrap_or_default(),
            join(published),
            balancer.map(health).unwrap_or_default(),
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

fn routes(survey: &Survey, view: &View<'_>) -> Option<String> {
    let ClusterNetwork::Named(network) = view.fleet.network else {
        return None;
    };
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
    Some(render(["ROUTE", "GATEWAY", "NODE", "CLAIMED BY"], rows))
}
