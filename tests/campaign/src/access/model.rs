//! What an access history has done, and what can be seen of its result.

use std::collections::BTreeSet;

use hetzner_simulator::{ServerSpec, Simulator};
use serde_json::Value;

use super::{NODES, SERVICES, generate::Wish};
use crate::{
    Kind, Stage, key_of,
    view::{SERVICE_UID, Target, id_of, list, targets, text},
};

pub const STRANGERS_ADDRESS: &str = "10.0.0.200";

/// A port, and one range that may reach it.
pub type Opening = (String, String);

pub struct Model {
    pub network: u64,
    /// The server that is not the cluster's. It has the operator's firewall.
    pub stranger: u64,
    /// The operator's firewall, as it was made.
    pub base: Value,
    pub hosts: [Host; NODES],
    pub services: [Option<Wish>; SERVICES.len()],
    /// The cluster's servers that have had the operator's firewall since the last rest.
    pub coverable: BTreeSet<u64>,
    /// What Services with Floating IPs have asked for since then.
    pub asked: BTreeSet<Opening>,
    /// Since then, hccmd's firewall was edited by hand, or a list has missed one.
    pub is_disturbed: bool,
    pub has_lost_ledger: bool,
    pub requests: Vec<Request>,
}

#[derive(Clone, Copy, Default)]
pub struct Host {
    pub server: Option<u64>,
    pub has_node: bool,
    pub has_base: bool,
    /// It had both at the last rest, and ever since.
    pub is_steady: bool,
}

/// Its name is its place among them.
pub struct Request {
    pub slot: usize,
    pub server: u64,
    pub is_honest: bool,
}

pub struct View {
    pub services: Vec<Value>,
    pub requests: Vec<Value>,
    pub balancers: Vec<Value>,
    pub firewalls: Vec<Value>,
}

impl Model {
    pub fn new(hetzner: &Simulator) -> Self {
        let network = hetzner.add_network("cluster", "10.0.0.0/8", "10.0.0.0/24");
        let stranger =
            hetzner.add_server(ServerSpec::new("mail").private_ip(network, STRANGERS_ADDRESS));
        hetzner.add_firewall("base", &["22"], &[stranger]);
        Self {
            network,
            stranger,
            base: hetzner.firewalls().remove(0),
            hosts: Default::default(),
            services: Default::default(),
            coverable: BTreeSet::new(),
            asked: BTreeSet::new(),
            is_disturbed: false,
            has_lost_ledger: false,
            requests: Vec::new(),
        }
    }

    pub fn servers(&self, test: impl Fn(&Host) -> bool) -> BTreeSet<u64> {
        let chosen = self.hosts.iter().filter(|host| test(host));
        chosen.filter_map(|host| host.server).collect()
    }

    pub fn floating_openings(&self) -> BTreeSet<Opening> {
        let opening = |(slot, wish): (usize, &Option<Wish>)| match *wish {
            Some(Wish::Floating { range }) => {
                let source = range.map_or("0.0.0.0/0".into(), source_range);
                Some((floating_port(slot).to_string(), source))
            }
            _ => None,
        };
        self.services
            .iter()
            .enumerate()
            .filter_map(opening)
            .collect()
    }
}

impl View {
    pub async fn of(stage: &mut impl Stage) -> Self {
        let services = stage.list(Kind::Service).await;
        let requests = stage.list(Kind::SigningRequest).await;
        // The daemon may write between the two reads.
        loop {
            let firewalls = stage.hetzner().firewalls();
            let balancers = stage.hetzner().load_balancers();
            if firewalls == stage.hetzner().firewalls() {
                return Self {
                    services,
                    requests,
                    balancers,
                    firewalls,
                };
            }
        }
    }

    pub fn service(&self, slot: usize) -> Option<&Value> {
        self.services
            .iter()
            .find(|one| key_of(one) == SERVICES[slot])
    }

    /// One whose Service was removed by force may be left.
    pub fn is_used(&self, balancer: &Value) -> bool {
        let mut services = self.services.iter();
        services.any(|one| one["metadata"]["uid"] == balancer["labels"][SERVICE_UID])
    }

    /// All but the operator's.
    pub fn own_firewalls(&self) -> &[Value] {
        &self.firewalls[1..]
    }

    pub fn covered(&self) -> BTreeSet<u64> {
        self.own_firewalls().iter().flat_map(servers_of).collect()
    }

    pub fn openings(&self) -> BTreeSet<Opening> {
        let own = self.own_firewalls().iter();
        own.flat_map(|one| openings_in(&one["rules"])).collect()
    }

    /// The types of its conditions.
    pub fn verdicts(&self, request: usize) -> Vec<&str> {
        let mut all = self.requests.iter();
        let found = all.find(|one| key_of(one) == request_name(request));
        let conditions = found.map_or(&[][..], |one| list(&one["status"]["conditions"]));
        conditions.iter().map(|one| text(&one["type"])).collect()
    }
}

pub fn request_name(number: usize) -> String {
    format!("request-{number}")
}

pub fn floating_port(slot: usize) -> usize {
    7000 + 2 * slot
}

pub fn source_range(number: u8) -> String {
    format!("192.0.2.{}/25", 128 * number)
}

pub fn servers_of(firewall: &Value) -> BTreeSet<u64> {
    let places = list(&firewall["applied_to"]).iter();
    places.map(|place| id_of(&place["server"])).collect()
}

pub fn openings_in(rules: &Value) -> BTreeSet<Opening> {
    let mut all = BTreeSet::new();
    for rule in list(rules) {
        for source in list(&rule["source_ips"]) {
            all.insert((text(&rule["port"]).into(), text(source).into()));
        }
    }
    all
}

pub fn public_targets(balancer: &Value) -> BTreeSet<u64> {
    let public = |target: Target| match target {
        Target::Server { id, private: false } => Some(id),
        _ => None,
    };
    targets(balancer).into_iter().filter_map(public).collect()
}

/// What its listeners need, if it has public targets.
pub fn needs_of(balancer: &Value) -> BTreeSet<Opening> {
    let mut all = BTreeSet::new();
    if public_targets(balancer).is_empty() {
        return all;
    }
    for listener in list(&balancer["services"]) {
        for (family, length) in [("ipv4", 32), ("ipv6", 128)] {
            let source = format!("{}/{length}", text(&balancer["public_net"][family]["ip"]));
            all.insert((listener["destination_port"].to_string(), source));
        }
    }
    all
}
