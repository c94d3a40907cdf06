//! What at Hetzner is wrong, nearly full, or billed for nothing.

use std::collections::BTreeSet;

use super::{Findings, access};
use crate::{
    controllers::{fleet::network::ClusterNetwork, routes::MAX_ROUTES, services::request::Request},
    inspect::{Survey, survey::View},
    model::hetzner::{LoadBalancer, labels},
};

/// A Service and its load balancer.
pub type Served<'a> = (&'a Request<'a>, &'a LoadBalancer);

const MAX_NETWORK_SERVERS: usize = 100;

pub fn project(found: &mut Findings, survey: &Survey, view: &View<'_>) {
    let seen = view.fleet.servers().count();
    let nodes = view.fleet.machines.len();
    found.pass(
        "project",
        format!("The token sees the Cloud servers of {seen} of {nodes} Nodes"),
    );
    let routes = if survey.snapshot.settings.keeps_routes() {
        "on"
    } else {
        "off"
    };
    match &view.fleet.network {
        ClusterNetwork::Named(network) => found.pass(
            "network",
            format!(
                "Network {:?} ({}); routes are {routes}",
                network.name, network.ip_range
            ),
        ),
        ClusterNetwork::Discovered(id) => found.pass(
            "network",
            format!("The servers share network {id}; routes are off, as none is named"),
        ),
        ClusterNetwork::Missing(cause) => found.fault(
            "network",
            cause,
            "Set hetzner.network to a network of the token's project",
        ),
        ClusterNetwork::Undecided(_) | ClusterNetwork::Pending => {
            found.pass("network", "No network is in use; routes are off")
        }
    }
}

pub fn served<'a>(survey: &'a Survey, view: &'a View<'_>) -> Vec<Served<'a>> {
    view.requests
        .iter()
        .filter_map(|request| Some((request, request.balancer(&survey.snapshot)?)))
        .collect()
}

pub fn certificates(found: &mut Findings, survey: &Survey, view: &View<'_>, served: &[Served<'_>]) {
    let inventory = &survey.snapshot.inventory;
    for certificate in inventory.certificates.iter() {
        let is_served = served
            .iter()
            .any(|(_, balancer)| balancer.uses(certificate.id));
        let end = certificate
            .not_valid_after
            .as_ref()
            .and_then(|time| time.parse().ok());
        if is_served && let Some(end) = end {
            access::expiry(
                found,
                &format!("Certificate {:?}", certificate.name),
                end,
                "Upload a new one and name it in http-certificates; for a managed one, check its \
                 DNS zone",
            );
        }
        let is_ours = labels::has(&certificate.labels, labels::CLUSTER, &view.cluster);
        let is_used = certificate.may_be_used(&inventory.load_balancers);
        let is_wanted = view
            .requests
            .iter()
            .any(|request| labels::has(&certificate.labels, labels::SERVICE_UID, request.uid()));
        if is_ours && !is_used && !is_wanted {
            found.warn(
                "unused",
                format!("No Service uses certificate {:?}", certificate.name),
                "hccmd deletes it after load_balancers.certificate_grace, or with its kept load \
                 balancer",
            );
        }
    }
    found.pass("certificates", "None expires within three weeks");
}

pub fn unused(found: &mut Findings, survey: &Survey, view: &View<'_>, served: &[Served<'_>]) {
    for balancer in survey.snapshot.inventory.load_balancers.iter() {
        let is_ours = labels::has(&balancer.labels, labels::CLUSTER, &view.cluster);
        let is_used = served.iter().any(|(_, used)| used.id == balancer.id);
        if !is_ours || is_used {
            continue;
        }
        let mut message = format!(
            "Load balancer {:?} is billed and no Service uses it",
            balancer.name
        );
        if let Some(service) = labels::kept_for(&balancer.labels) {
            message += &format!("; it is kept for {service}");
        }
        let fix = format!(
            "Recreate its Service, or give up its addresses with `hcloud load-balancer delete {}`",
            balancer.id
        );
        found.warn("unused", message, &fix);
    }
    found.pass("unused", "Everything that this cluster made is in use");
}

pub fn limits(found: &mut Findings, survey: &Survey, view: &View<'_>, served: &[Served<'_>]) {
    let mut check = |used: usize, limit: usize, what: String, fix: &str| {
        if used * 5 >= limit * 4 {
            found.warn("limits", format!("{used} of {limit} {what} are used"), fix);
        }
    };
    let (remaining, limit) = survey.clients.cloud.budgets.main.level();
    let fix = "Slow down the project's other clients, such as Terraform or the autoscaler, or \
               raise load_balancers.drift_period and nodes.refresh_period";
    check(
        limit.saturating_sub(remaining) as usize,
        limit as usize,
        "requests of the project's budget".into(),
        fix,
    );
    if let ClusterNetwork::Named(network) = view.fleet.network {
        check(
            network.routes.len(),
            MAX_ROUTES,
            format!("routes of network {:?}", network.name),
            "Remove unused ones with `hcloud network remove-route`, or use an overlay CNI and set \
             routes.enabled = false",
        );
        check(
            network.servers.len(),
            MAX_NETWORK_SERVERS,
            format!("server places of network {:?}", network.name),
            "Use fewer, larger servers: `hcloud server change-type`",
        );
    }
    let mut seen = BTreeSet::new();
    for (_, balancer) in served {
        let is_new = seen.insert(balancer.id);
        if !is_new {
            continue;
        }
        let fix = "Set the annotation type to a larger one, or set load_balancers.max_type";
        check(
            balancer.targets.len() + balancer.other_targets,
            balancer.kind.max_targets,
            format!("targets of {:?}", balancer.name),
            fix,
        );
        check(
            balancer.listeners.len(),
            balancer.kind.max_services,
            format!("listeners of {:?}", balancer.name),
            fix,
        );
    }
    found.pass("limits", "No limit is near");
}
