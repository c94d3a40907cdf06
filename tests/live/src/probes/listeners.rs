//! What a listener may hold, and how it reads back.

use anyhow::Result;
use serde_json::{Value, json};

use super::is_accepted;
use crate::balancer::{ECHO_PORT, listener};
use crate::report::{Finding, Report};
use crate::scene::Scene;

const PORT: u16 = 8080;

pub async fn run(scene: &Scene<'_>, report: &mut Report) {
    let slow = json!({"timeout": 10});
    report
        .ask(
            "A check's timeout may exceed its interval",
            "timeout-may-exceed-interval",
            accepts_check(scene, slow),
        )
        .await;
    let https = json!({"protocol": "https", "http": {"domain": null, "path": "/"}});
    report
        .ask(
            "A check's protocol may be `https`",
            "https-health-check-accepted",
            accepts_check(scene, https),
        )
        .await;
    report
        .ask(
            "A partial update keeps the rest of a check",
            "merge-nested-updates",
            partial_update(scene),
        )
        .await;
    report
        .ask(
            "A TCP listener's `http` is null, not absent",
            "unused-http-is-null",
            unused_http(scene),
        )
        .await;
}

async fn accepts_check(scene: &Scene<'_>, fields: Value) -> Result<Finding> {
    let mut new = listener(PORT, ECHO_PORT);
    for (key, value) in fields.as_object().into_iter().flatten() {
        new["health_check"][key] = value.clone();
    }
    let reply = scene
        .balancer
        .cleared()
        .await?
        .attempt("add_service", new)
        .await?;
    Ok(Finding::whether(is_accepted(&reply)?))
}

async fn partial_update(scene: &Scene<'_>) -> Result<Finding> {
    let balancer = scene.balancer.cleared().await?;
    let whole = listener(PORT, ECHO_PORT);
    balancer.act("add_service", whole.clone()).await?;
    let partial = json!({"listen_port": PORT, "health_check": {"retries": 2}});
    if !is_accepted(&balancer.attempt("update_service", partial).await?)? {
        return Ok(Finding::other("it is refused"));
    }
    let now = balancer.state().await?["services"][0]["health_check"].take();
    Ok(Finding::whether(
        now["interval"] == whole["health_check"]["interval"],
    ))
}

async fn unused_http(scene: &Scene<'_>) -> Result<Finding> {
    let balancer = scene.balancer.cleared().await?;
    balancer
        .act("add_service", listener(PORT, ECHO_PORT))
        .await?;
    Ok(match balancer.state().await?["services"][0].get("http") {
        None => Finding::whether(false),
        Some(Value::Null) => Finding::whether(true),
        Some(other) => Finding::other(format!("it is {other}")),
    })
}
