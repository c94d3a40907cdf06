//! Load balancers, from any state.

use std::collections::{BTreeMap, BTreeSet};

use fixtures::{Scene, labels, seeded};
use hccmd::{
    config::annotations::Annotations,
    model::hetzner::{
        Listener, LoadBalancer, LoadBalancerId, LoadBalancerType, ServerId, Target,
        write::{Change, NewLoadBalancer, Placement, Write},
    },
    plan::{Blame, Outcome},
};
use proptest::{collection, prelude::*};
use serde_json::{Value, json};

fn service(ports: &BTreeSet<u16>, annotations: BTreeMap<String, String>) -> Value {
    let ports: Vec<Value> = ports
        .iter()
        .map(|port| json!({"protocol": "TCP", "port": port, "nodePort": 30_000 + port}))
        .collect();
    json!({
        "metadata": {"namespace": "default", "name": "web", "uid": "web", "annotations": annotations},
        "spec": {"type": "LoadBalancer", "ports": ports},
    })
}

fn target(id: u8) -> Target {
    Target::Server {
        id: ServerId(id.into()),
        private: false,
    }
}

/// Applies the plans until one is empty, holding each step to Hetzner's limits.
fn converge(scene: &mut Scene, balancer: &mut LoadBalancer) {
    for _ in 0..4 {
        scene
            .snapshot
            .inventory
            .load_balancers
            .replace(vec![balancer.clone()]);
        let writes = scene.writes();
        if writes.is_empty() {
            return;
        }
        for write in writes {
            let Write::ChangeLoadBalancer(_, change) = write else {
                panic!("{write}")
            };
            let had_effect = match change {
                Change::AddListener(new) => {
                    balancer.listeners.insert(new.listen_port, *new).is_none()
                }
                Change::UpdateListener(new) => {
                    balancer.listeners.insert(new.listen_port, *new).is_some()
                }
                Change::RemoveListener(port) => balancer.listeners.remove(&port).is_some(),
                Change::AddTarget(added) => balancer.targets.insert(added),
                Change::RemoveTarget(removed) => balancer.targets.remove(&removed),
                other => panic!("{other}"),
            };
            assert!(had_effect && balancer.listeners.len() <= 5 && balancer.targets.len() <= 4);
        }
    }
    panic!("no fixed point: {balancer:?}");
}

#[test]
fn an_invalid_service_keeps_exactly_the_listeners_that_lead_to_it() {
    let mut scene = Scene::new(|_| {});
    scene.add_server(1);
    scene.add_node(1, true);
    let annotations = labels([("load-balancer.hetzner.cloud/protocol", "smoke")]);
    scene.put_service(service(&[1, 2, 3].into(), annotations));
    let listener = |(listen_port, destination_port)| {
        (
            listen_port,
            Listener {
                listen_port,
                destination_port,
                ..Listener::default()
            },
        )
    };
    let its_own = (1, 30_001);
    let under_an_old_number = (7, 30_003);
    let the_last_holders = (2, 31_000);
    let stray = (8, 31_001);
    let mut balancer = LoadBalancer {
        id: LoadBalancerId(1),
        name: "aweb".into(),
        labels: labels([("hccmd/cluster", "test"), ("hcloud-ccm/service-uid", "web")]),
        public_enabled: true,
        kind: LoadBalancerType {
            max_services: 5,
            max_targets: 4,
            ..LoadBalancerType::default()
        },
        listeners: [its_own, under_an_old_number, the_last_holders, stray]
            .map(listener)
            .into(),
        ..LoadBalancer::default()
    };
    converge(&mut scene, &mut balancer);
    assert_eq!(
        balancer.listeners,
        [its_own, under_an_old_number].map(listener).into()
    );
}

#[test]
fn a_refusal_is_remembered_only_while_it_can_matter() {
    let mut scene = Scene::new(|_| {});
    scene.add_server(1);
    scene.add_node(1, true);
    scene.put_service(service(&[80].into(), labels([])));
    let now = scene.snapshot.now;
    let new = NewLoadBalancer {
        name: "aweb".into(),
        kind: "lb11".into(),
        placement: Placement::Location("fsn1".into()),
        labels: labels([("hccmd/cluster", "test"), ("hcloud-ccm/service-uid", "web")]),
        algorithm: None,
        public: true,
        ipv4: None,
        ipv6: None,
        network: None,
        listeners: Vec::new(),
        targets: Vec::new(),
    };
    let balancer = LoadBalancer {
        id: LoadBalancerId(1),
        name: new.name.clone(),
        labels: new.labels.clone(),
        ..LoadBalancer::default()
    };
    let create = Write::CreateLoadBalancer(new.into());
    let change = Write::ChangeLoadBalancer(balancer.id, Change::AddTarget(target(1)));
    let is_remembered = |scene: &mut Scene, write: &Write, listed: &[LoadBalancer]| {
        let snapshot = &mut scene.snapshot;
        let refused = Outcome::Refused {
            cause: "no".into(),
            blame: Blame::Content,
        };
        snapshot.writes.record(write, refused, now);
        snapshot.inventory.load_balancers.replace(listed.to_vec());
        snapshot.advance(now, snapshot.wall_clock, snapshot.ledger.clone());
        snapshot.writes.last(write).is_some()
    };
    let listed = [balancer];
    assert!(is_remembered(&mut scene, &create, &[]));
    assert!(!is_remembered(&mut scene, &create, &listed));
    assert!(is_remembered(&mut scene, &change, &listed));
    // This gives the load balancer its record.
    scene.writes();
    assert!(
        is_remembered(&mut scene, &change, &[]),
        "a list may miss it"
    );
    scene.snapshot.ledger = Default::default();
    assert!(!is_remembered(&mut scene, &change, &[]));
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn from_any_state_ours_becomes_what_is_asked_and_an_adopted_one_only_gains(
        is_ours: bool,
        ports in collection::btree_set(1..9u16, 1..=5),
        old_ports in collection::btree_set(1..9u16, 0..=5),
        nodes in collection::btree_set(1..9u8, 1..=4),
        old_targets in collection::btree_set(1..9u8, 0..=4),
    ) {
        let mut scene = Scene::new(|_| {});
        (1..9).for_each(|id| scene.add_server(id));
        nodes.iter().for_each(|&id| scene.add_node(id, true));
        scene.put_service(service(&ports, labels([("load-balancer.hetzner.cloud/name", "edge")])));
        let before = LoadBalancer {
            id: LoadBalancerId(1),
            name: "edge".into(),
            labels: if is_ours { labels([("hccmd/cluster", "test"), ("hcloud-ccm/service-uid", "web")]) } else { labels([]) },
            public_enabled: true,
            kind: LoadBalancerType { max_services: 5, max_targets: 4, ..LoadBalancerType::default() },
            listeners: old_ports.iter().map(|&port| (port, Listener { listen_port: port, ..Listener::default() })).collect(),
            targets: old_targets.iter().copied().map(target).collect(),
            ..LoadBalancer::default()
        };
        let mut after = before.clone();
        converge(&mut scene, &mut after);

        let served = after.listeners.values().filter(|one| one.destination_port == 30_000 + one.listen_port).count();
        if is_ours {
            prop_assert_eq!((BTreeSet::from_iter(after.listeners.keys().copied()), served), (ports.clone(), ports.len()));
            prop_assert_eq!(after.targets, nodes.into_iter().map(target).collect());
        } else {
            prop_assert!(before.listeners.iter().all(|(port, listener)| after.listeners.get(port) == Some(listener)));
            prop_assert!(before.targets.is_subset(&after.targets));
            prop_assert_eq!(served, ports.difference(&old_ports).count().min(5 - old_ports.len()));
            prop_assert_eq!(after.targets.len(), nodes.union(&old_targets).count().min(4));
        }
    }

    #[test]
    fn any_annotation_is_refused_or_read_back_as_shown(row in 0..Annotations::TABLE.len(), text in "\\PC{0,12}|[0-9a-z*?.,/ ]{0,9}") {
        let row = &Annotations::TABLE[row];
        let mut read = Annotations::default();
        let mut again = Annotations::default();
        if (row.set)(&mut read, &text).is_ok() {
            prop_assert_eq!((row.set)(&mut again, &(row.show)(&read)), Ok(()));
            prop_assert_eq!(again, read);
        } else {
            prop_assert_eq!(read, Annotations::default());
        }
    }
}
