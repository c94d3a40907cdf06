//! How requests are validated and logged.

use hetzner_simulator::{Api, ServerSpec};
use serde_json::json;

use crate::client::{Client, outcome};

#[tokio::test]
async fn malformed_and_outdated_requests_get_their_codes() {
    let sim = Client::start().await;
    for (method, target, body, expected) in [
        ("POST", "/v1/networks", "{", (400, "json_error")),
        ("POST", "/v1/networks", "[]", (400, "json_error")),
        (
            "POST",
            "/v1/networks",
            r#"{"name": 1}"#,
            (422, "invalid_input"),
        ),
        ("GET", "/v1/servers?page=0", "", (422, "invalid_input")),
        ("GET", "/v1/servers?sort=size", "", (422, "invalid_input")),
        (
            "GET",
            "/v1/servers?label_selector=a+in+(b",
            "",
            (422, "invalid_input"),
        ),
        (
            "GET",
            "/v1/servers/99999999999999999999999",
            "",
            (404, "not_found"),
        ),
        ("GET", "/v1/teapots", "", (404, "not_found")),
        ("DELETE", "/v1/servers", "", (405, "method_not_allowed")),
        (
            "GET",
            "/v1/datacenters",
            "",
            (410, "deprecated_api_endpoint"),
        ),
        ("GET", "/v1/actions", "", (410, "deprecated_api_endpoint")),
    ] {
        let reply = sim
            .raw(method, target, &format!("Bearer {}", sim.token()), body)
            .await
            .unwrap();
        assert_eq!(reply.error(), expected, "{method} {target} {body}");
    }
}

#[tokio::test]
async fn put_validates_and_replaces_labels_and_names() {
    let sim = Client::start().await;
    sim.add_server(ServerSpec::new("taken"));
    let id = sim.add_server(ServerSpec::new("a").label("old", "x"));
    let put = |body| outcome(sim.call("PUT", &format!("/servers/{id}"), body));
    for labels in [
        json!({"a": "x".repeat(64)}),
        json!({"-a": ""}),
        json!({"a": "b/c"}),
        json!({"hetzner.cloud/a": ""}),
    ] {
        assert_eq!(put(json!({"labels": labels})), "invalid labels");
    }
    assert_eq!(put(json!({"name": "taken"})), "409 uniqueness_error");
    assert_eq!(put(json!({"name": "under_score"})), "invalid name");
    assert_eq!(put(json!({"labels": {"new": ""}})), "ok");
    assert_eq!(sim.server(id)["labels"], json!({"new": ""}));
}

#[tokio::test]
async fn the_log_holds_requests_but_not_direct_calls() {
    let sim = Client::start().await;
    sim.default_network();
    sim.get("/servers?name=a").await;
    sim.post("/networks", json!({"name": "b"})).await;
    let [read, write] = &sim.requests()[..] else {
        panic!("{:?}", sim.requests())
    };
    assert_eq!(
        (read.api, &*read.path, &*read.query, read.status),
        (Api::Cloud, "/servers", "name=a", 200)
    );
    assert_eq!(
        (&read.token, &*read.user_agent),
        (&Some(sim.token()), "test")
    );
    assert_eq!((&write.body, write.status), (&json!({"name": "b"}), 422));
    assert_eq!(sim.writes().len(), 1);
    sim.clear_requests();
    assert!(sim.requests().is_empty());
}

#[tokio::test]
async fn an_action_without_a_body_takes_none() {
    let sim = Client::start().await;
    let balancer = sim.balancer(json!({}));
    assert_eq!(
        balancer.act("enable_public_interface", json!({})),
        "400 json_error"
    );
    assert_eq!(balancer.act("enable_public_interface", json!(null)), "ok");
}

#[tokio::test]
async fn an_unknown_action_is_a_404_without_an_error_code() {
    let sim = Client::start().await;
    assert_eq!(sim.get("/actions/7").await.error(), (404, ""));
    assert_eq!(sim.get("/actions?id=7").await.status, 200);
    sim.switch(|behaviour| behaviour.unknown_action_fails_poll = true);
    assert_eq!(sim.get("/actions?id=7").await.error(), (404, ""));
}
