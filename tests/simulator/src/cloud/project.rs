//! What one token sees.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::actions::{Actions, Failure};
use super::certificates::Certificate;
use super::firewalls::Firewall;
use super::floating_ips::FloatingIp;
use super::load_balancers::LoadBalancer;
use super::networks::Network;
use super::{Identity, PrimaryIp, Server};
use crate::Options;
use crate::budget::Budget;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Server,
    LoadBalancer,
    Network,
    Certificate,
    FloatingIp,
    Firewall,
}

impl Kind {
    pub fn of_collection(collection: &str) -> Option<Self> {
        [
            Self::Server,
            Self::LoadBalancer,
            Self::Network,
            Self::Certificate,
            Self::FloatingIp,
            Self::Firewall,
        ]
        .into_iter()
        .find(|kind| kind.collection() == collection)
    }

    pub fn collection(self) -> &'static str {
        match self {
            Self::Server => "servers",
            Self::LoadBalancer => "load_balancers",
            Self::Network => "networks",
            Self::Certificate => "certificates",
            Self::FloatingIp => "floating_ips",
            Self::Firewall => "firewalls",
        }
    }

    pub fn name(self) -> &'static str {
        self.collection().trim_end_matches('s')
    }

    pub fn with_id(self, id: u64) -> Resource {
        Resource { kind: self, id }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Resource {
    pub kind: Kind,
    pub id: u64,
}

impl Resource {
    pub fn render(self) -> Value {
        json!({"id": self.id, "type": self.kind.name()})
    }
}

#[derive(Default)]
pub struct Project {
    /// Shared by all kinds, so a client that mixes up ids finds nothing.
    next_id: u64,
    pub budget: Budget,
    pub action_budget: Budget,
    pub actions: Actions,
    pub servers: BTreeMap<u64, Server>,
    pub load_balancers: BTreeMap<u64, LoadBalancer>,
    pub networks: BTreeMap<u64, Network>,
    pub certificates: BTreeMap<u64, Certificate>,
    pub firewalls: BTreeMap<u64, Firewall>,
    pub primary_ips: BTreeMap<u64, PrimaryIp>,
    pub floating_ips: BTreeMap<u64, FloatingIp>,
    /// The alias IPs, with their networks, that a running action adds.
    pub arriving_aliases: BTreeSet<(u64, Ipv4Addr)>,
    pub failing_domains: HashMap<String, Failure>,
}

impl Project {
    pub fn new(first_id: u64) -> Self {
        Self {
            next_id: first_id,
            actions: Actions::new(first_id),
            ..Self::default()
        }
    }

    pub fn next_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn identities(&self, kind: Kind) -> Vec<&Identity> {
        match kind {
            Kind::Server => self.servers.values().map(|found| &found.identity).collect(),
            Kind::LoadBalancer => self
                .load_balancers
                .values()
                .map(|found| &found.identity)
                .collect(),
            Kind::Network => self
                .networks
                .values()
                .map(|found| &found.identity)
                .collect(),
            Kind::Certificate => self
                .certificates
                .values()
                .map(|found| &found.identity)
                .collect(),
            Kind::FloatingIp => self
                .floating_ips
                .values()
                .map(|found| &found.identity)
                .collect(),
            Kind::Firewall => self
                .firewalls
                .values()
                .map(|found| &found.identity)
                .collect(),
        }
    }

    pub fn identity(&mut self, Resource { kind, id }: Resource) -> Option<&mut Identity> {
        match kind {
            Kind::Server => self.servers.get_mut(&id).map(|found| &mut found.identity),
            Kind::LoadBalancer => self
                .load_balancers
                .get_mut(&id)
                .map(|found| &mut found.identity),
            Kind::Network => self.networks.get_mut(&id).map(|found| &mut found.identity),
            Kind::Certificate => self
                .certificates
                .get_mut(&id)
                .map(|found| &mut found.identity),
            Kind::FloatingIp => self
                .floating_ips
                .get_mut(&id)
                .map(|found| &mut found.identity),
            Kind::Firewall => self.firewalls.get_mut(&id).map(|found| &mut found.identity),
        }
    }

    pub fn render(&self, Resource { kind, id }: Resource, options: &Options) -> Value {
        match kind {
            Kind::Server => self.servers.get(&id).map(|found| found.render(self)),
            Kind::LoadBalancer => self
                .load_balancers
                .get(&id)
                .map(|found| found.render(self, options)),
            Kind::Network => self.networks.get(&id).map(|found| found.render(self)),
            Kind::Certificate => self.certificates.get(&id).map(|found| found.render(self)),
            Kind::FloatingIp => self.floating_ips.get(&id).map(FloatingIp::render),
            Kind::Firewall => self.firewalls.get(&id).map(|found| found.render(self)),
        }
        .into()
    }

    /// Targets go with their server or their private network. Routes stay.
    pub fn drop_dangling_targets(&mut self) {
        for balancer in self.load_balancers.values_mut() {
            let network = balancer.network();
            balancer
                .targets
                .retain(|target| target.still_resolves(&self.servers, network));
        }
    }
}
