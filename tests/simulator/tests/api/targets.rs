//! Server, selector and IP targets, and their health.

use std::time::Duration;

use hetzner_simulator::{NewTargetHealth, RobotSpec, ServerSpec};
use serde_json::{Value, json};

use crate::client::{Client, HOUR, length, server_target, tcp};

fn selector(text: &str) -> Value {
    json!({"type": "label_selector", "label_selector": {"selector": text}})
}

fn ip(ip: &str) -> Value {
    json!({"type": "ip", "ip": {"ip": ip}})
}

#[tokio::test]
async fn a_server_target_must_be_reachable() {
    let sim = Client::start().await;
    let network = sim.default_network();
    let private = sim.add_server(
        ServerSpec::new("private")
            .no_ipv4()
            .private_ip(network, "10.0.0.2"),
    );
    let public = sim.add_server(ServerSpec::new("public"));
    let overseas = sim.add_server(ServerSpec::new("overseas").location("sin"));
    let balancer = sim.balancer(json!({}));
    let add = |server, private| balancer.act("add_target", server_target(server, private));
    assert_eq!(
        add(private, true),
        "422 load_balancer_not_attached_to_network"
    );
    balancer.act("attach_to_network", json!({"network": network}));
    assert_eq!(add(public, true), "422 resolve_cloud_private_targets_error");
    assert_eq!(
        add(private, false),
        "422 resolve_cloud_public_targets_error"
    );
    sim.switch(|behaviour| behaviour.missing_ipv4_is_invalid_input = true);
    assert_eq!(add(private, false), "invalid server");
    assert_eq!(add(overseas, false), "422 unsupported_error");
    assert_eq!(add(1, false), "404 not_found");
    let foreign_ip = json!({"type": "server", "server": {"id": public, "ip": "192.0.2.1"}});
    assert_eq!(
        balancer.act("add_target", foreign_ip),
        "422 ip_not_assigned_to_server"
    );
    assert_eq!(add(private, true), "ok");
    assert_eq!(add(private, true), "422 target_already_defined");
}

#[tokio::test]
async fn a_target_vanishes_with_its_server() {
    let sim = Client::start().await;
    let server = sim.add_server(ServerSpec::new("a"));
    let balancer = sim.balancer(json!({"targets": [server_target(server, false)]}));
    assert_eq!(sim.server(server)["load_balancers"], json!([balancer.id]));
    sim.delete_server(server);
    assert_eq!(balancer.state()["targets"], json!([]));
    let remove = || balancer.act("remove_target", server_target(server, false));
    assert_eq!(remove(), "422 load_balancer_target_not_found");
    sim.switch(|behaviour| behaviour.missing_target_is_404 = true);
    assert_eq!(remove(), "404 load_balancer_target_not_found");
}

#[tokio::test]
async fn the_target_limit_refuses_servers_and_cuts_off_or_refuses_selectors() {
    let sim = Client::start().await;
    let server = |n| {
        server_target(
            sim.add_server(ServerSpec::new(format!("node-{n}")).label("pool", "a")),
            false,
        )
    };
    let direct = sim.balancer(json!({"targets": (0..25).map(server).collect::<Value>()}));
    assert_eq!(
        direct.act("add_target", server(25)),
        "403 resource_limit_exceeded"
    );
    let selecting = sim.balancer(json!({"targets": [selector("pool=a")]}));
    assert_eq!(length(&selecting.state()["targets"][0]["targets"]), 25);
    sim.switch(|behaviour| behaviour.selector_overflow_refused = true);
    assert_eq!(
        sim.balancer(json!({}))
            .act("add_target", selector("pool=a")),
        "403 resource_limit_exceeded"
    );
}

#[tokio::test]
async fn a_selector_follows_labels_and_skips_or_refuses_unreachable_servers() {
    let sim = Client::start().await;
    sim.add_server(ServerSpec::new("unreachable").no_ipv4().label("pool", "a"));
    let balancer = sim.balancer(json!({"services": [tcp(1)], "targets": [selector("pool=a")]}));
    let server = sim.add_server(ServerSpec::new("later").label("pool", "a"));
    let nested = balancer.state()["targets"][0]["targets"].take();
    assert_eq!(
        (length(&nested), &nested[0]["server"]["id"]),
        (1, &json!(server))
    );
    assert_eq!(
        nested[0]["health_status"],
        json!([{"listen_port": 1, "status": "healthy"}])
    );
    sim.switch(|behaviour| behaviour.selector_skips_unreachable = false);
    assert_eq!(
        balancer.act("add_target", selector("pool")),
        "422 resolve_cloud_public_targets_error"
    );
}

#[tokio::test]
async fn an_ip_target_is_a_robot_server_or_behind_a_vswitch() {
    let sim = Client::start().await;
    let network = sim.default_network();
    let robot = sim.robot_server(sim.add_robot_server(RobotSpec::new("metal").ip("203.0.113.5")));
    let ipv6 = |host| format!("{}{host}", robot["server_ipv6_net"].as_str().unwrap());
    sim.add_server(ServerSpec::new("cloud").ipv4("203.0.113.6"));
    let balancer = sim.balancer(json!({"network": network}));
    let add = |address: &str| balancer.act("add_target", ip(address));
    assert_eq!(add("203.0.113.5"), "ok");
    assert_eq!(add("203.0.113.6"), "422 ip_not_owned");
    assert_eq!(add("10.0.1.2"), "422 network_has_no_vswitch_subnet");
    sim.add_vswitch_subnet(network, "10.0.1.0/24");
    assert_eq!(add("10.0.0.2"), "422 ip_not_in_vswitch_subnet");
    assert_eq!(add("10.0.1.2"), "ok");
    assert_eq!(add(&ipv6(1)), "ok");
    sim.switch(|behaviour| behaviour.ipv6_targets_accepted = false);
    assert_eq!(add(&ipv6(2)), "invalid ip");
    assert_eq!(
        sim.balancer(json!({"location": "ash"}))
            .act("add_target", ip("203.0.113.5")),
        "422 unsupported_error"
    );
}

#[tokio::test]
async fn health_settles_after_the_delay_unless_the_server_is_off_or_a_test_pins_it() {
    let sim = Client::start().await;
    sim.configure(|options| options.health_delay = HOUR);
    let server = sim.add_server(ServerSpec::new("a"));
    let balancer =
        sim.balancer(json!({"services": [tcp(1)], "targets": [server_target(server, false)]}));
    let health = || balancer.state()["targets"][0]["health_status"][0]["status"].take();
    assert_eq!(health(), "unknown");
    for (first, expected) in [
        (NewTargetHealth::Healthy, "healthy"),
        (NewTargetHealth::Unhealthy, "unhealthy"),
    ] {
        sim.switch(|behaviour| behaviour.new_target_health = first);
        assert_eq!(health(), expected);
    }
    sim.configure(|options| options.health_delay = Duration::ZERO);
    assert_eq!(health(), "healthy");
    sim.set_server_status(server, "off");
    assert_eq!(health(), "unhealthy");
    sim.set_target_health(balancer.id, server, "unknown");
    assert_eq!(health(), "unknown");
}
