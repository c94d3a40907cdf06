//! What an address history has done, and what can be seen of its result.

use std::collections::{BTreeMap, BTreeSet};

use hetzner_simulator::{ServerSpec, Simulator};
use serde_json::{Value, json};

use super::{
    NODES, SERVICES,
    generate::{Name, Wish},
};
use crate::{
    Kind, Stage, key_of,
    view::{id_of, ingress, text},
};

pub const HELD: &str = "hccmd/held-addresses";

pub struct Model {
    pub network: u64,
    /// The server that is not the cluster's.
    pub stranger: u64,
    /// Each as its owner made it.
    pub terraform: Value,
    pub untouchable: [Value; 2],
    pub hosts: [Host; NODES],
    pub servers_had: BTreeSet<u64>,
    pub services: [Option<Service>; SERVICES.len()],
    /// The Nodes with a ready pod of each Service, as bits.
    pub pods: [u8; SERVICES.len()],
    /// The IDs of those that must never be deleted.
    pub retained: BTreeSet<u64>,
    /// The IDs of those that were assigned to the stranger by hand.
    pub lent: BTreeSet<u64>,
    /// Servers that lost their Node while the ledger did not show that they hold an address.
    pub forgotten: BTreeSet<u64>,
    /// Something has happened after which an address is kept, because nobody agreed to lose it.
    pub may_keep: bool,
    pub has_lost_ledger: bool,
    pub has_hidden: bool,
}

#[derive(Clone, Copy)]
pub struct Host {
    pub server: Option<u64>,
    pub has_agent: bool,
}

pub struct Service {
    pub wish: Wish,
    pub is_cluster_ip: bool,
    /// It has named Terraform's at some time, and may stay on it.
    pub has_adopted: bool,
    /// What it has published, and must keep, by whether that is IPv6.
    pub addresses: BTreeMap<bool, String>,
    /// A change of its wish is under way, so its address is judged only at rest.
    pub is_changing: bool,
    /// The IDs of its addresses that are on the control plane, which never fails.
    pub on_control_plane: BTreeSet<u64>,
}

pub struct View {
    pub nodes: Vec<Value>,
    pub services: Vec<Value>,
    pub ips: Vec<Value>,
}

impl Model {
    pub fn new(hetzner: &Simulator) -> Self {
        let network = hetzner.add_network("cluster", "10.0.0.0/8", "10.0.0.0/24");
        let stranger =
            hetzner.add_server(ServerSpec::new("mail").private_ip(network, "10.0.0.200"));
        let create = |name: Name, labels: Value, server: Option<u64>| {
            let body = json!({"name": name.text(), "type": "ipv4", "home_location": "fsn1", "labels": labels});
            let reply = hetzner.call("POST", "/floating_ips", body);
            let id = id_of(&reply.expect("a valid Floating IP")["floating_ip"]);
            hetzner.assign_floating_ip(id, server);
            let mut all = hetzner.floating_ips().into_iter();
            all.find(|ip| id_of(ip) == id).expect("it was just made")
        };
        let theirs = json!({"hccmd/cluster": "other", "hcloud-ccm/service-uid": "their-service"});
        Self {
            network,
            stranger,
            terraform: create(Name::Terraform, json!({"made-by": "terraform"}), None),
            untouchable: [
                create(Name::Held, json!({}), Some(stranger)),
                create(Name::OtherClusters, theirs, None),
            ],
            hosts: [Host {
                server: None,
                has_agent: true,
            }; NODES],
            servers_had: BTreeSet::new(),
            services: Default::default(),
            pods: Default::default(),
            retained: BTreeSet::new(),
            lent: BTreeSet::new(),
            forgotten: BTreeSet::new(),
            may_keep: false,
            has_lost_ledger: false,
            has_hidden: false,
        }
    }

    pub fn is_scenery(&self, ip: &Value) -> bool {
        let mut all = self.untouchable.iter().chain([&self.terraform]);
        all.any(|own| own["id"] == ip["id"])
    }

    /// Each with its slot.
    pub fn served(&self) -> impl Iterator<Item = (usize, &Service)> {
        let all = self.services.iter().enumerate();
        all.filter_map(|(slot, one)| Some((slot, one.as_ref().filter(|one| !one.is_cluster_ip)?)))
    }
}

impl Name {
    pub fn text(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Terraform => Some("terraform"),
            Self::Held => Some("mail"),
            Self::OtherClusters => Some("other-clusters"),
        }
    }
}

impl View {
    pub async fn of(stage: &mut impl Stage) -> Self {
        Self {
            nodes: stage.list(Kind::Node).await,
            services: stage.list(Kind::Service).await,
            ips: stage.hetzner().floating_ips(),
        }
    }

    pub fn service(&self, slot: usize) -> Option<&Value> {
        self.services
            .iter()
            .find(|one| key_of(one) == SERVICES[slot])
    }

    pub fn node(&self, name: &str) -> Option<&Value> {
        self.nodes.iter().find(|one| key_of(one) == name)
    }

    pub fn ip(&self, id: u64) -> Option<&Value> {
        self.ips.iter().find(|ip| id_of(ip) == id)
    }

    pub fn ip_at(&self, address: &str) -> Option<&Value> {
        self.ips.iter().find(|ip| address_of(ip) == address)
    }

    pub fn published(&self, slot: usize) -> Vec<String> {
        let entries = self.service(slot).map_or(&[][..], ingress).iter();
        entries.map(|entry| text(&entry["ip"]).to_owned()).collect()
    }
}

pub fn address_of(ip: &Value) -> String {
    text(&ip["ip"]).replace("/64", "1")
}

pub fn is_ipv6(address: &str) -> bool {
    address.contains(':')
}
