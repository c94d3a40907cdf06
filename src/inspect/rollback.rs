//! `hccmd plan --rollback`: what HCCM 1.35 would strip or delete if it came back with the same settings.
//!
//! HCCM has no idea of what is its own, so it takes whole whatever it finds.

use ipnet::IpNet;

use super::{Error, Survey, preview::Change, survey::View};
use crate::{
    controllers::{
        fleet::{Identity, Machine, network::ClusterNetwork},
        routes::pod_range,
        services::{eligibility::exclusion, request::Request},
    },
    model::{
        ProviderId,
        hetzner::{LoadBalancer, Route, Target, labels},
        ledger::Origin,
    },
    plan::Snapshot,
};

struct Losses<'a> {
    snapshot: &'a Snapshot,
    view: &'a View<'a>,
    changes: Vec<Change>,
}

pub fn losses(survey: &Survey) -> Result<Vec<Change>, Error> {
    let view = survey.view()?;
    let settings = &survey.snapshot.settings;
    let mut losses = Losses {
        snapshot: &survey.snapshot,
        view: &view,
        changes: Vec::new(),
    };
    if settings.robot_enabled && settings.keeps_routes() {
        losses.in_kubernetes(
            "HCCM",
            "refuse to start, because it cannot have both Robot and routes",
        );
    }
    if settings.monitors_nodes() {
        for machine in &view.fleet.machines {
            losses.of_node(machine);
        }
    }
    if settings.keeps_routes() {
        losses.of_routes();
    }
    if settings.serves_load_balancers() {
        for request in &view.requests {
            if !request.is_leaving() {
                losses.of_service(request);
            }
        }
    }
    Ok(losses.changes)
}

impl<'a> Losses<'a> {
    fn at_hetzner(&mut self, object: impl ToString, change: impl Into<String>) {
        self.changes.push(Change {
            object: object.to_string(),
            system: "hetzner",
            change: change.into(),
        });
    }

    fn in_kubernetes(&mut self, object: impl ToString, change: impl Into<String>) {
        self.changes.push(Change {
            object: object.to_string(),
            system: "kubernetes",
            change: change.into(),
        });
    }

    fn of_node(&mut self, machine: &Machine<'_>) {
        let node = machine.node;
        let is_named_alike = match machine.identity {
            Identity::Cloud(server) => server.name == node.name(),
            Identity::Robot(_, server) => server.is_none_or(|server| server.name == node.name()),
            _ => false,
        };
        let is_found = match node.provider_id.as_deref().map(ProviderId::parse) {
            None => is_named_alike,
            Some(Some(ProviderId::Robot(_))) => is_named_alike,
            Some(Some(ProviderId::Cloud(id))) => self.snapshot.inventory.servers.get(id).is_some(),
            // Another provider's ID is an error to it, and no proof.
            Some(None) => true,
        };
        if !is_found {
            let when = if node.ready {
                "as soon as it is not Ready"
            } else {
                "at once"
            };
            self.in_kubernetes(
                &node.reference,
                format!("delete the Node {when}, because it finds no server for it"),
            );
        }
    }

    fn of_routes(&mut self) {
        let ClusterNetwork::Named(network) = self.view.fleet.network else {
            return;
        };
        let snapshot = self.snapshot;
        let is_inside = |route: &Route| {
            let ends = [route.destination.network(), route.destination.broadcast()];
            let contains = |range: &IpNet| {
                ends.iter()
                    .any(|&end| range.contains(&std::net::IpAddr::V4(end)))
            };
            snapshot.settings.cluster_cidr.iter().any(contains)
        };
        // It goes from the gateway to its server, and from the server's name to a Node.
        let is_a_nodes = |route: &Route| {
            let server = snapshot
                .inventory
                .servers
                .iter()
                .find(|server| server.ip_in(network.id) == Some(route.gateway));
            let node = server.and_then(|server| snapshot.objects.nodes.get(&server.name));
            node.is_some_and(|node| pod_range(node) == Some(route.destination))
        };
        for route in network
            .routes
            .iter()
            .filter(|route| is_inside(route) && !is_a_nodes(route))
        {
            self.at_hetzner(
                format!("network/{}", network.name),
                format!("delete route {route}"),
            );
        }
    }

    fn of_service(&mut self, request: &Request<'_>) {
        let service = request.reference();
        if request.service.has_class {
            return self.in_kubernetes(
                service,
                "leave it unserved, and never let it be deleted: it ignores the class \
                 hccmd/hetzner",
            );
        }
        if request.annotations.zero_downtime {
            self.in_kubernetes(
                service,
                "remove zero-downtime mode: the listeners leave the helpers, and readiness gates \
                 never open",
            );
        }
        for key in request
            .service
            .annotations
            .keys()
            .filter(|key| key.starts_with("hccmd/port."))
        {
            self.at_hetzner(service, format!("remove what {key} sets"));
        }
        let current = request.balancer(self.snapshot);
        let found = self.found_by_hccm(request);
        if let Some(current) = current
            && found.is_none_or(|found| found.id != current.id)
        {
            let change = format!(
                "remove its addresses: it does not find {:?} by label or name, and takes another",
                current.name
            );
            self.at_hetzner(service, change);
        }
        if let Some(balancer) = found {
            self.of_listeners(request, balancer);
            self.of_targets(request, balancer);
            self.of_load_balancer(request, balancer);
        }
    }

    fn found_by_hccm(&self, request: &Request<'_>) -> Option<&'a LoadBalancer> {
        let all = || self.snapshot.inventory.load_balancers.iter();
        let name = request
            .asked_name()
            .map_or_else(|| request.default_name(), str::to_owned);
        let labelled =
            all().find(|one| labels::has(&one.labels, labels::SERVICE_UID, request.uid()));
        let found = labelled.or_else(|| all().find(|one| one.name == name))?;
        Some(found)
    }

    fn of_listeners(&mut self, request: &Request<'_>, balancer: &LoadBalancer) {
        let node_ports = request.node_ports(self.snapshot);
        for (port, listener) in &balancer.listeners {
            let name = &balancer.name;
            if !request.ports.contains_key(port) {
                self.at_hetzner(
                    request.reference(),
                    format!("remove listener {port} of {name:?}"),
                );
            } else if !node_ports.contains(&listener.destination_port) {
                self.at_hetzner(
                    request.reference(),
                    format!(
                        "remove listener {port} of {name:?} from its owner, and point it at this \
                         Service"
                    ),
                );
            }
        }
    }

    fn of_targets(&mut self, request: &Request<'_>, balancer: &LoadBalancer) {
        let wants_private = request.annotations.use_private_ip == Some(true);
        for &target in &balancer.targets {
            let machine = self
                .view
                .fleet
                .machines
                .iter()
                .find(|machine| machine.is_behind(target));
            let node = machine
                .map(|machine| machine.node)
                .filter(|node| exclusion(node, &request.annotations).is_none());
            let stated = node.and_then(|node| ProviderId::parse(node.provider_id.as_ref()?));
            let reason = match (target, stated) {
                _ if node.is_none() => "is no Node of this Service's",
                (Target::Server { id, .. }, stated) if stated != Some(ProviderId::Cloud(id)) => {
                    "its Node's provider ID does not name"
                }
                (Target::Server { private, .. }, _) if private != wants_private => {
                    "is not reached as use-private-ip says"
                }
                (Target::Ip(_), None) => "its Node's provider ID does not name",
                (Target::Ip(_), _) if !self.snapshot.settings.robot_enabled => {
                    "needs ROBOT_ENABLED"
                }
                _ => continue,
            };
            self.at_hetzner(
                request.reference(),
                format!(
                    "remove target {target} of {:?}, which {reason}",
                    balancer.name
                ),
            );
        }
    }

    fn of_load_balancer(&mut self, request: &Request<'_>, balancer: &LoadBalancer) {
        let name = &balancer.name;
        let named_network = match self.view.fleet.network {
            ClusterNetwork::Named(network) => Some(network.id),
            _ => None,
        };
        if let Some(network) = balancer.network()
            && Some(network) != named_network
        {
            self.at_hetzner(
                request.reference(),
                format!(
                    "remove {name:?} from network {network}, which HCLOUD_NETWORK does not name"
                ),
            );
        }
        let record = self.snapshot.ledger.load_balancers.get(&balancer.id);
        let is_shared =
            record.is_some_and(|record| record.members.keys().any(|uid| uid != request.uid()));
        let is_kept = record.is_some_and(|record| record.kept_for.is_some());
        let reason = match record {
            _ if balancer.protected => return,
            Some(record) if record.origin != Origin::Created => "someone else made it",
            _ if is_shared => "other Services use it",
            _ if request.retains() || is_kept => "it is to be retained",
            _ => return,
        };
        self.at_hetzner(
            request.reference(),
            format!("delete {name:?} and its addresses when this Service goes, although {reason}"),
        );
    }
}
