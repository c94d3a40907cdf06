//! Load balancers that are adopted, shared, left or another cluster's.

use fixtures::labels;
use hccmd::model::hetzner::LoadBalancer;

use super::world::*;

const EDGE: (&str, &str) = ("name", "edge");

fn adopted() -> LoadBalancer {
    LoadBalancer {
        listeners: [listener(80, 30_080), listener(6443, 6443)].into(),
        targets: [public(1), public(2)].into(),
        ..terraformed()
    }
}

fn another_clusters() -> LoadBalancer {
    LoadBalancer {
        labels: labels([
            ("hccmd/cluster", "blue"),
            ("hcloud-ccm/service-uid", "theirs"),
        ]),
        ..terraformed()
    }
}

#[test]
fn an_adopted_one_only_gains() {
    let mut world = World::new(&[]);
    world.put_service(service("web", &[80, 6443], &[EDGE, ("type", "lb21")]));
    world.put_balancer(terraformed());
    world.assert_plan();
}

#[test]
fn an_adopted_one_loses_only_what_we_added() {
    let mut world = World::new(&[]);
    world.serve(web(&[EDGE]), terraformed());
    world.put_balancer(adopted());
    world.put_service(leaving(web(&[EDGE])));
    world.assert_plan();
}

#[test]
fn claims_outlast_an_action_that_may_still_run() {
    let mut world = World::new(&[]);
    world.serve(web(&[EDGE]), terraformed());
    world.put_service(leaving(web(&[EDGE])));
    world.assert_plan();
}

#[test]
fn a_foreign_listener_keeps_a_private_service_out() {
    let mut world = World::networked();
    world.put_service(web(&[EDGE, ("disable-public-network", "true")]));
    world.put_balancer(LoadBalancer {
        attachment: attached().attachment,
        ..terraformed()
    });
    world.assert_plan();
}

#[test]
fn the_older_service_wins_a_shared_port_and_setting() {
    let mut world = World::new(&[]);
    world.serve(
        web(&[EDGE, ("type", "lb11")]),
        LoadBalancer {
            name: "edge".into(),
            ..ours()
        },
    );
    let mut younger = service("mail", &[25, 80], &[EDGE, ("type", "lb31")]);
    younger["metadata"]["creationTimestamp"] = json!("2027-01-15T08:00:00Z");
    younger["spec"]["ports"][1]["nodePort"] = json!(31_080);
    world.put_service(younger);
    world.assert_plan();
}

#[test]
fn another_namespace_is_kept_out() {
    let mut world = World::new(&[]);
    world.serve(
        web(&[EDGE]),
        LoadBalancer {
            name: "edge".into(),
            ..ours()
        },
    );
    let mut outsider = service("mail", &[25], &[EDGE]);
    outsider["metadata"]["namespace"] = json!("post");
    world.put_service(outsider);
    world.assert_plan();
}

#[test]
fn another_clusters_is_left_alone() {
    let mut world = World::new(&[]);
    world.put_service(web(&[EDGE]));
    world.put_balancer(another_clusters());
    world.assert_plan();
}

#[test]
fn a_takeover_begins_with_the_labels() {
    let mut world = World::new(&[]);
    world.put_service(web(&[EDGE, ("hccmd/take-over-from", "blue")]));
    world.put_balancer(another_clusters());
    world.assert_plan();
}

#[test]
fn a_takeover_whose_labels_are_refused_changes_nothing() {
    let mut world = World::new(&[]);
    world.put_service(web(&[EDGE, ("hccmd/take-over-from", "blue")]));
    world.put_balancer(another_clusters());
    world.refuse_next();
    world.assert_plan();
}

#[test]
fn a_new_name_leaves_the_old_listeners_serving() {
    let mut world = World::new(&[]);
    world.serve(web(&[EDGE]), adopted());
    world.put_service(served(web(&[("name", "egde")])));
    world.assert_plan();
}
