//! What a token may see and do, and the rate limit.

use hetzner_simulator::{ReadOnlyError, ServerSpec};
use serde_json::{Value, json};

use crate::client::{Client, names};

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
    assert_eq!(write().await.error(), (403, "forbidden"));
    sim.switch(|behaviour| behaviour.read_only_error = ReadOnlyError::TokenReadonly);
    assert_eq!(write().await.error(), (401, "token_readonly"));
}

#[tokio::test]
async fn paths_under_actions_have_a_bucket_of_their_own() {
    let sim = Client::start().await;
    let server = sim.add_server(ServerSpec::new("a"));
    let actions = format!("/servers/{server}/actions");
    let get = async |path: &str| {
        sim.with_token(&sim.token(), "GET", path, Value::Null)
            .await
            .unwrap()
    };
    sim.configure(|options| options.rate_limit = 3);
    sim.set_remaining_budget(0);
    assert_eq!(get("/servers").await.status, 429);
    let polled = get(&actions).await;
    assert_eq!(polled.header("ratelimit-limit"), "7200");
    assert_eq!(polled.header("ratelimit-remaining"), "7199");

    sim.configure(|options| options.action_rate_limit = 3);
    sim.set_remaining_action_budget(0);
    sim.set_remaining_budget(2);
    assert_eq!(get(&actions).await.status, 429);
    assert_eq!(get("/servers").await.header("ratelimit-remaining"), "1");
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
