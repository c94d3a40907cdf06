//! Pairs each Node with its server.

mod evidence;
mod identity;
mod matching;
pub mod members;
pub mod network;
pub mod project;
mod refresh;

use std::cell::LazyCell;

use self::{matching::Index, network::ClusterNetwork, project::Project};
use crate::{
    model::{
        ProviderId,
        hetzner::{RobotNumber, RobotServer, Server, Target},
        kubernetes::{node::Node, store::Seen},
    },
    plan::{Planner, Snapshot, Source},
};

pub use self::{
    evidence::{Host, is_public, node_ips},
    matching::may_match,
};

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
    /// The first read that is made for its Cloud server. `None` if it needs none.
    fn first_look(&self) -> Option<Source> {
        match self.node.provider_id.as_deref().and_then(ProviderId::parse) {
            _ if self.node.is_foreign() => None,
            Some(ProviderId::Cloud(id)) => Some(Source::item::<Server>(id)),
            Some(ProviderId::Robot(_)) => None,
            None => Some(Source::named::<Server>(self.node.name())),
        }
    }

    pub fn is_behind(&self, target: Target) -> bool {
        match target {
            Target::Server { id, .. } => self.identity.provider_id() == Some(ProviderId::Cloud(id)),
            Target::Ip(ip) => {
                let is_its_servers = matches!(self.identity, Identity::Robot(_, Some(server)) if server.has_public(ip));
                is_its_servers || self.node.has_address(ip)
            }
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
        planner.wait(snapshot.next_overview::<Server>(snapshot.settings.refresh_period.0));
        if snapshot.has_robot_login {
            planner.keep_fresh(Source::all::<RobotServer>());
        }
        // A new cluster's project is judged by this host too, so the two reads go together.
        let is_new = snapshot
            .objects
            .nodes
            .iter()
            .all(|node| node.is_uninitialised());
        if is_new && !snapshot.was_read(&Source::first_page::<Server>()) {
            planner.keep_fresh(Source::Metadata);
        }
        let index = LazyCell::new(|| Index::new(snapshot));
        let mut machines: Vec<Machine<'a>> = snapshot
            .objects
            .nodes
            .iter()
            .map(|node| identity::find(planner, &index, node))
            .collect();
        let project = project::judge(planner, &machines);
        if project == Project::Confirmed {
            machines
                .iter_mut()
                .for_each(|machine| identity::follow_succession(planner, &index, machine));
        }
        let mut fleet = Self {
            project,
            machines,
            network: ClusterNetwork::Pending,
        };
        fleet.network = ClusterNetwork::choose(planner, &fleet);
        identity::look_up_missing(planner, &fleet);
        refresh::plan(planner, &fleet);
        fleet
    }
}
