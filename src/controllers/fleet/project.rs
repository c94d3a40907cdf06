//! Whether the token is of this cluster's project. With another project's, every server looks
//! deleted and every load balancer missing; and a twin project has even our names and private
//! addresses.

use std::{
    collections::{BTreeSet, HashSet},
    net::IpAddr,
    time::Duration,
};

use super::{
    Fleet, Identity, Machine,
    evidence::{Host, is_public, node_ips, short_name},
};
use crate::{
    model::{
        ProviderId, Reason,
        hetzner::{Item, Listing, LoadBalancer, LoadBalancerId, Network, Server, ServerId, labels},
        kubernetes::{service::Service, store::Seen},
        ledger::{self, Mark},
    },
    plan::{Claim, Job, Planner, Snapshot, Source, Step, Wait},
};

/// A halt is told on this many Nodes; more would only flood the Events.
const NODES_TOLD: usize = 20;
/// How many of each kind are asked for by ID, and how many servers are remembered.
const SAMPLE: usize = 3;
const POLL_PERIOD: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Project {
    /// What would tell has not been read yet.
    Unread,
    /// Something of this cluster's is in the token's project.
    Confirmed,
    /// The cluster has nothing in any project yet, as a new one of Robot servers.
    Unverifiable,
    /// Nothing may be written.
    Doubted,
}

pub fn doubt(snapshot: &Snapshot) -> String {
    format!(
        "None of this cluster's servers or load balancers is visible to the token, so nothing is \
         changed. Use a token of the cluster's project. If this is one and they are really gone, \
         run: kubectl -n {} annotate --overwrite lease {} {}={}",
        snapshot.settings.lease_namespace.0,
        ledger::NAME,
        ledger::TOKEN_DIGEST,
        snapshot.token_digest.as_deref().unwrap_or_default()
    )
}

pub fn judge(planner: &mut Planner<'_>, machines: &[Machine<'_>]) -> Project {
    let snapshot = planner.snapshot;
    let project = if !has_looked(snapshot, machines) {
        Project::Unread
    } else if knows_token(snapshot) || machines.iter().any(|machine| is_proof(snapshot, machine)) {
        Project::Confirmed
    } else {
        let traces = Traces::of(snapshot, machines);
        if traces.is_empty() {
            by_likeness(planner, machines)
        } else {
            traces.look_for(planner)
        }
    };
    match project {
        Project::Unread => {}
        Project::Confirmed | Project::Unverifiable => planner.trust_token(),
        Project::Doubted => halt(planner, machines),
    }
    project
}

/// Whether the Nodes that were there at the start have been looked for. Before that, the cluster
/// would seem smaller than it is.
fn has_looked(snapshot: &Snapshot, machines: &[Machine<'_>]) -> bool {
    let start = machines.iter().map(|machine| machine.node.first_seen).min();
    let is_awaited = |machine: &Machine<'_>| {
        matches!(machine.identity, Identity::Pending(_))
            && Some(machine.node.first_seen) == start
            && machine
                .first_look()
                .is_some_and(|source| !snapshot.was_tried(&source))
    };
    snapshot.was_read(&Source::first_page::<Server>()) && !machines.iter().any(is_awaited)
}

fn knows_token(snapshot: &Snapshot) -> bool {
    snapshot.ledger.token_digest.is_some() && snapshot.ledger.token_digest == snapshot.token_digest
}

fn stated_server(machine: &Machine<'_>) -> Option<ServerId> {
    match machine
        .node
        .provider_id
        .as_deref()
        .and_then(ProviderId::parse)
    {
        Some(ProviderId::Cloud(id)) if !machine.node.is_foreign() => Some(id),
        _ => None,
    }
}

fn is_proof(snapshot: &Snapshot, machine: &Machine<'_>) -> bool {
    let is_listed =
        stated_server(machine).is_some_and(|id| snapshot.inventory.servers.get(id).is_some());
    is_listed
        || matches!(machine.identity, Identity::Cloud(server) if Host::Cloud(server).shares_public_ip(machine.node))
}

fn halt(planner: &mut Planner<'_>, machines: &[Machine<'_>]) {
    let doubt = doubt(planner.snapshot);
    for machine in machines
        .iter()
        .filter(|machine| !machine.node.is_foreign())
        .take(NODES_TOLD)
    {
        planner.poll(
            Source::all::<Server>(),
            machine.node.first_seen,
            POLL_PERIOD,
        );
        planner.warn(&machine.node.reference, Reason::ServersNotVisible, &doubt);
    }
    planner.halt(doubt);
}

/// What the cluster is known to have in some project.
struct Traces<'a> {
    servers: BTreeSet<ServerId>,
    load_balancers: BTreeSet<LoadBalancerId>,
    has_routes: bool,
    /// Services that show a load balancer's address.
    services: Vec<&'a Seen<Service>>,
}

impl<'a> Traces<'a> {
    fn of(snapshot: &'a Snapshot, machines: &[Machine<'_>]) -> Self {
        let ledger = &snapshot.ledger;
        // k3s's servicelb leaves the same finalizer, and the Nodes' own addresses.
        let mut of_machines: HashSet<IpAddr> = machines
            .iter()
            .flat_map(|machine| node_ips(machine.node))
            .collect();
        of_machines.extend(
            snapshot
                .inventory
                .servers
                .iter()
                .flat_map(|server| Host::Cloud(server).own_ips()),
        );
        let was_served = |service: &Seen<Service>| {
            let has_address = service.has_finalizer() && !service.ingress.is_empty();
            has_address && !service.published_ips().any(|ip| of_machines.contains(&ip))
        };
        let serves = snapshot.settings.serves_load_balancers();
        Self {
            servers: machines
                .iter()
                .filter_map(stated_server)
                .chain(ledger.servers.iter().copied())
                .collect(),
            load_balancers: ledger
                .load_balancers
                .keys()
                .chain(ledger.kept.keys())
                .copied()
                .collect(),
            has_routes: !ledger.routes.is_empty(),
            services: if serves {
                snapshot
                    .objects
                    .services
                    .iter()
                    .filter(|service| was_served(service))
                    .collect()
            } else {
                Vec::new()
            },
        }
    }

    fn concern_load_balancers(&self) -> bool {
        !self.load_balancers.is_empty() || !self.services.is_empty()
    }

    fn is_empty(&self) -> bool {
        self.servers.is_empty() && !self.has_routes && !self.concern_load_balancers()
    }

    fn is_visible(&self, snapshot: &Snapshot) -> bool {
        let inventory = &snapshot.inventory;
        let serves = |balancer: &LoadBalancer, service: &Seen<Service>| {
            let is_its_address = |ip: IpAddr| {
                is_public(ip) && [balancer.ipv4.ip, balancer.ipv6.ip].contains(&Some(ip))
            };
            labels::has(&balancer.labels, labels::SERVICE_UID, &service.uid().0)
                || service.published_ips().any(is_its_address)
        };
        let is_ours = |balancer: &LoadBalancer| {
            self.load_balancers.contains(&balancer.id)
                || self
                    .services
                    .iter()
                    .any(|service| serves(balancer, service))
        };
        self.servers
            .iter()
            .any(|&id| inventory.servers.get(id).is_some())
            || snapshot
                .ledger
                .routes
                .keys()
                .any(|&id| inventory.networks.get(id).is_some())
            || inventory
                .load_balancers
                .iter()
                .any(|balancer| is_ours(balancer))
    }

    /// A few are enough to tell our own project, without listing it.
    fn samples(&self, snapshot: &Snapshot) -> Vec<Source> {
        let servers = self.servers.iter().take(SAMPLE);
        let balancers = self.load_balancers.iter().take(SAMPLE);
        let networks = snapshot.ledger.routes.keys().take(SAMPLE);
        let services = self.services.iter().take(SAMPLE);
        let mut samples = Vec::new();
        samples.extend(servers.map(|&id| Source::item::<Server>(id)));
        samples.extend(balancers.map(|&id| Source::item::<LoadBalancer>(id)));
        samples.extend(networks.map(|&id| Source::item::<Network>(id)));
        samples.extend(services.map(|service| {
            Source::labelled::<LoadBalancer>(labels::SERVICE_UID, &[&service.uid().0])
        }));
        samples
    }

    fn look_for(&self, planner: &mut Planner<'_>) -> Project {
        let snapshot = planner.snapshot;
        let samples = self.samples(snapshot);
        for sample in &samples {
            planner.rely_on(sample.clone());
        }
        if self.is_visible(snapshot) {
            return Project::Confirmed;
        }
        let unread = samples.iter().filter(|sample| !snapshot.was_read(sample));
        let unread: Vec<&Source> = unread.collect();
        if !unread.is_empty() {
            for sample in unread {
                planner.read_now(sample.clone());
            }
            return Project::Unread;
        }
        let mut lists = vec![Source::all::<Server>()];
        if self.concern_load_balancers() {
            lists.push(Source::all::<LoadBalancer>());
        }
        if self.has_routes {
            lists.push(Source::all::<Network>());
        }
        for list in &lists {
            planner.keep_fresh_within(list.clone(), POLL_PERIOD);
        }
        if !lists.iter().all(|list| snapshot.was_read(list)) {
            return Project::Unread;
        }
        // A list can miss them.
        let servers =
            unsettled(&snapshot.inventory.servers, &self.servers).map(Source::one::<Server>);
        let balancers = unsettled(&snapshot.inventory.load_balancers, &self.load_balancers)
            .map(Source::one::<LoadBalancer>);
        let mut project = Project::Doubted;
        for source in servers.chain(balancers) {
            if !snapshot.read_errors.contains_key(&source) {
                project = Project::Unread;
            }
            planner.read_now(source);
        }
        project
    }
}

fn unsettled<T: Item>(listing: &Listing<T>, ids: &BTreeSet<T::Id>) -> impl Iterator<Item = T::Id> {
    ids.iter()
        .copied()
        .take(SAMPLE)
        .filter(|&id| listing.is_unknown(id))
}

/// For a cluster that has no trace yet, names and private addresses must do, unless something
/// contradicts them.
fn by_likeness(planner: &mut Planner<'_>, machines: &[Machine<'_>]) -> Project {
    let any =
        |test: fn(Identity<'_>) -> bool| machines.iter().any(|machine| test(machine.identity));
    if any(|identity| matches!(identity, Identity::Cloud(_))) {
        planner.keep_fresh(Source::Metadata);
        if !planner.snapshot.was_read(&Source::Metadata) {
            return Project::Unread;
        }
        if let Some(wait) = wait_for_contradictions(planner.snapshot, machines) {
            planner.wait(wait);
            return Project::Unread;
        }
        let is_contradicted = |machine: &Machine<'_>| {
            machine.has_twin || is_twin_of_this_host(planner.snapshot, machine)
        };
        return if machines.iter().any(is_contradicted) {
            Project::Doubted
        } else {
            Project::Confirmed
        };
    }
    if any(|identity| matches!(identity.provider_id(), Some(ProviderId::Robot(_)))) {
        Project::Unverifiable
    } else if any(|identity| matches!(identity, Identity::Pending(_))) {
        Project::Unread
    } else if any(|identity| matches!(identity, Identity::Unmatched)) {
        Project::Doubted
    } else {
        Project::Unverifiable
    }
}

/// A twin shows in a search that is still under way, or in the absence of this host's own server.
fn wait_for_contradictions(snapshot: &Snapshot, machines: &[Machine<'_>]) -> Option<Wait> {
    let is_searched_for =
        |machine: &Machine<'_>| matches!(machine.identity, Identity::Pending(None));
    let is_suspect = |machine: &Machine<'_>| is_twin_of_this_host(snapshot, machine);
    let source = if machines.iter().any(is_searched_for) {
        Source::all::<Server>()
    } else if machines.iter().any(is_suspect) {
        Source::item::<Server>(snapshot.host.server?)
    } else {
        return None;
    };
    (!snapshot.was_read(&source)).then(|| snapshot.read_now(source))
}

/// Whether the Node that we run on was matched to another server than the metadata service names.
fn is_twin_of_this_host(snapshot: &Snapshot, machine: &Machine<'_>) -> bool {
    let host = &snapshot.host;
    let Some(own) = host.server else { return false };
    let Identity::Cloud(matched) = machine.identity else {
        return false;
    };
    let is_this_host = short_name(&host.name) == short_name(machine.node.name());
    is_this_host && matched.id != own && snapshot.inventory.servers.get(own).is_none()
}

/// Notes the project in the ledger, where the Nodes' provider IDs may one day no longer tell it.
pub fn remember(planner: &mut Planner<'_>, fleet: &Fleet<'_>) {
    let snapshot = planner.snapshot;
    let ledger = &snapshot.ledger;
    let is_unnamed = |machine: &Machine<'_>| match machine.identity {
        Identity::Robot(..) => true,
        Identity::Cloud(_) => {
            machine.node.provider_id.is_some() && stated_server(machine).is_none()
        }
        _ => false,
    };
    let mut unnamed: Vec<&Machine<'_>> = fleet
        .machines
        .iter()
        .filter(|machine| is_unnamed(machine))
        .collect();
    // A cluster that has nothing in any project takes the one that it first orders a load balancer
    // in.
    let is_known = fleet.project == Project::Confirmed
        || fleet.project == Project::Unverifiable && !ledger.orders.is_empty();
    if !is_known || unnamed.is_empty() {
        return;
    }
    // The oldest Nodes are the least likely to go.
    unnamed.sort_by_key(|machine| machine.node.created);
    let matched = unnamed.iter().filter_map(|machine| match machine.identity {
        Identity::Cloud(server) => Some(server.id),
        _ => None,
    });
    let matched: Vec<ServerId> = matched.collect();
    let has_a_server = matched.is_empty() || matched.iter().any(|id| ledger.servers.contains(id));
    if has_a_server && ledger.token_digest == snapshot.token_digest {
        return;
    }
    // Its other entries tell the project too, so an upgrade alone need not write.
    let has_other_traces =
        !ledger.load_balancers.is_empty() || !ledger.routes.is_empty() || !ledger.kept.is_empty();
    if ledger.token_digest.is_none() && has_other_traces && !planner.has_jobs() {
        return;
    }
    let mark = Mark::Project {
        token_digest: snapshot.token_digest.clone(),
        servers: matched.into_iter().take(SAMPLE).collect(),
    };
    planner.submit(Job::new(
        "the project".into(),
        [Claim::Other("project", String::new())],
        vec![Step::Record(mark)],
    ));
}
