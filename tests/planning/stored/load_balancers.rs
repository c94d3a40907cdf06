//! A load balancer that is all ours.

use hccmd::model::hetzner::{LoadBalancer, write::Change};

use super::world::*;

const PRIVATE: (&str, &str) = ("disable-public-network", "true");

#[test]
fn a_new_one_is_made_whole() {
    let mut world = World::networked();
    let annotations = [
        ("use-private-ip", "true"),
        ("algorithm-type", "least_connections"),
        ("hccmd/port.443.uses-proxyprotocol", "true"),
    ];
    world.put_service(service("web", &[80, 443], &annotations));
    world.assert_plan();
}

#[test]
fn a_refused_creation_is_tried_without_targets() {
    let mut world = World::new(&[]);
    world.put_service(web(&[]));
    world.refuse_next();
    world.assert_plan();
}

#[test]
fn source_ranges_get_none() {
    let mut world = World::new(&[]);
    let mut service = web(&[]);
    service["spec"]["loadBalancerSourceRanges"] = json!(["192.0.2.0/24"]);
    world.put_service(service);
    world.assert_plan();
}

#[test]
fn its_addresses_are_published() {
    let mut world = World::networked();
    world.put_service(web(&[]));
    world.put_balancer(attached());
    world.assert_plan();
}

#[test]
fn one_that_is_right_is_left_alone() {
    let mut world = World::new(&[]);
    world.serve(web(&[]), ours());
    world.assert_plan();
}

#[test]
fn listeners_and_targets_are_added_before_any_is_removed() {
    let mut world = World::new(&[]);
    world.add_server(3);
    world.serve(
        service("web", &[443], &[]),
        LoadBalancer {
            targets: [public(1), public(3)].into(),
            ..ours()
        },
    );
    world.assert_plan();
}

#[test]
fn the_name_and_network_come_before_all_else() {
    let mut world = World::networked();
    world.serve(
        service(
            "web",
            &[80, 443],
            &[
                ("name", "shop"),
                ("type", "lb21"),
                ("use-private-ip", "true"),
            ],
        ),
        ours(),
    );
    world.assert_plan();
}

#[test]
fn settings_come_before_listeners() {
    let mut world = World::new(&[]);
    let annotations = [
        ("type", "lb21"),
        ("algorithm-type", "least_connections"),
        ("ipv4-rdns", "shop.example.com"),
        ("location", "hel1"),
    ];
    world.serve(service("web", &[80, 443], &annotations), ours());
    world.assert_plan();
}

#[test]
fn a_refused_type_holds_up_no_listener() {
    let mut world = World::new(&[]);
    world.serve(service("web", &[80, 443], &[("type", "lb21")]), ours());
    world.refuse_next();
    world.assert_plan();
}

#[test]
fn a_new_private_address_is_attached_after_the_old_is_detached() {
    let mut world = World::networked();
    world.serve(web(&[("private-ipv4", "10.0.0.50")]), attached());
    world.assert_plan();
}

#[test]
fn a_taken_private_address_detaches_nothing() {
    let mut world = World::networked();
    world.serve(web(&[("private-ipv4", "10.0.0.2")]), attached());
    world.assert_plan();
}

#[test]
fn a_refused_private_address_gives_way_to_any() {
    let mut world = World::networked();
    world.serve(web(&[("private-ipv4", "10.0.0.50")]), ours());
    world.refuse_next();
    world.assert_plan();
}

#[test]
fn a_listener_that_does_not_fit_is_named() {
    let mut world = World::new(&[]);
    world.serve(service("web", &[80, 81, 82, 83, 84, 85], &[]), ours());
    world.assert_plan();
}

#[test]
fn a_full_one_asks_where_the_pods_are() {
    let mut world = World::new(&[]);
    let mut balancer = LoadBalancer {
        targets: [public(2)].into(),
        ..ours()
    };
    balancer.kind.max_targets = 1;
    let mut local = web(&[]);
    local["spec"]["externalTrafficPolicy"] = json!("Local");
    world.serve(local, balancer);
    world.assert_plan();
}

#[test]
fn an_invalid_annotation_holds_all_but_new_targets() {
    let mut world = World::new(&[]);
    let annotations = [
        ("protocol", "smoke"),
        ("type", "lb21"),
        ("helth-check-port", "81"),
    ];
    world.serve(
        service("web", &[80, 443], &annotations),
        LoadBalancer {
            targets: [public(1)].into(),
            ..ours()
        },
    );
    world.assert_plan();
}

#[test]
fn targets_turn_private_one_at_a_time() {
    let mut world = World::networked();
    world.serve(web(&[PRIVATE]), attached());
    world.assert_plan();
}

/// A private Service with a new port, whose targets are private and whose interface is still on.
fn all_but_private() -> World {
    let mut world = World::networked();
    let balancer = LoadBalancer {
        targets: [private(1), private(2)].into(),
        ..attached()
    };
    world.serve(service("web", &[80, 443], &[PRIVATE]), balancer);
    world
}

#[test]
fn the_interface_goes_off_before_a_private_port_opens() {
    all_but_private().assert_plan();
}

#[test]
fn no_private_port_opens_while_the_interface_stays_on() {
    let mut world = all_but_private();
    world.refuse_change(Change::PublicInterface(false));
    world.assert_plan();
}

#[test]
fn a_switch_whose_first_target_fails_is_paused() {
    let mut world = World::networked();
    let health =
        |status| serde_json::from_value(json!([{"listen_port": 80, "status": status}])).unwrap();
    let balancer = LoadBalancer {
        targets: [private(1), public(2)].into(),
        health: [
            (private(1), health("unhealthy")),
            (public(2), health("healthy")),
        ]
        .into(),
        ..attached()
    };
    world.serve(web(&[("use-private-ip", "true")]), balancer);
    world.assert_plan();
}

#[test]
fn it_is_deleted_with_its_service() {
    let mut world = World::new(&[]);
    world.serve(web(&[]), ours());
    world.put_service(leaving(web(&[])));
    world.assert_plan();
}

#[test]
fn a_retained_one_is_stripped_and_labelled() {
    let mut world = World::new(&[]);
    world.serve(web(&[("hccmd/retain", "true")]), ours());
    world.put_service(leaving(web(&[("hccmd/retain", "true")])));
    world.assert_plan();
}
