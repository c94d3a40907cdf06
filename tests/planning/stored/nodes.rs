//! Nodes that join, fail and go.

use hccmd::model::hetzner::{Server, ServerId};

use super::world::*;

fn joining(name: &str, address: &str) -> Value {
    json!({
        "metadata": {"name": name, "uid": name},
        "spec": {"taints": [{"key": "node.cloudprovider.kubernetes.io/uninitialized", "effect": "NoSchedule"}]},
        "status": {"addresses": [{"type": "InternalIP", "address": address}]},
    })
}

fn not_ready(id: u8) -> Value {
    let mut node = node(id, false);
    node["status"]["conditions"][0]["status"] = json!("Unknown");
    node
}

#[test]
fn a_cluster_at_rest_only_reads() {
    let world = World::new(&[]);
    world.assert_plan();
}

#[test]
fn a_new_node_is_initialised() {
    let mut world = World::networked();
    world.add_server(3);
    world.put_node(joining("n3", "10.0.0.3"));
    world.assert_plan();
}

#[test]
fn a_namesake_with_another_public_address_is_no_match() {
    let mut world = World::new(&[]);
    world.add_server(3);
    world.put_node(joining("n3", "192.0.2.99"));
    world.assert_plan();
}

#[test]
fn a_k3s_node_is_not_given_an_address_that_its_certificate_lacks() {
    let mut world = World::networked();
    let mut node = node(2, false);
    node["status"]["nodeInfo"] = json!({"kubeletVersion": "v1.34.3+k3s1"});
    world.put_node(node);
    world.assert_plan();
}

#[test]
fn the_node_of_a_stopped_server_is_tainted() {
    let mut world = World::new(&[]);
    let server = world.snapshot.inventory.servers.get(ServerId(2)).unwrap();
    let stopped = Server {
        off: true,
        ..Server::clone(server)
    };
    world
        .snapshot
        .inventory
        .servers
        .learn(stopped.id, Some(stopped));
    world.put_node(not_ready(2));
    world.assert_plan();
}

#[test]
fn a_server_that_the_list_lacks_is_asked_for() {
    let mut world = World::new(&[]);
    world.put_node(not_ready(3));
    world.assert_plan();
}

#[test]
fn nodes_of_deleted_servers_go_up_to_the_limit() {
    let mut world = World::new(&[("nodes.max_deletions", "1")]);
    for id in [3, 4] {
        world.put_node(not_ready(id));
        world
            .snapshot
            .inventory
            .servers
            .learn(ServerId(id.into()), None);
    }
    world.assert_plan();
}

#[test]
fn another_projects_token_halts_everything() {
    let mut world = World::new(&[]);
    world.put_service(web(&[]));
    for id in [1, 2] {
        world.snapshot.inventory.servers.learn(ServerId(id), None);
    }
    world.assert_plan();
}
