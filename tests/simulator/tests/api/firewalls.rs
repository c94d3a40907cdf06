//! Firewalls, and what they let through.

use std::net::IpAddr;

use hetzner_simulator::{FirewallLimit, ServerSpec};
use serde_json::{Value, json};

use crate::client::{Client, length, outcome};

fn rule(port: &str, sources: Value) -> Value {
    json!({"direction": "in", "protocol": "tcp", "port": port, "source_ips": sources})
}

#[tokio::test]
async fn a_change_shuts_at_once_and_opens_when_its_last_action_ends() {
    let sim = Client::start().await;
    let server = sim.add_server(ServerSpec::new("n1"));
    let client: IpAddr = "192.0.2.1".parse().unwrap();
    let open = || [22, 80, 443].map(|port| sim.admits(server, client, "tcp", port));
    assert_eq!(open(), [true; 3]);
    sim.add_firewall("ssh", &["22"], &[server]);
    let id = sim.add_firewall("web", &["80"], &[server]);
    assert_eq!(open(), [true, true, false]);

    let rules = json!({"rules": [rule("443-443", json!(["192.0.2.0/24", "2001:DB8:0::/64"]))]});
    let reply = sim
        .post(&format!("/firewalls/{id}/actions/set_rules"), rules)
        .await;
    assert_eq!(length(&reply.json["actions"]), 2);
    let shown = &sim.firewalls()[1]["rules"][0];
    assert_eq!(shown["port"], "443");
    assert_eq!(shown["source_ips"][1], "2001:db8::/64");
    assert_eq!(open(), [true, false, false]);
    sim.finish_actions();
    assert_eq!(open(), [true, false, true]);
    assert!(!sim.admits(server, client, "udp", 443));
}

#[tokio::test]
async fn each_refusal_has_its_recorded_code() {
    let sim = Client::start().await;
    let full = sim.add_server(ServerSpec::new("full").label("pool", "a"));
    let selected = sim.add_server(ServerSpec::new("selected").label("pool", "a"));
    let hidden = sim.add_server(ServerSpec::new("hidden").no_ipv4().no_ipv6());
    let first = ["a", "b", "c", "d", "e"].map(|name| sim.add_firewall(name, &[], &[full]))[0];
    let id = sim.add_firewall("sixth", &[], &[]);
    let selector =
        json!({"apply_to": [{"type": "label_selector", "label_selector": {"selector": "pool"}}]});
    sim.call(
        "POST",
        &format!("/firewalls/{id}/actions/apply_to_resources"),
        selector,
    )
    .unwrap();
    let reached = &sim.firewalls()[5]["applied_to"][0]["applied_to_resources"];
    assert_eq!(
        *reached,
        json!([{"type": "server", "server": {"id": selected}}])
    );

    for (firewall, action, server, code) in [
        (id, "apply_to", full, "resource_limit_exceeded"),
        (id, "apply_to", hidden, "private_net_only_server"),
        (id, "apply_to", 7, "firewall_resource_not_found"),
        (first, "apply_to", full, "firewall_already_applied"),
        (
            id,
            "remove_from",
            selected,
            "firewall_managed_by_label_selector",
        ),
    ] {
        assert_eq!(
            sim.move_firewall(firewall, action, server)
                .unwrap_err()
                .code,
            code
        );
    }
    let delete = |id: u64| sim.call("DELETE", &format!("/firewalls/{id}"), Value::Null);
    assert!(outcome(delete(first)).contains("resource_in_use"));
    delete(id).unwrap();
}

#[tokio::test]
async fn rules_are_checked_and_counted() {
    let sim = Client::start().await;
    let path = format!(
        "/firewalls/{}/actions/set_rules",
        sim.add_firewall("f", &[], &[])
    );
    let passes = |rules: Vec<Value>| sim.call("POST", &path, json!({"rules": rules})).is_ok();
    let ranges = |block: u8, count: u8| {
        (0..count)
            .map(|host| format!("10.0.{block}.{host}/32"))
            .collect::<Value>()
    };
    for sources in [
        json!(["10.0.0.1"]),
        json!(["10.0.0.1/24"]),
        json!([]),
        ranges(0, 101),
    ] {
        assert!(!passes(vec![rule("80", sources)]));
    }
    assert!(!passes(
        (0..6).map(|block| rule("80", ranges(block, 100))).collect()
    ));
    for (limit, expected) in [
        (FirewallLimit::DifferentRanges, [true, true]),
        (FirewallLimit::EachRange, [true, false]),
        (FirewallLimit::FiftyRules, [false, false]),
    ] {
        sim.switch(|behaviour| behaviour.firewall_limit = limit);
        let alike = |count: u8| {
            passes(
                (1..=60)
                    .map(|port: u8| rule(&port.to_string(), ranges(0, count)))
                    .collect(),
            )
        };
        assert_eq!([alike(1), alike(10)], expected);
    }
}
