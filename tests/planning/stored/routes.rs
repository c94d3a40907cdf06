//! Routes that are missing, stale or in the way.

use fixtures::NETWORK;
use hccmd::model::hetzner::write::Write;

use super::world::*;

#[test]
fn missing_routes_are_claimed_and_added() {
    let mut world = World::new(&[NETWORKED, ("routes.cluster_cidr", "10.244.0.0/16")]);
    world.put_routes(&[(1, 1)]);
    world.assert_plan();
}

#[test]
fn a_route_to_nowhere_makes_way() {
    let mut world = World::new(&[NETWORKED, ("routes.cluster_cidr", "10.244.0.0/16")]);
    world.put_routes(&[(1, 1), (2, 9)]);
    world.assert_plan();
}

#[test]
fn a_foreign_route_in_the_way_stays() {
    let mut world = World::new(&[NETWORKED, ("routes.cluster_cidr", "10.244.0.0/16")]);
    world.put_routes(&[(1, 1), (2, 1)]);
    world.assert_plan();
}

#[test]
fn a_refused_route_holds_up_no_other() {
    let mut world = World::new(&[NETWORKED, ("routes.cluster_cidr", "10.244.0.0/16")]);
    world.refuse(Write::AddRoute(NETWORK, route(1, 1)));
    world.assert_plan();
}

#[test]
fn a_claimed_route_follows_its_node_to_a_new_range() {
    let mut world = World::new(&[NETWORKED, ("routes.cluster_cidr", "10.244.0.0/16")]);
    world.put_routes(&[(1, 1), (2, 2)]);
    world.record();
    let mut node = node(2, true);
    node["spec"]["podCIDRs"] = json!(["10.244.5.0/24"]);
    world.put_node(node);
    world.assert_plan();
}
