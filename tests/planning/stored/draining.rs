//! Zero-downtime mode.

use hccmd::{
    model::{
        hetzner::LoadBalancer,
        kubernetes::{
            helper_change::{HelperChange, service_json, slice_json},
            store::List,
        },
    },
    plan::Step,
};

use super::world::*;

/// The Service `web` in zero-downtime mode, and a gated pod of it on `n1`.
fn opted_in(policy: &str) -> World {
    let mut world = World::new(&[]);
    let mut service = web(&[("hccmd/zero-downtime", "true")]);
    service["spec"]["externalTrafficPolicy"] = json!(policy);
    world.serve(service, ours());
    world.put_pod(json!({
        "metadata": {"namespace": "default", "name": "web-1", "uid": "web-1", "labels": {"app": "web"}},
        "spec": {
            "nodeName": "n1", "readinessGates": [{"conditionType": "hccmd/load-balancer-ready"}],
            "containers": [{"lifecycle": {"preStop": {"sleep": {"seconds": 30}}}}],
        },
        "status": {"podIPs": [{"ip": "10.244.1.5"}], "conditions": [{"type": "ContainersReady", "status": "True"}]},
    }));
    world.snapshot.pod_scope = world.plan().pod_scope.unwrap();
    world.snapshot.objects.slices.synced = true;
    world.pass(0);
    world
}

/// Makes the helpers, and then each slice.
fn make_helpers(world: &mut World) {
    let stored = |mut object: Value| {
        object["metadata"]["namespace"] = json!("default");
        object["metadata"]["uid"] = object["metadata"]["name"].clone();
        object
    };
    let mut node_port = 31_000;
    for _ in 0..3 {
        for step in world.steps() {
            let Step::Helper(change) = step else { continue };
            match HelperChange::clone(&change) {
                HelperChange::PutService {
                    name,
                    helping,
                    owner,
                    ports,
                    ..
                } => {
                    let mut helper = stored(service_json(&name, &helping, &owner, &ports));
                    node_port += 1;
                    helper["spec"]["ports"][0]["nodePort"] = json!(node_port);
                    helper["spec"]["ports"][0]["protocol"] = json!("TCP");
                    world.put_service(helper);
                }
                HelperChange::PutSlice {
                    name,
                    slice,
                    helper,
                    ..
                } => world.put_slice(stored(slice_json(&name, &slice, &helper))),
                HelperChange::DeleteSlice(slice) => {
                    world.put_slice(stored(json!({"metadata": {"name": slice.name}})))
                }
                other => panic!("{other}"),
            }
        }
        world.pass(0);
    }
}

#[test]
fn the_helpers_come_first() {
    let world = opted_in("Local");
    world.assert_plan();
}

#[test]
fn listeners_wait_for_kube_proxy_to_learn_the_helpers() {
    let mut world = opted_in("Local");
    make_helpers(&mut world);
    world.assert_plan();
}

#[test]
fn listeners_move_to_helpers_that_work() {
    let mut world = opted_in("Local");
    make_helpers(&mut world);
    world.pass(10);
    world.assert_plan();
}

#[test]
fn with_policy_cluster_only_the_check_moves() {
    let mut world = opted_in("Cluster");
    make_helpers(&mut world);
    world.pass(10);
    world.assert_plan();
}

#[test]
fn helpers_that_cannot_be_made_are_set_aside() {
    let mut world = opted_in("Local");
    world.pass(15);
    world.assert_plan();
}

#[test]
fn an_invalid_annotation_keeps_no_listener_on_broken_helpers() {
    let mut world = opted_in("Local");
    make_helpers(&mut world);
    let (port, mut wired) = listener(80, 31_001);
    wired.health_check.port = 31_002;
    world.put_balancer(LoadBalancer {
        listeners: [(port, wired)].into(),
        ..ours()
    });
    let mut service = web(&[("hccmd/zero-downtime", "true"), ("protocol", "smoke")]);
    service["spec"]["externalTrafficPolicy"] = json!("Local");
    world.put_service(served(service));
    world
        .snapshot
        .objects
        .slices
        .replace(List::begin(), std::time::Instant::now());
    world.pass(0);
    world.pass(15);

    let steps: Vec<String> = world.steps().iter().filter_map(Step::describe).collect();
    let back = "update listener 80 to port 30080 (tcp, tcp check of 30080 every 15s)";
    assert!(steps.iter().any(|step| step == back), "{steps:#?}");
    world.assert_plan();
}
