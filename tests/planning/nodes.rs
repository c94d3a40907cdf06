//! Which Nodes are matched and deleted.

use fixtures::{Scene, seeded};
use hccmd::{
    model::{
        ProviderId,
        hetzner::{RobotNumber, ServerId},
        kubernetes::node::NodeChange,
    },
    plan::Step,
    text::value::Number,
};
use proptest::{collection, prelude::*};
use serde_json::json;

#[test]
fn reads_every_provider_id_form_and_no_other() {
    assert_eq!(
        ProviderId::parse("hcloud://9007199254740991"),
        Some(ProviderId::Cloud(ServerId(9_007_199_254_740_991)))
    );
    for text in ["hrobot://7", "hcloud://bm-7"] {
        assert_eq!(
            ProviderId::parse(text),
            Some(ProviderId::Robot(RobotNumber(7)))
        );
    }
    for text in [
        "k3s://7",
        "hcloud://",
        "hcloud://0",
        "hcloud://-1",
        "hcloud://7/../8",
        "hcloud://99999999999999999999",
    ] {
        assert_eq!(ProviderId::parse(text), None, "{text}");
    }
}

#[test]
fn a_machine_elsewhere_does_not_get_a_working_nodes_server_by_its_lan_address() {
    let mut scene = Scene::new(|_| {});
    scene.add_server(2);
    scene.add_node(2, true);
    scene.put_node(json!({
        "metadata": {"name": "home", "uid": "home", "annotations": {"alpha.kubernetes.io/provided-node-ip": "10.0.0.2"}},
        "spec": {"taints": [{"key": "node.cloudprovider.kubernetes.io/uninitialized", "effect": "NoSchedule"}]},
    }));
    assert!(
        !scene
            .steps()
            .iter()
            .any(|step| matches!(step, Step::Node(node, ..) if node.name == "home"))
    );
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Known {
    Listed,
    Unlisted,
    Gone,
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn exactly_the_unready_nodes_of_servers_proven_gone_are_deleted_up_to_the_cap(
        nodes in collection::vec((prop::sample::select(&[Known::Listed, Known::Unlisted, Known::Gone]), any::<bool>()), 1..8),
        cap in 0..4u32,
    ) {
        let mut scene = Scene::new(|settings| settings.max_deletions = Number(cap));
        for (id, &(known, ready)) in (1..).zip(&nodes) {
            scene.add_node(id, ready);
            match known {
                Known::Listed => scene.add_server(id),
                Known::Gone => scene.snapshot.inventory.servers.learn(ServerId(id.into()), None),
                Known::Unlisted => {}
            }
        }
        let deleted = scene.steps().into_iter().filter_map(|step| match step {
            Step::Node(node, _, NodeChange::Delete) => Some(node.name),
            _ => None,
        });
        let sees_the_project = nodes.iter().any(|node| node.0 == Known::Listed);
        let doomed = (1..).zip(&nodes).filter(|(_, node)| sees_the_project && **node == (Known::Gone, false));
        prop_assert_eq!(Vec::from_iter(deleted), Vec::from_iter(doomed.map(|(id, _)| format!("n{id}")).take(cap as usize)));
    }
}
