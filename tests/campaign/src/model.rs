//! What the history has done, and what that entitles it to.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    History, Theme,
    history::{Exposure, Flavour, Home, MACHINES, Obstacle, SERVICES, Wish},
    scenery::{BARE, OTHER_CLUSTERS, SHARED, Scenery, TERRAFORM},
    strangers::Strangers,
    themes::MAX_DELETIONS,
    twin::Twin,
    upheavals::Backup,
    view::{Target, addresses, stated_server},
};

/// What the smallest type holds.
pub const MAX_TARGETS: usize = 25;
/// Machines that nothing happens to. With them, the others take the cluster past [`MAX_TARGETS`]
/// and back.
const CROWD: usize = MAX_TARGETS - 2;

pub struct Model {
    pub scenery: Scenery,
    /// The crowd, if there is one, follows the first [`MACHINES`].
    pub machines: Vec<Machine>,
    pub homes: [Home; SERVICES.len()],
    pub services: [Option<Service>; SERVICES.len()],
    pub foreign_routes: BTreeSet<(String, String)>,
    /// Load balancers that must stay, by the departed Service that they stay for.
    pub kept: BTreeMap<usize, Kept>,
    /// Names of load balancers that may stay, each with a departed Service that is the reason.
    pub keepable: BTreeSet<(String, usize)>,
    /// The last Service of each slot that was deleted without force.
    pub deleted: BTreeMap<usize, Service>,
    /// Each port that a Service has ever asked for, with its place in [`SERVICES`].
    pub asked_ports: BTreeSet<(u16, usize)>,
    /// Every way in which a server that was ever a machine's can be a target.
    pub own_targets: BTreeSet<Target>,
    /// Every address that a machine has had in the network.
    pub own_gateways: BTreeSet<String>,
    /// Targets of adopted load balancers, by their ID, of which hccmd has lost all record.
    pub unclaimed_targets: BTreeSet<(u64, Target)>,
    pub limits_deletions: bool,
    /// `None` where the limit is out of reach, or its count was lost.
    pub deletions_left: Option<usize>,
    /// The UIDs of the Nodes that the limit has counted. A restore can bring one back.
    pub counted_deletions: BTreeSet<String>,
    pub has_pods: bool,
    pub pods_started: usize,
    pub strangers: Strangers,
    pub twin: Twin,
    pub obstacle: Option<Obstacle>,
    pub backup: Option<Backup>,
    /// Only the leader's memory may hold the whole ledger.
    pub awaits_mending: bool,
    pub is_move_grace_over: bool,
}

#[derive(Default)]
pub struct Machine {
    pub is_robot: bool,
    pub server: Option<Server>,
    pub node: Option<Node>,
    /// Every server that it has had, oldest first.
    pub servers_had: Vec<u64>,
    pub last_private_ip: Option<String>,
}

pub struct Server {
    pub id: u64,
    /// At Robot, its address on the vSwitch.
    pub private_ip: String,
    pub public_ip: Option<String>,
    pub is_off: bool,
    /// It has had one Node, which nothing has happened to.
    pub is_calm: bool,
}

#[derive(Clone)]
pub struct Node {
    pub flavour: Flavour,
    pub range: usize,
    /// The InternalIP that the kubelet reports, if any.
    pub own_ip: Option<String>,
    /// The ExternalIP, likewise.
    pub own_public_ip: Option<String>,
    /// Its namesakes are [`Machine::servers_had`] from this one on.
    pub first_namesake: usize,
    /// The server that its provider ID was last seen to name.
    pub stated: Option<u64>,
    pub is_ready: bool,
    pub in_pool: bool,
    pub is_excluded: bool,
    /// It has been without a server and not Ready at the same time.
    pub may_be_deleted: bool,
    /// `None` until it has been seen.
    pub uid: Option<String>,
}

impl Node {
    /// As it registers, with no address of its own.
    pub fn new(flavour: Flavour, range: usize) -> Self {
        Self {
            flavour,
            range,
            own_ip: None,
            own_public_ip: None,
            first_namesake: 0,
            stated: None,
            is_ready: true,
            in_pool: false,
            is_excluded: false,
            may_be_deleted: false,
            uid: None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Service {
    pub uid: String,
    pub created: String,
    pub wish: Wish,
    pub node_ports: BTreeMap<u16, u16>,
    /// The load balancer whose address it has been given, or is owed.
    pub balancer: Option<u64>,
    /// Nothing but its `name` has been changed.
    pub is_calm: bool,
    /// It asks for [`Self::new_name`].
    pub is_renamed: bool,
    pub has_been_renamed: bool,
    /// Its status comes from a backup, and says nothing of what it is owed.
    pub may_show_former_address: bool,
    /// The load balancer that served it when its new name first made it move.
    pub moved_from: Option<u64>,
    /// The ports that have been private or restricted for as long as they have had their NodePort,
    /// so that not even an outdated view shows them as open.
    pub sealed: BTreeSet<u16>,
}

#[derive(Clone, Copy)]
pub struct Kept {
    pub balancer: u64,
    /// A namesake must get it back.
    pub is_retained: bool,
}

pub fn node_name(machine: usize) -> String {
    format!("n{machine}")
}

pub fn pod_range(range: usize) -> String {
    format!("10.244.{range}.0/24")
}

impl Machine {
    /// The live server that runs the Node, given the Node's object.
    pub fn server_of(&self, object: &Value) -> Option<&Server> {
        let node = self.node.as_ref()?;
        let server = self.server.as_ref()?;
        let is_it = match node.flavour {
            Flavour::Foreign => false,
            Flavour::K3s if self.is_robot => node.own_public_ip == server.public_ip,
            Flavour::K3s => node.own_ip.as_ref() == Some(&server.private_ip),
            _ => match stated_server(object) {
                Some(id) => id == server.id || self.is_rebuilt(object),
                // It may have been given an earlier server's address, and then no provider ID.
                None => addresses(object, "ExternalIP")
                    .iter()
                    .all(|ip| server.public_ip.as_deref() == Some(ip)),
            },
        };
        is_it.then_some(server)
    }

    /// Whether a Ready Node runs on a new server, with the name and private address of the one that
    /// it states.
    pub fn is_rebuilt(&self, object: &Value) -> bool {
        let (Some(node), Some(server)) = (&self.node, &self.server) else {
            return false;
        };
        let states_another = stated_server(object).is_some_and(|id| id != server.id);
        let has_its_address = addresses(object, "InternalIP").contains(&server.private_ip.as_str());
        !self.is_robot && node.is_ready && states_another && has_its_address
    }

    /// The servers that have had the Node's name in its lifetime.
    pub fn namesakes(&self) -> &[u64] {
        self.node
            .as_ref()
            .map_or(&[], |node| &self.servers_had[node.first_namesake..])
    }

    pub fn note_if_deletable(&mut self) {
        let first = self.namesakes().first().copied();
        if let Some(node) = &mut self.node {
            let own = node.stated.or(first);
            let is_orphan = self
                .server
                .as_ref()
                .is_none_or(|server| Some(server.id) != own);
            node.may_be_deleted |= node.asks() && is_orphan && !node.is_ready;
        }
    }

    /// Privately if that is wished for, or the only way.
    pub fn target(&self, server: &Server, private: bool) -> Target {
        match &server.public_ip {
            Some(ip) if self.is_robot && !private => Target::Ip(ip.clone()),
            _ if self.is_robot => Target::Ip(server.private_ip.clone()),
            public_ip => Target::Server {
                id: server.id,
                private: private || public_ip.is_none(),
            },
        }
    }
}

impl Node {
    /// Whether it registered with the cloud taint, and wants a provider ID.
    pub fn asks(&self) -> bool {
        !matches!(self.flavour, Flavour::K3s | Flavour::Foreign)
    }
}

impl Service {
    pub fn default_name(&self) -> String {
        format!("a{}", self.uid.replace('-', ""))
            .chars()
            .take(32)
            .collect()
    }

    pub fn new_name(&self) -> String {
        format!("new-{}", self.default_name())
    }

    /// Its `name` annotation.
    pub fn asked_name(&self, home: Home) -> Option<String> {
        if self.is_renamed {
            Some(self.new_name())
        } else {
            home.name().map(Into::into)
        }
    }

    /// Whether it forbids a way in through this load balancer.
    pub fn is_closed(&self, is_balancer_public: bool) -> bool {
        match self.wish.exposure {
            Exposure::Restricted => true,
            Exposure::Private => is_balancer_public,
            Exposure::Unstated | Exposure::Public | Exposure::RangesIgnored => false,
        }
    }
}

impl Home {
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Shared => Some(SHARED),
            Self::Terraform => Some(TERRAFORM),
            Self::Bare => Some(BARE),
            Self::OtherCluster => Some(OTHER_CLUSTERS),
            Self::Own | Self::OtherClass => None,
        }
    }
}

impl Model {
    pub fn new(scenery: Scenery, history: &History) -> Self {
        let crowd = if history.has(Theme::TargetLimit) {
            CROWD
        } else {
            0
        };
        let machine = |slot: usize| Machine {
            is_robot: history.robots.contains(&slot),
            ..Machine::default()
        };
        Self {
            machines: (0..MACHINES + crowd).map(machine).collect(),
            homes: history.homes,
            services: Default::default(),
            foreign_routes: scenery.routes.iter().cloned().collect(),
            kept: BTreeMap::new(),
            keepable: BTreeSet::new(),
            deleted: BTreeMap::new(),
            asked_ports: BTreeSet::new(),
            own_targets: BTreeSet::new(),
            own_gateways: BTreeSet::new(),
            limits_deletions: history.has(Theme::DeletionLimit),
            unclaimed_targets: BTreeSet::new(),
            deletions_left: history.has(Theme::DeletionLimit).then_some(MAX_DELETIONS),
            counted_deletions: BTreeSet::new(),
            has_pods: history.has(Theme::ZeroDowntime),
            pods_started: 0,
            strangers: Strangers::default(),
            twin: Twin::default(),
            obstacle: None,
            backup: None,
            awaits_mending: false,
            is_move_grace_over: false,
            scenery,
        }
    }

    /// The Services of type LoadBalancer, with their places in [`SERVICES`].
    pub fn balanced(&self) -> impl Iterator<Item = (usize, &Service)> {
        let live = self
            .services
            .iter()
            .enumerate()
            .filter_map(|(slot, one)| Some((slot, one.as_ref()?)));
        live.filter(|(_, service)| !service.wish.cluster_ip)
    }

    /// Whether some Node's server shows that the Robot account is the cluster's.
    pub fn is_robot_account_proven(&self) -> bool {
        self.machines
            .iter()
            .filter(|machine| machine.is_robot)
            .any(|machine| {
                let (Some(node), Some(server)) = (&machine.node, &machine.server) else {
                    return false;
                };
                let is_matched =
                    node.flavour == Flavour::K3s && node.own_public_ip == server.public_ip;
                is_matched || node.stated == Some(server.id)
            })
    }
}
