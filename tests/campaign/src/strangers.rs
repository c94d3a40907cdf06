//! Other people's servers with our names and addresses, and Nodes that resemble them.

use std::collections::{BTreeMap, BTreeSet};

use hetzner_simulator::{ServerSpec, Simulator};

use crate::{
    Kind, Stage,
    history::{Flavour, StrangerEvent},
    machines::registration,
    model::{Model, Node, node_name},
};

/// A Node that is not at Hetzner, and the server that it could be taken for.
struct Outsider {
    flavour: Flavour,
    private_ip: &'static str,
    public_ip: Option<&'static str>,
    server_name: &'static str,
    /// Otherwise the server has the Node's private address, in another network.
    is_in_our_network: bool,
}

pub const OUTSIDERS: usize = CAST.len();
/// The nth is the Node `x<n>`.
const CAST: [Outsider; 4] = [
    Outsider {
        flavour: Flavour::Plain,
        private_ip: "10.0.2.5",
        public_ip: None,
        server_name: "unrelated",
        is_in_our_network: false,
    },
    Outsider {
        flavour: Flavour::Plain,
        private_ip: "192.168.7.1",
        public_ip: Some("203.0.113.1"),
        server_name: "x1.staging.example.com",
        is_in_our_network: true,
    },
    Outsider {
        flavour: Flavour::Plain,
        private_ip: "192.168.7.2",
        public_ip: Some("203.0.113.2"),
        server_name: "x2",
        is_in_our_network: true,
    },
    Outsider {
        flavour: Flavour::K3s,
        private_ip: "10.0.2.8",
        public_ip: None,
        server_name: "x3",
        is_in_our_network: false,
    },
];
const FIRST_OUTSIDER_RANGE: usize = 100;

#[derive(Default)]
pub struct Strangers {
    /// The names of the outsiders that are Nodes now.
    pub outsiders: BTreeSet<String>,
    /// By machine, the server that has its former address, and that address.
    squatters: BTreeMap<usize, (u64, String)>,
    other_network: Option<u64>,
    server_names: BTreeSet<String>,
}

impl Strangers {
    pub fn evict_squatter(&mut self, hetzner: &Simulator, machine: usize) {
        if let Some((id, _)) = self.squatters.remove(&machine) {
            hetzner.delete_server(id);
        }
    }

    pub fn squats_at(&self, ip: &str) -> bool {
        self.squatters.values().any(|(_, own)| own == ip)
    }

    fn other_network(&mut self, hetzner: &Simulator) -> u64 {
        *self
            .other_network
            .get_or_insert_with(|| hetzner.add_network("staging", "10.0.0.0/8", "10.0.0.0/16"))
    }

    fn add_once(&mut self, hetzner: &Simulator, name: &str, network: u64, ip: &str) {
        if self.server_names.insert(name.into()) {
            hetzner.add_server(ServerSpec::new(name).private_ip(network, ip));
        }
    }
}

pub async fn apply(stage: &mut impl Stage, model: &mut Model, event: StrangerEvent) {
    let Model {
        strangers,
        machines,
        scenery,
        ..
    } = model;
    match event {
        StrangerEvent::ToggleOutsider(number) => {
            toggle_outsider(stage, strangers, scenery.network, number).await
        }
        StrangerEvent::Lookalike(slot) => {
            let network = strangers.other_network(stage.hetzner());
            let name = format!("{}.staging.example.com", node_name(slot));
            strangers.add_once(
                stage.hetzner(),
                &name,
                network,
                &format!("10.0.0.{}", 100 + slot),
            );
        }
        StrangerEvent::Squat(slot) => {
            let machine = &machines[slot];
            let Some(ip) = &machine.last_private_ip else {
                return;
            };
            if machine.server.is_none() && !machine.is_robot && !strangers.squats_at(ip) {
                let spec =
                    ServerSpec::new(format!("squatter-{slot}")).private_ip(scenery.network, ip);
                strangers
                    .squatters
                    .insert(slot, (stage.hetzner().add_server(spec), ip.clone()));
            }
        }
    }
}

async fn toggle_outsider(
    stage: &mut impl Stage,
    strangers: &mut Strangers,
    our_network: u64,
    number: usize,
) {
    let name = format!("x{number}");
    if strangers.outsiders.remove(&name) {
        return stage.delete(Kind::Node, &name).await;
    }
    let outsider = &CAST[number];
    let hetzner = stage.hetzner();
    if outsider.is_in_our_network {
        strangers.add_once(
            hetzner,
            outsider.server_name,
            our_network,
            &format!("10.0.0.{}", 210 + number),
        );
    } else {
        let network = strangers.other_network(hetzner);
        strangers.add_once(hetzner, outsider.server_name, network, outsider.private_ip);
    }
    let node = Node {
        own_ip: Some(outsider.private_ip.into()),
        own_public_ip: outsider.public_ip.map(Into::into),
        ..Node::new(outsider.flavour, FIRST_OUTSIDER_RANGE + number)
    };
    stage.create(Kind::Node, registration(&name, &node)).await;
    strangers.outsiders.insert(name);
}
