//! `hccmd status`: the leader, the budget, what exists, and what waits.

use std::{collections::BTreeSet, net::Ipv4Addr};

use ipnet::Ipv4Net;
use serde::Serialize;

use super::{
    Error, Survey,
    addresses::{self, EndpointRow, FloatingRow},
    history::History,
    survey::View,
    troubles::{Trouble, Troubles, UNATTACHED},
};
use crate::{
    controllers::{
        fleet::{Identity, Machine, network::ClusterNetwork},
        routes::pod_range,
        services::request::Request,
    },
    model::{
        hetzner::{LoadBalancer, LoadBalancerId, Network},
        kubernetes::ObjectRef,
    },
    text::{join, plain, table::render},
};

/// The JSON form is a public interface.
#[derive(Serialize)]
pub struct Status {
    cluster: String,
    leader: Option<String>,
    waits: Vec<String>,
    budget: Budget,
    nodes: Vec<NodeRow>,
    services: Vec<ServiceRow>,
    floating_ips: Vec<FloatingRow>,
    api_endpoint: Vec<EndpointRow>,
    /// `None` unless a network is named.
    routes: Option<Vec<RouteRow>>,
    warnings: Vec<Trouble>,
    /// Those that no Node or Service waits for.
    refusals: Vec<History>,
}

#[derive(Serialize)]
struct Budget {
    remaining: u32,
    limit: u32,
}

#[derive(Serialize)]
struct NodeRow {
    name: String,
    ready: bool,
    tainted: bool,
    server: String,
    provider_id: Option<String>,
    addresses: Vec<String>,
    reasons: BTreeSet<String>,
}

#[derive(Serialize)]
struct ServiceRow {
    name: String,
    load_balancer: Option<BalancerName>,
    addresses: Vec<String>,
    ports: Vec<PortHealth>,
    reasons: BTreeSet<String>,
}

#[derive(Serialize)]
pub(super) struct BalancerName {
    pub id: LoadBalancerId,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub location: String,
}

#[derive(Serialize)]
struct PortHealth {
    port: u16,
    healthy: usize,
    targets: usize,
}

#[derive(Clone, Serialize)]
pub(super) struct RouteRow {
    pub destination: Ipv4Net,
    pub gateway: Ipv4Addr,
    pub node: Option<String>,
    /// A cluster's name.
    pub claimed_by: Option<String>,
}

impl Status {
    pub async fn of(survey: &Survey) -> Result<Self, Error> {
        let view = survey.view()?;
        let leader = survey.leader().await?;
        let troubles = Troubles::gather(survey, leader.as_ref());
        let (remaining, limit) = survey.clients.cloud.budgets.main.level();
        let machines = view.fleet.machines.iter();
        let requests = view.requests.iter().chain(&view.floating);
        let groups = addresses::groups(survey, &view);
        let endpoint = addresses::sight_endpoint(survey, &view).await;
        Ok(Self {
            leader: leader.map(|leader| leader.identity),
            budget: Budget { remaining, limit },
            nodes: machines.map(|one| node(one, &troubles)).collect(),
            services: requests
                .map(|one| service(survey, one, &troubles))
                .collect(),
            floating_ips: groups
                .iter()
                .map(|one| FloatingRow::of(&view, one))
                .collect(),
            api_endpoint: endpoint.into_iter().map(EndpointRow::of).collect(),
            routes: match view.fleet.network {
                ClusterNetwork::Named(network) => Some(routes(survey, &view, network)),
                _ => None,
            },
            cluster: view.cluster.clone(),
            waits: troubles.waits,
            warnings: troubles.all,
            refusals: troubles.unattached,
        })
    }

    pub fn as_text(&self) -> String {
        let mut sections = vec![self.head(), self.nodes(), self.services()];
        if !self.floating_ips.is_empty() {
            sections.push(FloatingRow::table(&self.floating_ips));
        }
        sections.extend(self.routes.as_ref().map(|routes| self.routes(routes)));
        for warning in &self.warnings {
            sections.push(format!("{}: {}", warning.reference, warning.as_text()));
        }
        for refusal in &self.refusals {
            sections.push(format!("{UNATTACHED}:\n{}", refusal.as_text(2)));
        }
        sections.join("\n")
    }

    fn head(&self) -> String {
        let leader = self.leader.as_deref().unwrap_or("none holds the Lease");
        let Budget { remaining, limit } = self.budget;
        let mut text = format!(
            "Cluster  {}\nLeader   {}\n",
            plain(&self.cluster),
            plain(leader)
        );
        for wait in &self.waits {
            text += &format!("         {}\n", plain(wait));
        }
        text.extend(self.api_endpoint.iter().map(EndpointRow::line));
        text + &format!("Budget   {remaining} of {limit} requests left\n")
    }

    fn nodes(&self) -> String {
        let rows = self.nodes.iter().map(|node| {
            let mut state = vec![if node.ready { "Ready" } else { "NotReady" }];
            if node.tainted {
                state.push("tainted");
            }
            [
                node.name.clone(),
                join(state),
                node.server.clone(),
                join(&node.addresses),
                join(&node.reasons),
            ]
        });
        render(["NODE", "STATE", "SERVER", "ADDRESSES", "WARNINGS"], rows)
    }

    fn services(&self) -> String {
        let rows = self.services.iter().map(|service| {
            let balancer = service.load_balancer.iter();
            let ports = service.ports.iter();
            [
                service.name.clone(),
                join(balancer.map(|one| format!("{} ({})", one.name, one.kind))),
                join(&service.addresses),
                join(ports.map(|one| format!("{}: {}/{}", one.port, one.healthy, one.targets))),
                join(&service.reasons),
            ]
        });
        let header = [
            "SERVICE",
            "LOAD BALANCER",
            "ADDRESSES",
            "HEALTHY TARGETS",
            "WARNINGS",
        ];
        render(header, rows)
    }

    fn routes(&self, routes: &[RouteRow]) -> String {
        let rows = routes.iter().map(|route| {
            let owner = match &route.claimed_by {
                Some(owner) if *owner == self.cluster => "this cluster".into(),
                other => join(other),
            };
            [
                route.destination.to_string(),
                route.gateway.to_string(),
                join(&route.node),
                owner,
            ]
        });
        render(["ROUTE", "GATEWAY", "NODE", "CLAIMED BY"], rows)
    }
}

impl BalancerName {
    pub fn of(balancer: &LoadBalancer) -> Self {
        Self {
            id: balancer.id,
            name: balancer.name.clone(),
            kind: balancer.kind.name.clone(),
            location: balancer.location.name.clone(),
        }
    }
}

fn reasons(troubles: &Troubles, object: &ObjectRef) -> BTreeSet<String> {
    troubles.of(object).map(|one| one.reason.clone()).collect()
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

fn node(machine: &Machine<'_>, troubles: &Troubles) -> NodeRow {
    let node = machine.node;
    let ips = node
        .addresses
        .iter()
        .filter(|one| one.type_.ends_with("IP"));
    NodeRow {
        name: node.name().into(),
        ready: node.ready,
        tainted: node.is_uninitialised(),
        server: server_of(machine.identity),
        provider_id: machine.identity.provider_id().map(|id| id.to_string()),
        addresses: ips.map(|one| one.address.clone()).collect(),
        reasons: reasons(troubles, &node.reference),
    }
}

fn service(survey: &Survey, request: &Request<'_>, troubles: &Troubles) -> ServiceRow {
    let balancer = request.balancer(&survey.snapshot);
    let ingress = request.service.ingress.iter();
    let published = ingress.filter_map(|entry| entry.ip.clone().or(entry.hostname.clone()));
    ServiceRow {
        name: request.reference().key(),
        load_balancer: balancer.map(BalancerName::of),
        addresses: published.collect(),
        ports: balancer.map_or_else(Vec::new, |balancer| health(request, balancer)),
        reasons: reasons(troubles, request.reference()),
    }
}

fn health(request: &Request<'_>, balancer: &LoadBalancer) -> Vec<PortHealth> {
    let ports = request.ports.keys();
    let served = ports.filter(|port| balancer.listeners.contains_key(port));
    let of_port = |&port: &u16| {
        let states = balancer.health.values().flatten();
        let healthy = states.filter(|state| state.listen_port == port && state.passes());
        PortHealth {
            port,
            healthy: healthy.count(),
            targets: balancer.health.len(),
        }
    };
    served.map(of_port).collect()
}

pub(super) fn routes(survey: &Survey, view: &View<'_>, network: &Network) -> Vec<RouteRow> {
    let claims = survey.snapshot.ledger.routes.get(&network.id);
    let rows = network.routes.iter().map(|route| {
        let mut machines = view.fleet.machines.iter();
        let holder = machines.find(|one| pod_range(one.node) == Some(route.destination));
        let mut claims = claims.into_iter().flatten();
        let claim = claims.find(|claim| claim.route() == *route);
        RouteRow {
            destination: route.destination,
            gateway: route.gateway,
            node: holder.map(|machine| machine.node.name().into()),
            claimed_by: claim.map(|claim| claim.cluster.clone()),
        }
    });
    rows.collect()
}
