//! Listeners and health checks.

use serde_json::{Value, json};

use crate::client::{Client, tcp};

#[tokio::test]
async fn a_partial_service_is_defaulted() {
    let sim = Client::start().await;
    let balancer = sim.balancer(json!({"services": [tcp(1)]}));
    let partial = json!({"protocol": "http", "health_check": {"protocol": "", "http": {"path": "/up"}}, "http": {}});
    assert_eq!(balancer.act("add_service", partial), "ok");
    assert_eq!(
        balancer.state()["services"],
        json!([
            {"protocol": "tcp", "listen_port": 1, "destination_port": 30001, "proxyprotocol": false,
             "health_check": {"protocol": "tcp", "port": 30001, "interval": 15, "timeout": 10, "retries": 3}},
            {"protocol": "http", "listen_port": 80, "destination_port": 80, "proxyprotocol": false,
             "health_check": {"protocol": "http", "port": 80, "interval": 15, "timeout": 10, "retries": 3,
                 "http": {"domain": "", "path": "/up", "response": "", "status_codes": ["2??", "3??"], "tls": false}},
             "http": {"certificates": [], "redirect_http": false, "sticky_sessions": false,
                 "cookie_name": "HCLBSTICKY", "cookie_lifetime": 300, "timeout_idle": 50}},
        ])
    );
    sim.switch(|behaviour| behaviour.unused_http_is_null = true);
    assert_eq!(
        balancer.state()["services"][0].get("http"),
        Some(&Value::Null)
    );
}

#[tokio::test]
async fn values_out_of_range_name_their_field() {
    let sim = Client::start().await;
    let balancer = sim.balancer(json!({}));
    for (field, value) in [
        ("protocol", json!("udp")),
        ("listen_port", json!(65536)),
        ("destination_port", json!(-1)),
        ("health_check.interval", json!(2)),
        ("health_check.timeout", json!(61)),
        ("health_check.retries", json!(0)),
        ("health_check.http.path", json!("")),
        ("health_check.http.domain", json!("x".repeat(129))),
        ("health_check.http.status_codes", json!(vec!["200"; 21])),
        ("http.cookie_lifetime", json!(29)),
        ("http.timeout_idle", json!(301)),
        ("http.redirect_http", json!(true)),
        ("http.certificates", json!([1])),
    ] {
        let mut service = json!({"protocol": "http"});
        *field
            .split('.')
            .fold(&mut service, |object, key| &mut object[key]) = value;
        assert_eq!(
            balancer.act("add_service", service),
            format!("invalid {field}")
        );
    }
    assert_eq!(
        balancer.act("add_service", json!({"protocol": "tcp"})),
        "invalid listen_port"
    );
    assert_eq!(
        balancer.act("add_service", json!({"protocol": "https"})),
        "invalid http.certificates"
    );
    assert_eq!(
        balancer.act("delete_service", json!({"listen_port": 80})),
        "404 not_found"
    );
}

#[tokio::test]
async fn a_redirect_occupies_port_80() {
    let sim = Client::start().await;
    let https = json!({"protocol": "https", "http": {"certificates": [sim.add_certificate("a")]}});
    let balancer = sim.balancer(json!({"services": [tcp(80), https]}));
    let redirect = || {
        balancer.act(
            "update_service",
            json!({"listen_port": 443, "http": {"redirect_http": true}}),
        )
    };
    assert_eq!(
        balancer.act("add_service", tcp(443)),
        "412 source_port_already_used"
    );
    assert_eq!(redirect(), "422 source_port_already_used");
    balancer.act("delete_service", json!({"listen_port": 80}));
    assert_eq!(redirect(), "ok");
    assert_eq!(
        balancer.act("add_service", tcp(80)),
        "412 source_port_already_used"
    );
}

#[tokio::test]
async fn an_update_keeps_top_level_fields_and_merges_or_resets_nested_ones() {
    for (merge, retries, cookie) in [(true, 5, "mine"), (false, 3, "HCLBSTICKY")] {
        let sim = Client::start().await;
        sim.switch(|behaviour| behaviour.merge_nested_updates = merge);
        let service = json!({"protocol": "http", "health_check": {"retries": 5}, "http": {"cookie_name": "mine"}});
        let balancer = sim.balancer(json!({"services": [service]}));
        balancer.act(
            "update_service",
            json!({"listen_port": 80, "destination_port": 81}),
        );
        let check = balancer.state()["services"][0]["health_check"].take();
        assert_eq!((&check["port"], &check["retries"]), (&json!(80), &json!(5)));
        balancer.act(
            "update_service",
            json!({"listen_port": 80, "health_check": {"interval": 20}, "http": {}}),
        );
        let service = balancer.state()["services"][0].take();
        assert_eq!(service["health_check"]["retries"], retries);
        assert_eq!(service["http"]["cookie_name"], cookie);
    }
}

#[tokio::test]
async fn doubtful_health_checks_are_refused_unless_switched_on() {
    let sim = Client::start().await;
    let balancer = sim.balancer(json!({"services": [tcp(1)]}));
    let update = |check| {
        balancer.act(
            "update_service",
            json!({"listen_port": 1, "health_check": check}),
        )
    };
    assert_eq!(
        update(json!({"interval": 5})),
        "invalid health_check.timeout"
    );
    assert_eq!(
        update(json!({"protocol": "https"})),
        "invalid health_check.protocol"
    );
    sim.switch(|behaviour| {
        behaviour.timeout_may_exceed_interval = true;
        behaviour.https_health_check_accepted = true;
    });
    assert_eq!(update(json!({"interval": 5, "protocol": "https"})), "ok");
    let check = balancer.state()["services"][0]["health_check"].take();
    assert_eq!(
        (&check["protocol"], &check["http"]["tls"]),
        (&json!("http"), &json!(true))
    );
}
