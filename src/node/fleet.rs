//! Pairs each Node with its server, and judges whether the token sees this cluster at all.

use std::{cell::LazyCell, time::Duration};

use super::{
    ProviderId,
    matching::{Host, Index},
    network::ClusterNetwork,
};
use crate::{
    cluster::{
        node::{FOREIGN_LABEL, INFERRED, Node},
        store::Seen,
    },
    hetzner::{
        inventory::Presence,
        model::{RobotNumber, RobotServer, Server, ServerId, Target},
    },
    plan::{Planner, Source},
};

pub const LOOKUP_FAILED: &str = "InstanceLookupFailed";
pub const NOT_VISIBLE: &str = "None of this cluster's servers is visible to the token, so nothing is changed. Use \
    a token of the cluster's project; if the servers are really gone, delete their Nodes";
/// How long a Cloud match waits to learn whether Robot has a server of the same name.
const ROBOT_PATIENCE: Duration = Duration::from_secs(2);
/// A halt is told on this many Nodes; more would only flood the Events.
const NODES_TOLD: usize = 20;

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
}

impl Machine<'_> {
    pub fn is_behind(&self, target: Target) -> bool {
        match target {
            Target::Server { id, .. } => self.identity.provider_id() == Some(ProviderId::Cloud(id)),
            Target::Ip(ip) => self.node.has_address(ip),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Project {
    /// The servers have not been read yet.
    Unread,
    /// A Node's server is in the token's project.
    Confirmed,
    /// No Node should be in it, as in a cluster of Robot servers.
    Unverifiable,
    /// Nothing may be written.
    Doubted,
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
        self.machines.iter().filter_map(|machine| match machine.identity {
            Identity::Cloud(server) => Some(server),
            _ => None,
        })
    }

    pub fn identify(planner: &mut Planner<'a>) -> Self {
        let snapshot = planner.snapshot;
        planner.keep_fresh(Source::Servers, snapshot.settings.refresh_period.0);
        if snapshot.has_robot_login {
            planner.keep_fresh(Source::RobotServers, snapshot.settings.robot_refresh_period.0);
        }
        let index = LazyCell::new(|| Index::new(snapshot));
        let mut machines = Vec::new();
        for node in snapshot.nodes.iter() {
            let stated = node.provider_id.as_deref().and_then(ProviderId::parse);
            let asked = node.provider_id.is_none() && node.is_uninitialised();
            let identity = match stated {
                _ if node.is_foreign() => Identity::Foreign,
                Some(ProviderId::Cloud(id)) => by_server_id(planner, node, id),
                Some(ProviderId::Robot(number)) => by_robot_number(planner, node, number),
                None => by_name_and_address(planner, &index, node, asked),
            };
            let inferred = if stated.is_some() { node.annotations.contains_key(INFERRED) } else { !asked };
            machines.push(Machine { node, identity, inferred });
        }
        let mut fleet =
            Self { project: judge_project(planner, &machines), machines, network: ClusterNetwork::Pending };
        fleet.network = ClusterNetwork::choose(planner, &fleet);
        fleet.look_up_missing(planner);
        fleet
    }

    /// A list can miss a live server, so each one that a Node names is asked for by its ID.
    fn look_up_missing(&self, planner: &mut Planner<'_>) {
        let snapshot = planner.snapshot;
        if self.project == Project::Doubted {
            let at_hetzner = self.machines.iter().filter(|machine| !machine.node.is_foreign());
            for machine in at_hetzner.take(NODES_TOLD) {
                planner.poll(Source::Servers, machine.node.first_seen, Duration::from_secs(60));
                planner.warn(&machine.node.reference, "ServersNotVisible", NOT_VISIBLE);
            }
            return planner.halt(NOT_VISIBLE.into());
        }
        let robot_account_confirmed =
            self.machines.iter().any(|one| matches!(one.identity, Identity::Robot(_, Some(_))));
        for Machine { node, identity, .. } in &self.machines {
            let Identity::Pending(id) = identity else { continue };
            let lookup = match *id {
                Some(ProviderId::Cloud(id)) if snapshot.inventory.servers.get(id).is_none() => {
                    Some((Source::Servers, Source::Server(id)))
                }
                Some(ProviderId::Robot(number)) => Some((Source::RobotServers, Source::RobotServer(number))),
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
                    planner.warn(&node.reference, LOOKUP_FAILED, message);
                }
            }
            let sources = lookup.map_or([Source::Servers, Source::RobotServers], <[Source; 2]>::from);
            if let Some(failure) = sources.iter().find_map(|source| snapshot.read_failure(source))
                && node.is_uninitialised()
            {
                planner.warn(&node.reference, LOOKUP_FAILED, failure);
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

fn by_robot_number<'a>(planner: &mut Planner<'a>, node: &Seen<Node>, number: RobotNumber) -> Identity<'a> {
    let (snapshot, id) = (planner.snapshot, ProviderId::Robot(number));
    if !snapshot.has_robot_login {
        if node.is_uninitialised() {
            let message = "Initialising a Robot server needs robot.enabled and Robot's user and password";
            planner.warn(&node.reference, LOOKUP_FAILED, message);
        }
        return Identity::Robot(number, None);
    }
    match snapshot.inventory.robot_servers.presence(number) {
        Presence::Listed(server)
            if snapshot.settings.robot_rename_means_gone && !node.ready && server.name != node.name() =>
        {
            let is_current = planner.read_since(Source::RobotServers, node.changed);
            if is_current { Identity::Gone(id) } else { Identity::Pending(None) }
        }
        Presence::Listed(server) => Identity::Robot(number, Some(server)),
        Presence::Gone => Identity::Gone(id),
        Presence::Unknown => Identity::Pending(Some(id)),
    }
}

fn by_name_and_address<'a>(
    planner: &mut Planner<'a>,
    index: &Index<'a>,
    node: &Seen<Node>,
    asked: bool,
) -> Identity<'a> {
    let snapshot = planner.snapshot;
    // An older list may hold a deleted server of the same name.
    if !planner.read_since(Source::Servers, node.first_seen) {
        return Identity::Pending(None);
    }
    let robot_is_awaited = snapshot.has_robot_login && !snapshot.was_tried(&Source::RobotServers);
    match index.find(node, asked) {
        Ok(_) if robot_is_awaited && !planner.has_passed(node.first_seen + ROBOT_PATIENCE) => {
            Identity::Pending(None)
        }
        Ok(Host::Cloud(server)) => Identity::Cloud(server),
        Ok(Host::Robot(server)) => Identity::Robot(server.number, Some(server)),
        Err(_) if snapshot.has_robot_login && !planner.read_since(Source::RobotServers, node.first_seen) => {
            Identity::Pending(None)
        }
        Err(searched) => {
            let consequence = if node.is_uninitialised() {
                planner.poll(Source::Servers, node.first_seen, snapshot.settings.refresh_period.0);
                "It stays tainted"
            } else {
                "It is left alone and is no target"
            };
            let places =
                if snapshot.has_robot_login { "the Cloud project and Robot" } else { "the Cloud project" };
            let message = format!(
                "{searched}; searched {places}. {consequence}. Name the server like the Node, or label the Node \
                 {FOREIGN_LABEL}=true if it is not at Hetzner"
            );
            planner.warn(
                &node.reference,
                if node.provider_id.is_some() { "UnknownProviderIDPrefix" } else { LOOKUP_FAILED },
                message,
            );
            Identity::Unmatched
        }
    }
}

/// With a token for another project every server looks deleted, and every load balancer missing.
fn judge_project(planner: &Planner<'_>, machines: &[Machine<'_>]) -> Project {
    let snapshot = planner.snapshot;
    if !snapshot.read_at.contains_key(&Source::Servers) {
        return Project::Unread;
    }
    let (mut stated, mut matched, mut robot, mut pending, mut unmatched) =
        (false, false, false, false, false);
    for Machine { node, identity, .. } in machines {
        let is_stated = node.provider_id.as_deref().and_then(ProviderId::parse).is_some();
        match (identity, identity.provider_id()) {
            (_, Some(ProviderId::Cloud(id))) if is_stated && snapshot.inventory.servers.get(id).is_some() => {
                return Project::Confirmed;
            }
            (Identity::Cloud(server), _) if Host::Cloud(server).shares_public_ip(node) => {
                return Project::Confirmed;
            }
            (Identity::Cloud(_), _) => matched = true,
            (_, Some(ProviderId::Cloud(_))) => stated = true,
            (_, Some(ProviderId::Robot(_))) => robot = true,
            (Identity::Pending(_), _) => pending = true,
            (Identity::Unmatched, _) => unmatched = true,
            _ => {}
        }
    }
    // Another project may well have servers of the same names, so only an ID outweighs an ID.
    if matched && !stated {
        Project::Confirmed
    } else if pending && !stated && !robot {
        Project::Unread
    } else if stated || unmatched && !robot {
        Project::Doubted
    } else {
        Project::Unverifiable
    }
}
