//! Data for tests of the pure code.

use std::sync::Arc;

use kube::runtime::watcher::Event;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{
    Labels,
    cluster::ledger::Mark,
    config::{Settings, value::LabelValue},
    hetzner::{
        model::{Attachment, Location, NetworkId, Server, ServerId},
        write::Write,
    },
    plan::{Snapshot, Source, Step, plan},
};

/// The same cases on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` choose others.
pub fn seeded(cases: u32) -> Config {
    let chosen = Config::default();
    let is_set = |name: &str| std::env::var_os(name).is_some();
    Config {
        cases: if is_set("PROPTEST_CASES") { chosen.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { chosen.rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        ..chosen
    }
}

pub fn labels<const N: usize>(pairs: [(&str, &str); N]) -> Labels {
    pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}

/// A snapshot in which every source has just been read, built from the same JSON that the APIs send.
pub struct Scene {
    pub snapshot: Snapshot,
    servers: Vec<Server>,
}

pub const NETWORK: NetworkId = NetworkId(1);

impl Scene {
    pub fn new(configure: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = Settings { cluster_name: Some(LabelValue("test".into())), ..Settings::default() };
        configure(&mut settings);
        let mut snapshot = Snapshot::new(settings.into(), false);
        (snapshot.nodes.synced, snapshot.services.synced) = (true, true);
        let lists = [
            Source::Servers,
            Source::Networks,
            Source::LoadBalancers,
            Source::Certificates,
            Source::Metadata,
        ];
        snapshot.read_at.extend(lists.map(|source| (source, snapshot.now)));
        Self { snapshot, servers: Vec::new() }
    }

    /// Server `n<id>`, with the addresses `203.0.113.<id>` and `10.0.0.<id>`.
    pub fn add_server(&mut self, id: u8) {
        self.servers.push(Server {
            id: ServerId(id.into()),
            name: format!("n{id}"),
            kind: "cx23".into(),
            location: Location { name: "fsn1".into(), network_zone: "eu-central".into() },
            ipv4: Some([203, 0, 113, id].into()),
            attachments: vec![Attachment {
                network: NETWORK,
                ip: [10, 0, 0, id].into(),
                alias_ips: Vec::new(),
            }],
            ..Server::default()
        });
        self.snapshot.inventory.servers.replace(self.servers.clone());
    }

    /// An initialised Node of server `id`, with the pod range `10.244.<id>.0/24`.
    pub fn add_node(&mut self, id: u8, ready: bool) {
        self.put_node(json!({
            "metadata": {"name": format!("n{id}"), "uid": format!("n{id}")},
            "spec": {"providerID": format!("hcloud://{id}"), "podCIDRs": [format!("10.244.{id}.0/24")]},
            "status": {"conditions": [{"type": "Ready", "status": if ready { "True" } else { "Unknown" }}]},
        }));
    }

    pub fn put_node(&mut self, node: Value) {
        self.snapshot.nodes.observe(
            Event::Apply(serde_json::from_value(node).unwrap()),
            self.snapshot.now,
            |_| true,
        );
    }

    pub fn put_service(&mut self, service: Value) {
        self.snapshot.services.observe(
            Event::Apply(serde_json::from_value(service).unwrap()),
            self.snapshot.now,
            |_| true,
        );
    }

    pub fn steps(&self) -> Vec<Step> {
        plan(&self.snapshot).jobs.into_iter().flat_map(|job| job.steps).collect()
    }

    /// Returns the plan's writes to Hetzner, and stores its marks.
    pub fn writes(&mut self) -> Vec<Write> {
        let mut writes = Vec::new();
        for step in self.steps() {
            let ledger = Arc::make_mut(&mut self.snapshot.ledger);
            match step {
                Step::Hetzner(write) => writes.push(write),
                Step::Record(Mark::Routes(network, claims)) => drop(ledger.routes.insert(network, claims)),
                Step::Record(Mark::LoadBalancer(id, record)) => {
                    ledger.load_balancers.extend(record.map(|record| (id, record)))
                }
                _ => {}
            }
        }
        writes
    }
}
