//! What the history has done, and what that entitles it to.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    history::{Flavour, Home, MACHINES, SERVICES, Wish},
    scenery::Scenery,
    view::stated_server,
};

pub struct Model {
    pub scenery: Scenery,
    pub machines: [Machine; MACHINES],
    pub homes: [Home; SERVICES.len()],
    pub services: [Option<Service>; SERVICES.len()],
    pub foreign_routes: BTreeSet<(String, String)>,
    /// Load balancers that must stay, by the departed Service that they stay for.
    pub kept: BTreeMap<usize, Kept>,
    /// Names of load balancers that may stay, each with a departed Service that is the reason.
    pub keepable: BTreeSet<(String, usize)>,
}

#[derive(Default)]
pub struct Machine {
    pub server: Option<Server>,
    pub node: Option<Node>,
    pub has_had_server: bool,
}

pub struct Server {
    pub id: u64,
    pub private_ip: String,
    pub has_ipv4: bool,
    pub is_off: bool,
    /// An earlier server had its name, and perhaps its address and route.
    pub has_predecessor: bool,
    /// It has had one Node, which nothing has happened to.
    pub is_calm: bool,
}

pub struct Node {
    pub flavour: Flavour,
    pub range: usize,
    /// What the kubelet reports, if anything.
    pub own_ip: Option<String>,
    /// The servers that have had its name in its lifetime.
    pub namesakes: Vec<u64>,
    /// The server that its provider ID was last seen to name.
    pub stated: Option<u64>,
    pub is_ready: bool,
    pub in_pool: bool,
    pub is_excluded: bool,
    /// It has been without a server and not Ready at the same time.
    pub may_be_deleted: bool,
}

pub struct Service {
    pub uid: String,
    pub created: String,
    pub wish: Wish,
    pub node_ports: BTreeMap<u16, u16>,
    /// The load balancer whose address it has been given, or is owed.
    pub balancer: Option<u64>,
    /// It has not been changed.
    pub is_calm: bool,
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
        let (node, server) = (self.node.as_ref()?, self.server.as_ref()?);
        let is_it = match node.flavour {
            Flavour::Foreign => false,
            Flavour::K3s => node.own_ip.as_ref() == Some(&server.private_ip),
            _ => stated_server(object).is_none_or(|id| id == server.id),
        };
        is_it.then_some(server)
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
        format!("a{}", self.uid.replace('-', "")).chars().take(32).collect()
    }
}

impl Model {
    pub fn new(scenery: Scenery, homes: [Home; SERVICES.len()]) -> Self {
        Self {
            scenery,
            machines: Default::default(),
            homes,
            services: Default::default(),
            foreign_routes: BTreeSet::new(),
            kept: BTreeMap::new(),
            keepable: BTreeSet::new(),
        }
    }

    /// The Services of type LoadBalancer, with their places in [`SERVICES`].
    pub fn balanced(&self) -> impl Iterator<Item = (usize, &Service)> {
        let live = self.services.iter().enumerate().filter_map(|(slot, one)| Some((slot, one.as_ref()?)));
        live.filter(|(_, service)| !service.wish.cluster_ip)
    }
}
