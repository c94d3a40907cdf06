//! What at Hetzner is wrong, nearly full, or billed for nothing.

use std::{collections::BTreeSet, net::IpAddr};

use super::{Findings, Level, access};
use crate::{
    controllers::{
        fleet::{Identity, network::ClusterNetwork},
        routes::MAX_ROUTES,
        services::request::Request,
    },
    inspect::{
        Survey,
        survey::{View, target_of},
    },
    model::hetzner::{Firewall, LoadBalancer, Target, labels},
    text::join,
};

const MAX_NETWORK_SERVERS: usize = 100;

pub fn project(found: &mut Findings, survey: &Survey, view: &View<'_>) {
    let (seen, nodes) = (view.fleet.servers().count(), view.fleet.machines.len());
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
        ClusterNetwork::Missing(cause) => {
            found.fault("network", cause, "Name a network of the token's project")
        }
        ClusterNetwork::Undecided(_) | ClusterNetwork::Pending => {
            found.pass("network", "No network is in use; routes are off")
        }
    }
}

pub async fn resources(found: &mut Findings, survey: &Survey, view: &View<'_>) {
    let served: Vec<(&Request<'_>, &LoadBalancer)> = view
        .requests
        .iter()
        .filter_map(|request| Some((request, request.balancer(&survey.snapshot)?)))
        .collect();
    limits(found, survey, view, &served);
    served
        .iter()
        .for_each(|(request, balancer)| health(found, view, request, balancer));
    found.pass("targets", "No target is unhealthy where it should not be");
    match survey.clients.cloud.list::<Firewall>().await {
        Ok(firewalls) => served.iter().for_each(|(request, balancer)| {
            blocked_ports(found, view, &firewalls, request, balancer)
        }),
        Err(error) => found.skip("firewalls", error.to_string()),
    }
    found.pass("firewalls", "No Hetzner firewall blocks a NodePort");

    let inventory = &survey.snapshot.inventory;
    for certificate in inventory.certificates.iter() {
        let is_used = inventory
            .load_balancers
            .iter()
            .any(|balancer| balancer.uses(certificate.id));
        if let Some(end) = certificate
            .not_valid_after
            .as_ref()
            .and_then(|time| time.parse().ok())
            && served
                .iter()
                .any(|(_, balancer)| balancer.uses(certificate.id))
        {
            access::expiry(
                found,
                &format!("Certificate {:?}", certificate.name),
                end,
                "Upload a new one and name it in http-certificates; for a managed one, check its DNS zone",
            );
        }
        let is_wanted = view
            .requests
            .iter()
            .any(|request| labels::has(&certificate.labels, labels::SERVICE_UID, request.uid()));
        if labels::has(&certificate.labels, labels::CLUSTER, &view.cluster)
            && !is_used
            && !is_wanted
        {
            found.warn(
                "unused",
                format!("No Service uses certificate {:?}", certificate.name),
                "hccmd deletes it after load_balancers.certificate_grace, or with its kept load balancer",
            );
        }
    }
    found.pass("certificates", "None expires within three weeks");
    let is_ours =
        |balancer: &LoadBalancer| labels::has(&balancer.labels, labels::CLUSTER, &view.cluster);
    for balancer in inventory.load_balancers.iter().filter(|balancer| {
        is_ours(balancer) && served.iter().all(|(_, used)| used.id != balancer.id)
    }) {
        let kept = labels::kept_for(&balancer.labels)
            .map(|service| format!("; it is kept for {service}"))
            .unwrap_or_default();
        let fix = format!(
            "Recreate its Service, or give up its addresses with `hcloud load-balancer delete {}`",
            balancer.id
        );
        found.warn(
            "unused",
            format!(
                "Load balancer {:?} is billed and no Service uses it{kept}",
                balancer.name
            ),
            &fix,
        );
    }
    found.pass("unused", "Everything that this cluster made is in use");
}

fn limits(
    found: &mut Findings,
    survey: &Survey,
    view: &View<'_>,
    served: &[(&Request<'_>, &LoadBalancer)],
) {
    let mut check = |used: usize, limit: usize, what: String, fix: &str| {
        if used * 5 >= limit * 4 {
            found.warn("limits", format!("{used} of {limit} {what} are used"), fix);
        }
    };
    let (remaining, limit) = survey.clients.cloud.budget.level();
    let fix = "Find the client that spends them; hcloud_api_requests_total shows hccmd's share";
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
            "Remove unused routes, or use an overlay CNI",
        );
        check(
            network.servers.len(),
            MAX_NETWORK_SERVERS,
            format!("server places of network {:?}", network.name),
            "Use fewer, larger servers",
        );
    }
    let mut seen = BTreeSet::new();
    for (_, balancer) in served
        .iter()
        .filter(|(_, balancer)| seen.insert(balancer.id))
    {
        let fix = "Set a larger type, or load_balancers.max_type";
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

fn health(found: &mut Findings, view: &View<'_>, request: &Request<'_>, balancer: &LoadBalancer) {
    for &port in request.ports.keys() {
        let of_nodes = view
            .fleet
            .machines
            .iter()
            .filter_map(|machine| Some((machine.node.name(), target_of(balancer, machine)?.1)));
        let states: Vec<_> = of_nodes
            .filter_map(|(node, states)| {
                Some((node, states.iter().find(|state| state.listen_port == port)?))
            })
            .collect();
        let failing = join(
            states
                .iter()
                .filter(|(_, state)| state.fails())
                .take(10)
                .map(|(node, state)| format!("{node} ({state})")),
        );
        let level = if states.iter().any(|(_, state)| state.passes()) {
            Level::Warning
        } else {
            Level::Fault
        };
        // With policy Local, a Node without a pod is meant to fail.
        if !failing.is_empty() && (level == Level::Fault || !request.service.local_traffic) {
            let fix =
                "Check that the Service has ready pods, and that each Node answers on its NodePort";
            found.add(
                "targets",
                level,
                format!("{} has unhealthy targets: {failing}", request.reference()),
                fix,
            );
        }
    }
}

/// Firewalls filter only the public interface, so private targets are out of their reach.
fn blocked_ports(
    found: &mut Findings,
    view: &View<'_>,
    firewalls: &[Firewall],
    request: &Request<'_>,
    balancer: &LoadBalancer,
) {
    let Some(source @ IpAddr::V4(_)) = balancer.ipv4.ip else {
        return;
    };
    let listeners = request
        .ports
        .keys()
        .filter_map(|port| balancer.listeners.get(port));
    for port in listeners
        .flat_map(|listener| [listener.destination_port, listener.health_check.port])
        .collect::<BTreeSet<u16>>()
    {
        let blocked = view.fleet.machines.iter().filter(|machine| {
            let (Identity::Cloud(server), Some((Target::Server { private: false, .. }, _))) =
                (machine.identity, target_of(balancer, machine))
            else {
                return false;
            };
            let mut applied = firewalls
                .iter()
                .filter(|firewall| firewall.applies_to(server.id))
                .peekable();
            applied.peek().is_some() && !applied.any(|firewall| firewall.admits(source, port))
        });
        let nodes = join(blocked.take(10).map(|machine| machine.node.name()));
        if !nodes.is_empty() {
            let fix = format!("Allow TCP port {port} from {source}, or set use-private-ip=true");
            found.fault(
                "firewalls",
                format!(
                    "A Hetzner firewall keeps the load balancer of {} from port {port} of {nodes}",
                    request.reference()
                ),
                &fix,
            );
        }
    }
}
