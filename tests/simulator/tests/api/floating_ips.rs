//! Floating and alias IPs, and where their packets go.

use hetzner_simulator::ServerSpec;
use serde_json::{Value, json};

use crate::client::{Client, outcome};

fn holders(sim: &Client) -> Vec<u64> {
    sim.destinations().values().map(|to| to.server).collect()
}

#[tokio::test]
async fn the_api_shows_a_move_at_once_and_packets_follow_when_it_ends() {
    for stops in [false, true] {
        let sim = Client::start().await;
        sim.switch(|behaviour| behaviour.traffic_stops_during_move = stops);
        let [old, new] = ["old", "new"].map(|name| sim.add_server(ServerSpec::new(name)));
        let id = sim.add_floating_ip("front", "ipv4", "fsn1");
        sim.assign_floating_ip(id, Some(old));
        let assign = format!("/floating_ips/{id}/actions/assign");

        assert_eq!(sim.post(&assign, json!({"server": new})).await.status, 201);
        assert_eq!(sim.floating_ips()[0]["server"], new);
        assert_eq!(sim.server(new)["public_net"]["floating_ips"], json!([id]));
        assert_eq!(holders(&sim), if stops { vec![] } else { vec![old] });
        let second = sim.post(&assign, json!({"server": old})).await;
        assert_eq!(second.error(), (423, "locked"));
        sim.finish_actions();
        assert_eq!(holders(&sim), [new]);

        sim.delete_server(new);
        assert_eq!(sim.floating_ips()[0]["server"], Value::Null);
        assert_eq!(holders(&sim), [0; 0]);
    }
}

#[tokio::test]
async fn each_refusal_has_its_recorded_code() {
    let sim = Client::start().await;
    let [near, other] = ["near", "other"].map(|name| sim.add_server(ServerSpec::new(name)));
    let far = sim.add_server(ServerSpec::new("far").location("ash"));
    let hidden = sim.add_server(ServerSpec::new("hidden").no_ipv4());
    let id = sim.add_floating_ip("front", "ipv4", "hel1");
    let path = format!("/floating_ips/{id}");
    let act = |name: &str, body| outcome(sim.call("POST", &format!("{path}/actions/{name}"), body));
    let assign = |server: u64| act("assign", json!({"server": server}));
    let delete = || outcome(sim.call("DELETE", &path, Value::Null));
    let create = |name: &str| {
        let body = json!({"name": name, "type": "ipv6", "home_location": "fsn1"});
        outcome(sim.call("POST", "/floating_ips", body))
    };

    assert_eq!(create("front"), "409 uniqueness_error");
    sim.configure(|options| options.floating_ip_quota = 1);
    assert_eq!(create("back"), "403 resource_limit_exceeded");
    assert_eq!(act("unassign", Value::Null), "422 service_error");
    assert_eq!(assign(far), "422 service_error");
    assert_eq!(assign(1), "404 not_found");
    assert_eq!(assign(hidden), "422 service_error");
    sim.switch(|behaviour| behaviour.missing_family_is_invalid_input = true);
    assert_eq!(assign(hidden), "invalid server");
    assert_eq!([assign(near), assign(other)], ["ok", "ok"]);
    sim.switch(|behaviour| behaviour.assign_needs_unassign = true);
    assert_eq!(
        [assign(other), assign(near)],
        ["ok", "422 floating_ip_assigned"]
    );
    assert_eq!(delete(), "422 must_be_unassigned");
    assert_eq!(act("unassign", Value::Null), "ok");
    act("change_protection", json!({"delete": true}));
    assert_eq!(delete(), "423 protected");
    act("change_protection", json!({"delete": false}));
    assert_eq!(delete(), "ok");
}

#[tokio::test]
async fn an_alias_is_taken_from_the_start_of_its_action_and_gets_packets_from_the_end() {
    let sim = Client::start().await;
    let network = sim.default_network();
    let [first, second] = [("a", "10.0.0.2"), ("b", "10.0.0.3")]
        .map(|(name, ip)| sim.add_server(ServerSpec::new(name).private_ip(network, ip)));
    let add = async |server: u64| {
        let path = format!("/servers/{server}/actions/change_alias_ips");
        let body = json!({"network": network, "alias_ips": ["10.0.0.100"]});
        sim.post(&path, body).await
    };
    assert_eq!(add(first).await.status, 201);
    assert_eq!(add(second).await.error().1, "ip_not_available");
    assert_eq!(holders(&sim), [0; 0]);
    sim.finish_actions();
    assert_eq!(holders(&sim), [first]);
}
