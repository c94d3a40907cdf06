//! Pairs each Node with its server.

mod evidence;
mod matching;
pub mod network;
pub mod project;

use std::{cell::LazyCell, time::Duration};

use self::{evidence::Host, matching::Index, network::ClusterNetwork, project::Project};
use crate::{
    model::{
        ProviderId, Reason,
        hetzner::{RobotNumber, RobotServer, Server, ServerId, Target, inventory::Presence},
        kubernetes::{
            node::{FOREIGN_LABEL, INFERRED, Node},
            store::Seen,
        },
    },
    plan::{Planner, Snapshot, Source},
};

pub use self::matching::may_match;

/// How long a Cloud match waits to learn whether Robot has a server of the same name.
const ROBOT_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub enum Identity<'a> {
    /// Labelled as not at Hetzner.
    Foreign,
    Cloud(&'a Server),
    /// Without Robot's credentials only the number is known.
    Robot(RobotNumber, Option<&'a RobotServer>),
    /// A read of this very server said that it does not exist.
    Gone(ProviderId),
    /// Not known yet. Whatever may be this Node's stays as it is.
    Pending(Option<ProviderId>),
    Unmatched,
}

impl Identity<'_> {
    pub fn provider_id(self) -> Option<ProviderId> {
        match self {
            Self::Cloud(server) => Some(ProviderId::Cloud(server.id)),
            Self::Robot(number, _) => Some(ProviderId::Robot(number)),
            Self::Gone(id) => Some(id),
            Self::Pending(id) => id,
            Self::Foreign | Self::Unmatched => None,
        }
    }
}

pub struct Machine<'a> {
    pub node: &'a Seen<Node>,
    pub identity: Identity<'a>,
    /// The Node did not ask to be matched. Such a match never justifies deleting it.
    pub inferred: bool,
    /// A server is like the Node in all but its public address.
    pub has_twin: bool,
}

impl Machine<'_> {
    pub fn is_behind(&self, target: Target) -> bool {
        match target {
            Target::Server { id, .. } => self.identity.provider_id() == Some(ProviderId::Cloud(id)),
            Target::Ip(ip) => self.node.has_address(ip),
        }
    }

    /// Also true while its server is still being looked for, and could be this one.
    pub fn may_be_behind(&self, target: Target, snapshot: &Snapshot) -> bool {
        let could_match = match (self.identity, target) {
            (Identity::Pending(_), Target::Server { id, .. }) => snapshot
                .inventory
                .servers
                .get(id)
                .is_none_or(|server| may_match(server, self.node)),
            _ => false,
        };
        could_match || self.is_behind(target)
    }
}

pub struct Fleet<'a> {
    pub machines: Vec<Machine<'a>>,
    pub project: Project,
    pub network: ClusterNetwork<'a>,
}

impl<'a> Fleet<'a> {
    pub fn is_halted(&self) -> bool {
        matches!(self.project, Project::Unread | Project::Doubted)
    }

    pub fn servers(&self) -> impl Iterator<Item = &'a Server> {
        self.machines
            .iter()
            .filter_map(|machine| match machine.identity {
                Identity::Cloud(server) => Some(server),
                _ => None,
            })
    }

    pub fn identify(planner: &mut Planner<'a>) -> Self {
        let snapshot = planner.snapshot;
        planner.keep_fresh(Source::Servers, snapshot.settings.refresh_period.0);
        if snapshot.has_robot_login {
            planner.keep_fresh(
                Source::RobotServers,
                snapshot.settings.robot_refresh_period.0,
            );
        }
        let index = LazyCell::new(|| Index::new(snapshot));
        let mut machines = Vec::new();
        for node in snapshot.nodes.iter() {
            let stated = node.provider_id.as_deref().and_then(ProviderId::parse);
            let asked = node.provider_id.is_none() && node.is_uninitialised();
            let inferred = if stated.is_some() {
                node.annotations.contains_key(INFERRED)
            } else {
                !asked
            };
            let mut machine = Machine {
                node,
                identity: Identity::Foreign,
                inferred,
                has_twin: false,
            };
            match stated {
                _ if node.is_foreign() => {}
                Some(ProviderId::Cloud(id)) => machine.identity = by_server_id(planner, node, id),
                Some(ProviderId::Robot(number)) => {
                    machine.identity = by_robot_number(planner, node, number)
                }
                None => by_name_and_address(planner, &index, &mut machine),
            }
            machines.push(machine);
        }
        let project = project::judge(planner, &machines);
        if project == Project::Confirmed {
            machines
                .iter_mut()
                .for_each(|machine| by_succession(planner, &index, machine));
        }
        let mut fleet = Self {
            project,
            machines,
            network: ClusterNetwork::Pending,
        };
        fleet.network = ClusterNetwork::choose(planner, &fleet);
        fleet.look_up_missing(planner);
        fleet
    }

    /// A list can miss a live server, so each one that a Node names is asked for by its ID.
    fn look_up_missing(&self, planner: &mut Planner<'_>) {
        let snapshot = planner.snapshot;
        let robot_account_confirmed = self
            .machines
            .iter()
            .any(|one| matches!(one.identity, Identity::Robot(_, Some(_))));
        for Machine { node, identity, .. } in &self.machines {
            let Identity::Pending(id) = identity else {
                continue;
            };
            let lookup = match *id {
                Some(ProviderId::Cloud(_)) if self.is_halted() => None,
                Some(ProviderId::Cloud(id)) if snapshot.inventory.servers.get(id).is_none() => {
                    Some((Source::Servers, Source::Server(id)))
                }
                Some(ProviderId::Robot(number)) => {
                    Some((Source::RobotServers, Source::RobotServer(number)))
                }
                _ => None,
            };
            if let Some((list, one)) = lookup.clone()
                && planner.read_since(list.clone(), node.first_seen)
            {
                if list == Source::Servers || robot_account_confirmed {
                    planner.read_now(one);
                } else {
                    let message = "The Robot account has none of this cluster's servers, so this Node is left alone. \
                                   Check ROBOT_USER, or delete the Node if its server was cancelled";
                    planner.warn(&node.reference, Reason::InstanceLookupFailed, message);
                }
            }
            let sources =
                lookup.map_or([Source::Servers, Source::RobotServers], <[Source; 2]>::from);
            if let Some(failure) = sources
                .iter()
                .find_map(|source| snapshot.read_failure(source))
                && node.is_uninitialised()
            {
                planner.warn(&node.reference, Reason::InstanceLookupFailed, failure);
            }
        }
    }
}

fn by_server_id<'a>(planner: &mut Planner<'a>, node: &Seen<Node>, id: ServerId) -> Identity<'a> {
    match planner.snapshot.inventory.servers.presence(id) {
        Presence::Gone => Identity::Gone(ProviderId::Cloud(id)),
        // A new server gets its network moments before it joins, so an older list will not do.
        Presence::Listed(server)
            if !node.is_uninitialised() || planner.read_since(Source::Servers, node.first_seen) =>
        {
            Identity::Cloud(server)
        }
        _ => Identity::Pending(Some(ProviderId::Cloud(id))),
    }
}

fn by_robot_number<'a>(
    planner: &mut Planner<'a>,
    node: &Seen<Node>,
    number: RobotNumber,
) -> Identity<'a> {
    let (snapshot, id) = (planner.snapshot, ProviderId::Robot(number));
    if !snapshot.has_robot_login {
        if node.is_uninitialised() {
            let message =
                "Initialising a Robot server needs robot.enabled and Robot's user and password";
            planner.warn(&node.reference, Reason::InstanceLookupFailed, message);
        }
        return Identity::Robot(number, None);
    }
    match snapshot.inventory.robot_servers.presence(number) {
        Presence::Listed(server)
            if snapshot.settings.robot_rename_means_gone
                && !node.ready
                && server.name != node.name() =>
        {
            let is_current = planner.read_since(Source::RobotServers, node.changed);
            if is_current {
                Identity::Gone(id)
            } else {
                Identity::Pending(None)
            }
        }
        Presence::Listed(server) => Identity::Robot(number, Some(server)),
        Presence::Gone => Identity::Gone(id),
        Presence::Unknown => Identity::Pending(Some(id)),
    }
}

/// A provider ID cannot change, so a Node that lives on in a new server goes on naming the old one.
fn by_succession<'a, F: FnOnce() -> Index<'a>>(
    planner: &mut Planner<'a>,
    index: &LazyCell<Index<'a>, F>,
    machine: &mut Machine<'a>,
) {
    let snapshot = planner.snapshot;
    let node = machine.node;
    let Some(gone @ ProviderId::Cloud(id)) = machine.identity.provider_id() else {
        return;
    };
    if snapshot.inventory.servers.get(id).is_some() || !node.ready || node.is_uninitialised() {
        return;
    }
    let is_gone = matches!(machine.identity, Identity::Gone(_));
    let successor = index.find_successor(node);
    if awaits_named_network(planner) || successor.is_some() && !is_gone {
        if !is_gone {
            planner.read_now(Source::Server(id));
        }
        machine.identity = Identity::Pending(None);
        return;
    }
    let Some(server) = successor else {
        if is_gone {
            planner.poll(
                Source::Servers,
                node.changed,
                snapshot.settings.monitor_period.0,
            );
        }
        return;
    };
    let message = format!(
        "Its server {gone} is gone. Server {} has its name and address, and is used in its place. To give the Node \
         the new provider ID, which volumes need, delete the Node and restart its kubelet",
        server.id
    );
    planner.warn(&node.reference, Reason::ServerReplaced, message);
    machine.identity = Identity::Cloud(server);
}

/// A private address means something only in the cluster's network.
fn awaits_named_network(planner: &Planner<'_>) -> bool {
    let snapshot = planner.snapshot;
    snapshot.settings.network.is_some() && !snapshot.was_tried(&Source::Networks)
}

fn by_name_and_address<'a>(
    planner: &mut Planner<'a>,
    index: &Index<'a>,
    machine: &mut Machine<'a>,
) {
    let snapshot = planner.snapshot;
    let node = machine.node;
    machine.identity = Identity::Pending(None);
    // An older list may hold a deleted server of the same name.
    if !planner.read_since(Source::Servers, node.first_seen) || awaits_named_network(planner) {
        return;
    }
    let robot_is_awaited = snapshot.has_robot_login && !snapshot.was_tried(&Source::RobotServers);
    let mismatch = match index.find(node, !machine.inferred) {
        Ok(_) if robot_is_awaited && !planner.has_passed(node.first_seen + ROBOT_PATIENCE) => {
            return;
        }
        Ok(Host::Cloud(server)) => {
            machine.identity = Identity::Cloud(server);
            return;
        }
        Ok(Host::Robot(server)) => {
            if planner.read_since(Source::RobotServers, node.first_seen) {
                machine.identity = Identity::Robot(server.number, Some(server));
            }
            return;
        }
        Err(mismatch) => mismatch,
    };
    if snapshot.has_robot_login && !planner.read_since(Source::RobotServers, node.first_seen) {
        return;
    }
    if !index.knows_home() && !planner.keep_fresh(Source::Metadata, Duration::from_secs(3600)) {
        return;
    }
    machine.identity = Identity::Unmatched;
    machine.has_twin = mismatch.has_twin;

    let consequence = if node.is_uninitialised() {
        planner.poll(
            Source::Servers,
            node.first_seen,
            snapshot.settings.refresh_period.0,
        );
        "It stays tainted"
    } else {
        "It is left alone and is no target"
    };
    let places = if snapshot.has_robot_login {
        "the Cloud project and Robot"
    } else {
        "the Cloud project, and not Robot, which needs robot.enabled (ROBOT_ENABLED) and a login"
    };
    let message = format!(
        "{}; searched {places}. {consequence}. Name the server like the Node and report no public address but the \
         server's, or give the kubelet --provider-id; label the Node {FOREIGN_LABEL}=true if it is not at Hetzner",
        mismatch.searched
    );
    let reason = if node.provider_id.is_some() {
        Reason::UnknownProviderIDPrefix
    } else {
        Reason::InstanceLookupFailed
    };
    planner.warn(&node.reference, reason, message);
}
