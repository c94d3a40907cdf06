//! Routes, members and their limits.

use hetzner_simulator::{NetworkLimitError, ServerSpec};
use serde_json::{Value, json};

use crate::client::{Client, outcome};

fn route(sim: &Client, network: u64, action: &str, destination: &str, gateway: &str) -> String {
    let body = json!({"destination": destination, "gateway": gateway});
    outcome(sim.call(
        "POST",
        &format!("/networks/{network}/actions/{action}"),
        body,
    ))
}

#[tokio::test]
async fn routes_follow_the_overlap_and_gateway_rules() {
    let sim = Client::start().await;
    let network = sim.default_network();
    sim.add_vswitch_subnet(network, "10.0.1.0/24");
    for (destination, gateway, expected) in [
        ("10.244.0.0/24", "10.0.0.2", "ok"),
        ("192.168.0.0/24", "10.0.0.99", "ok"),
        ("10.244.0.0/24", "10.0.0.3", "invalid destination"),
        ("10.244.0.0/16", "10.0.0.3", "invalid destination"),
        ("10.0.0.128/25", "10.0.0.3", "invalid destination"),
        ("172.31.0.0/16", "10.0.0.3", "invalid destination"),
        ("100.64.0.0/24", "10.0.0.3", "invalid destination"),
        ("fd00::/64", "10.0.0.3", "invalid destination"),
        ("10.244.1.0/24", "10.0.0.1", "invalid gateway"),
        ("10.244.1.0/24", "10.0.1.2", "invalid gateway"),
        ("10.244.1.0/24", "192.0.2.1", "invalid gateway"),
    ] {
        assert_eq!(
            route(&sim, network, "add_route", destination, gateway),
            expected,
            "{destination} {gateway}"
        );
    }
    assert_eq!(
        route(&sim, network, "delete_route", "10.244.0.0/24", "10.0.0.3"),
        "422 service_error"
    );
    assert_eq!(
        route(&sim, network, "delete_route", "10.244.0.0/24", "10.0.0.2"),
        "ok"
    );
    assert_eq!(
        sim.routes(network),
        [("192.168.0.0/24".to_owned(), "10.0.0.99".to_owned())]
    );
}

#[tokio::test]
async fn the_default_route_may_or_may_not_overlap() {
    for (exempt, expected) in [(true, "ok"), (false, "invalid destination")] {
        let sim = Client::start().await;
        sim.switch(|behaviour| behaviour.default_route_may_overlap = exempt);
        let network = sim.default_network();
        assert_eq!(
            route(&sim, network, "add_route", "0.0.0.0/0", "10.0.0.2"),
            expected
        );
        assert_eq!(
            route(&sim, network, "add_route", "10.244.0.0/24", "10.0.0.2"),
            "ok"
        );
    }
}

#[tokio::test]
async fn a_network_takes_a_hundred_routes_which_outlive_their_server() {
    let sim = Client::start().await;
    let network = sim.default_network();
    let server = sim.add_server(ServerSpec::new("a").private_ip(network, "10.0.0.2"));
    let add = |n| {
        route(
            &sim,
            network,
            "add_route",
            &format!("10.244.{n}.0/24"),
            "10.0.0.2",
        )
    };
    assert!((0..100).all(|n| add(n) == "ok"));
    assert_eq!(add(100), "403 resource_limit_exceeded");
    sim.switch(|behaviour| behaviour.network_limit_error = NetworkLimitError::InvalidInput);
    assert_eq!(add(100), "invalid routes");
    sim.delete_server(server);
    assert_eq!(sim.routes(network).len(), 100);
}

#[tokio::test]
async fn a_network_takes_a_hundred_servers_and_perhaps_no_load_balancer_on_top() {
    let sim = Client::start().await;
    let network = sim.default_network();
    let create = |n| {
        let body = json!({"name": format!("node-{n}"), "server_type": "cx23", "image": "x", "networks": [network]});
        outcome(sim.call("POST", "/servers", body))
    };
    assert!((0..100).all(|n| create(n) == "ok"));
    assert_eq!(create(100), "403 resource_limit_exceeded");
    assert_eq!(
        outcome(sim.create_balancer(json!({"network": network}))),
        "ok"
    );
    sim.switch(|behaviour| behaviour.load_balancers_count_as_members = true);
    assert_eq!(
        outcome(sim.create_balancer(json!({"network": network}))),
        "403 resource_limit_exceeded"
    );
}

#[tokio::test]
async fn route_changes_run_in_turn_or_lock_the_network() {
    let sim = Client::start().await;
    let path = format!("/networks/{}/actions/add_route", sim.default_network());
    let add = async |destination| {
        sim.post(
            &path,
            json!({"destination": destination, "gateway": "10.0.0.2"}),
        )
        .await
    };
    assert_eq!(add("10.244.0.0/24").await.status, 201);
    assert_eq!(add("10.244.2.0/24").await.status, 201);
    sim.switch(|behaviour| behaviour.route_changes_queue = false);
    assert_eq!(add("10.244.1.0/24").await.error(), (423, "locked"));
}

#[tokio::test]
async fn a_network_is_private_and_at_least_a_slash_24() {
    let sim = Client::start().await;
    for ip_range in ["10.0.0.0/25", "192.0.2.0/24", "10.0.0.0/7", "10.0.0.1/16"] {
        let created = sim.call(
            "POST",
            "/networks",
            json!({"name": "a", "ip_range": ip_range}),
        );
        assert_eq!(outcome(created), "invalid ip_range");
    }
}

#[tokio::test]
async fn a_server_attaches_replaces_its_aliases_and_detaches() {
    let sim = Client::start().await;
    let network = sim.default_network();
    let id = sim.add_server(ServerSpec::new("a"));
    let act = |name, aliases: Value| {
        let body = json!({"network": network, "alias_ips": aliases});
        outcome(sim.call("POST", &format!("/servers/{id}/actions/{name}"), body))
    };
    assert_eq!(act("attach_to_network", json!(["10.0.0.8"])), "ok");
    assert_eq!(
        act("attach_to_network", Value::Null),
        "422 server_already_attached"
    );
    assert_eq!(
        act("change_alias_ips", json!(["10.0.0.2"])),
        "422 ip_not_available"
    );
    assert_eq!(act("change_alias_ips", json!(["10.0.0.9"])), "ok");
    assert_eq!(
        sim.get(&format!("/networks/{network}/members")).await.json["members"],
        json!([{"type": "server", "id": id, "ip": "10.0.0.2", "alias_ips": ["10.0.0.9"],
                "subnet": "10.0.0.0/24", "status": "ok"}])
    );
    assert_eq!(act("detach_from_network", Value::Null), "ok");
    assert_eq!(sim.server(id)["private_net"], json!([]));
}
