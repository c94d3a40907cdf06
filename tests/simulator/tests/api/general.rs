//! Tokens, the rate limit, lists, labels, servers and the request log.

use std::collections::HashSet;

use hetzner_simulator::{Api, ReadOnlyError, ServerSpec};
use serde_json::{Value, json};

use crate::client::{Client, length, outcome};

async fn names(sim: &Client, query: &str) -> String {
    let reply = sim.get(&format!("/servers?{query}")).await;
    let servers = reply.json["servers"].as_array().unwrap();
    servers
        .iter()
        .map(|server| server["name"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn a_token_sees_one_project_until_it_is_revoked() {
    let sim = Client::start().await;
    let path = format!("/servers/{}", sim.add_server(ServerSpec::new("a")));
    let status = async |token: &str| {
        sim.with_token(token, "GET", &path, Value::Null)
            .await
            .unwrap()
            .status
    };
    assert_eq!(sim.token().len(), 64);
    assert_eq!(status(&sim.read_only_token()).await, 200);
    assert_eq!(status(&sim.other_project_token()).await, 404);
    sim.add_token("rotated");
    assert_eq!(status("rotated").await, 200);
    sim.revoke_token("rotated");
    assert_eq!(status("rotated").await, 401);
}

#[tokio::test]
async fn what_is_seeded_in_the_other_project_shows_only_to_its_token() {
    let sim = Client::start().await;
    let body = json!({"name": "twin", "image": "debian-13", "server_type": "cx23"});
    sim.call_in_other_project("POST", "/servers", body).unwrap();
    let reply = sim
        .with_token(&sim.other_project_token(), "GET", "/servers", Value::Null)
        .await
        .unwrap();
    assert_eq!(reply.json["servers"][0]["name"], "twin");
    assert_eq!(names(&sim, "").await, "");
}

#[tokio::test]
async fn a_read_only_token_cannot_write() {
    let sim = Client::start().await;
    let write = async || {
        sim.with_token(&sim.read_only_token(), "POST", "/networks", json!({}))
            .await
            .unwrap()
    };
    assert_eq!(write().await.error(), (401, "token_readonly"));
    sim.switch(|behaviour| behaviour.read_only_error = ReadOnlyError::Forbidden);
    assert_eq!(write().await.error(), (403, "forbidden"));
}

#[tokio::test]
async fn the_tokens_of_a_project_share_its_budget() {
    let sim = Client::start().await;
    sim.configure(|options| options.rate_limit = 3);
    sim.set_remaining_budget(2);
    let get = async |token: String| {
        sim.with_token(&token, "GET", "/servers", Value::Null)
            .await
            .unwrap()
    };
    assert_eq!(get(sim.token()).await.header("ratelimit-remaining"), "1");
    assert_eq!(
        get(sim.read_only_token())
            .await
            .header("ratelimit-remaining"),
        "0"
    );
    let refused = get(sim.token()).await;
    assert_eq!(refused.error(), (429, "rate_limit_exceeded"));
    assert_eq!(refused.header("ratelimit-limit"), "3");
    let next_request_allowed = jiff::Timestamp::now().as_second() + 1200;
    assert!(refused.header("ratelimit-reset").parse::<i64>().unwrap() > next_request_allowed);
    assert_eq!(get(sim.other_project_token()).await.status, 200);
}

#[tokio::test]
async fn five_thousand_servers_come_in_pages_of_at_most_fifty() {
    let sim = Client::start().await;
    let ids: Vec<u64> = (0..5000)
        .map(|n| sim.add_server(ServerSpec::new(format!("node-{n}"))))
        .collect();
    let addresses: HashSet<String> = ids
        .iter()
        .map(|&id| sim.server(id)["public_net"]["ipv4"]["ip"].to_string())
        .collect();
    assert_eq!(addresses.len(), 5000);
    assert_eq!(length(&sim.get("/servers").await.json["servers"]), 25);
    let last = sim.get("/servers?per_page=500&page=100").await.json;
    assert_eq!(last["servers"][49]["name"], "node-4999");
    assert_eq!(
        last["meta"]["pagination"],
        json!({"page": 100, "per_page": 50, "previous_page": 99, "next_page": null, "last_page": 100,
               "total_entries": 5000})
    );
    assert_eq!(names(&sim, &format!("page={}", u64::MAX)).await, "");
}

#[tokio::test]
async fn a_deletion_between_pages_hides_a_live_item() {
    let sim = Client::start().await;
    let ids = ["a", "b", "c", "d"].map(|name| sim.add_server(ServerSpec::new(name)));
    assert_eq!(names(&sim, "per_page=2").await, "ab");
    sim.delete_server(ids[0]);
    assert_eq!(names(&sim, "per_page=2&page=2").await, "d");
}

#[tokio::test]
async fn lists_filter_and_sort() {
    let sim = Client::start().await;
    sim.add_server(
        ServerSpec::new("b")
            .label("role", "worker")
            .label("example.com/zone", "1"),
    );
    sim.add_server(ServerSpec::new("c").label("role", "control"));
    sim.set_server_status(sim.add_server(ServerSpec::new("a")), "off");
    for (query, expected) in [
        ("", "bca"),
        ("name=c", "c"),
        ("status=off", "a"),
        ("sort=name", "abc"),
        ("sort=name:desc&sort=id", "cba"),
        ("label_selector=role=worker", "b"),
        ("label_selector=role==worker", "b"),
        ("label_selector=role!=worker", "ca"),
        ("label_selector=!role", "a"),
        ("label_selector=role,example.com/zone", "b"),
        (
            "label_selector=role+in+(worker,control),!example.com/zone",
            "c",
        ),
        ("label_selector=role+notin+(worker,+control)", "a"),
    ] {
        assert_eq!(names(&sim, query).await, expected, "{query}");
    }
    sim.switch(|behaviour| behaviour.newest_first = true);
    assert_eq!(names(&sim, "").await, "acb");
    assert_eq!(names(&sim, "sort=id").await, "bca");
}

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
async fn a_server_has_no_removed_fields_and_may_lack_addresses() {
    let sim = Client::start().await;
    let server =
        sim.server(sim.add_server(ServerSpec::new("a").location("hel1").no_ipv4().no_ipv6()));
    assert_eq!(server["location"]["name"], "hel1");
    assert_eq!(server["public_net"].get("ipv4"), Some(&Value::Null));
    assert_eq!(server["public_net"].get("ipv6"), Some(&Value::Null));
    assert_eq!(server.get("datacenter"), None);
    assert_eq!(server["server_type"].get("deprecated"), None);
}

#[tokio::test]
async fn a_server_changes_type_only_while_off() {
    let sim = Client::start().await;
    let id = sim.add_server(ServerSpec::new("a"));
    let path = format!("/servers/{id}/actions/change_type");
    let change = || {
        outcome(sim.call(
            "POST",
            &path,
            json!({"server_type": "cx33", "upgrade_disk": false}),
        ))
    };
    assert_eq!(change(), "422 server_not_stopped");
    sim.post(&format!("/servers/{id}/actions/poweroff"), Value::Null)
        .await;
    assert_eq!(sim.server(id)["locked"], true);
    assert_eq!(change(), "ok");
    assert_eq!(sim.server(id)["server_type"]["name"], "cx33");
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
