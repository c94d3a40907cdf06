//! Primary IPs, and the load balancers that take them.

use hetzner_simulator::ServerSpec;
use serde_json::{Value, json};

use crate::client::{Client, outcome};

fn taking(id: u64) -> Value {
    json!({"public_net": {"ipv4": id}})
}

fn state(sim: &Client, id: u64) -> Value {
    let reply = sim.call("GET", &format!("/primary_ips/{id}"), Value::Null);
    reply.map_or(Value::Null, |mut reply| reply["primary_ip"].take())
}

#[tokio::test]
async fn a_load_balancer_takes_only_a_free_one_of_its_location() {
    let sim = Client::start().await;
    let id = sim.add_primary_ip("front", "fsn1", "192.0.2.7");
    let refused = |fields| {
        assert_eq!(
            outcome(sim.create_balancer(fields)),
            "invalid public_net.ipv4"
        )
    };
    refused(taking(sim.add_primary_ip("north", "hel1", "192.0.2.8")));
    refused(taking(sim.add_primary_ip("six", "fsn1", "2001:db8:7::1")));
    refused(json!({"public_net": {"ipv4": id}, "public_interface": false}));
    sim.set_primary_ip_blocked(id, true);
    refused(taking(id));
    sim.set_primary_ip_blocked(id, false);

    let public_net = sim.balancer(taking(id)).state()["public_net"].take();
    assert_eq!(public_net["ipv4"]["ip"], "192.0.2.7");
    assert_eq!(public_net["ipv6"]["id"], Value::Null);
    refused(taking(id));
    sim.switch(|behaviour| behaviour.load_balancer_ips_are_primary = true);
    let own = sim.balancer(json!({})).state()["public_net"]["ipv6"]["id"].take();
    assert_eq!(state(&sim, own.as_u64().unwrap())["auto_delete"], true);
}

#[tokio::test]
async fn one_is_free_once_the_deletion_has_ended_unless_it_goes_along() {
    for (auto_delete, left) in [(false, json!("unassigned")), (true, Value::Null)] {
        let sim = Client::start().await;
        let body = json!({"name": "front", "type": "ipv4", "location": "fsn1", "auto_delete": auto_delete});
        let made = sim.call("POST", "/primary_ips", body).unwrap();
        let id = made["primary_ip"]["id"].as_u64().unwrap();
        let balancer = sim.balancer(taking(id));
        sim.send("DELETE", &balancer.path(), Value::Null).await;
        assert_eq!(state(&sim, id)["assignee_id"], balancer.id);
        sim.finish_actions();
        assert_eq!(state(&sim, id)["assignee_type"], left);
    }
}

#[tokio::test]
async fn the_list_has_the_servers_too_and_filters_by_name_and_address() {
    let sim = Client::start().await;
    sim.add_server(ServerSpec::new("a").ipv4("192.0.2.1"));
    sim.add_primary_ip("front", "fsn1", "192.0.2.7");
    for (query, count) in [
        ("", 3),
        ("name=front", 1),
        ("ip=192.0.2.1", 1),
        ("ip=192.0.2.9", 0),
    ] {
        let list = sim.call("GET", &format!("/primary_ips?{query}"), Value::Null);
        assert_eq!(
            list.unwrap()["primary_ips"].as_array().unwrap().len(),
            count,
            "{query}"
        );
    }
}
