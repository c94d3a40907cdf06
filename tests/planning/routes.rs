//! Routes, from any table.

use std::collections::BTreeSet;

use fixtures::{NETWORK, Scene, seeded};
use hccmd::{
    model::hetzner::{Network, Route, ServerId, write::Write},
    text::value::ResourceName,
};
use proptest::{collection, prelude::*};

fn route(range: u8, host: u8) -> Route {
    Route {
        destination: format!("10.244.{range}.0/24").parse().unwrap(),
        gateway: [10, 0, 0, host].into(),
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    /// Servers 1 to 6 exist, so a gateway above that is dead.
    #[test]
    fn converges_removing_only_routes_with_a_dead_gateway(
        nodes in collection::btree_set(1..=6u8, 1..5),
        existing in collection::btree_map(1..=9u8, 1..=9u8, 0..8),
    ) {
        let mut scene = Scene::new(|settings| {
            settings.network = Some(ResourceName("1".into()));
            settings.cluster_cidr = vec!["10.244.0.0/16".parse().unwrap()];
        });
        (1..=6).for_each(|id| scene.add_server(id));
        nodes.iter().for_each(|&id| scene.add_node(id, true));
        let routes = existing.iter().map(|(&range, &host)| route(range, host)).collect();
        let mut network = Network { id: NETWORK, routes, servers: (1..=6).map(ServerId).collect(), ..Network::default() };

        scene.snapshot.inventory.networks.replace(vec![network.clone()]);
        for write in scene.writes() {
            match write {
                Write::AddRoute(_, added) => {
                    prop_assert!(network.routes.iter().all(|other| other.destination != added.destination));
                    network.routes.push(added);
                }
                Write::DeleteRoute(_, deleted) => network.routes.retain(|other| *other != deleted),
                other => panic!("{other}"),
            }
        }
        let mut expected: std::collections::BTreeMap<u8, u8> = nodes.iter().map(|&id| (id, id)).collect();
        expected.extend(existing.iter().filter(|(_, host)| **host <= 6));
        let expected: BTreeSet<Route> = expected.into_iter().map(|(range, host)| route(range, host)).collect();
        prop_assert_eq!(BTreeSet::from_iter(network.routes.iter().copied()), expected);

        scene.snapshot.inventory.networks.replace(vec![network]);
        prop_assert_eq!(scene.writes(), []);
    }
}
