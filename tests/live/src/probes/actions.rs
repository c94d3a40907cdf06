//! What happens while an action runs.

use anyhow::{Result, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use super::by_code;
use crate::api::items;
use crate::balancer::{ECHO_PORT, listener, target};
use crate::report::{Finding, Report};
use crate::scene::Scene;

/// An action may end before it has been looked at.
pub const ATTEMPTS: u8 = 5;
pub const TOO_QUICK: &str = "each action ended before the next request had been answered";

pub async fn run(scene: &Scene<'_>, report: &mut Report) {
    report
        .ask(
            "When an action's effect shows",
            "effects-show",
            effects(scene),
        )
        .await;
    report
        .ask("The error while an action runs", "busy-code", busy(scene))
        .await;
    report
        .ask(
            "A poll that names an unknown action fails",
            "unknown-action-fails-poll",
            unknown_action(scene),
        )
        .await;
    report
        .expect(
            "Paths under `/actions` have a bucket of their own",
            buckets(scene),
        )
        .await;
}

async fn effects(scene: &Scene<'_>) -> Result<Finding> {
    for _ in 0..ATTEMPTS {
        let balancer = scene.balancer.cleared().await?;
        let started = balancer
            .start("add_target", target(&scene.plain, false))
            .await?;
        let shows = !items(&balancer.state().await?["targets"]).is_empty();
        let was_running =
            started.refusal().is_none() && scene.api.is_running(&started.body["action"]).await?;
        scene.api.finish(started).await?.accepted()?;
        match (shows, was_running) {
            (false, _) => return Ok(Finding::of("once it has ended", "at-finish")),
            (true, true) => return Ok(Finding::of("while it runs", "at-start")),
            (true, false) => {}
        }
    }
    bail!(TOO_QUICK)
}

async fn busy(scene: &Scene<'_>) -> Result<Finding> {
    for _ in 0..ATTEMPTS {
        let balancer = scene.balancer.cleared().await?;
        let first = balancer
            .start("add_target", target(&scene.plain, false))
            .await?;
        let second = balancer
            .start("add_service", listener(8080, ECHO_PORT))
            .await?;
        let was_running =
            first.refusal().is_none() && scene.api.is_running(&first.body["action"]).await?;
        scene.api.finish(first).await?.accepted()?;
        let second = scene.api.finish(second).await?;
        if was_running || second.refusal().is_some() {
            return Ok(by_code(
                &second,
                &[("locked", "locked"), ("conflict", "conflict")],
            ));
        }
    }
    bail!(TOO_QUICK)
}

async fn unknown_action(scene: &Scene<'_>) -> Result<Finding> {
    let algorithm = json!({"type": "least_connections"});
    let known = scene
        .balancer
        .attempt("change_algorithm", algorithm)
        .await?
        .accepted()?;
    // The first action that there ever was is not this project's.
    let path = format!("/actions?id={}&id=1", known["action"]["id"]);
    let reply = scene.api.send(Method::GET, &path, Value::Null).await?;
    match reply.status {
        200 => Ok(Finding::whether(false)),
        404 => Ok(Finding::whether(true)),
        _ => Ok(by_code(&reply, &[])),
    }
}

async fn buckets(scene: &Scene<'_>) -> Result<()> {
    let limit_of =
        async |path: &str| anyhow::Ok(scene.api.send(Method::GET, path, Value::Null).await?.limit);
    let main = limit_of("/servers").await?;
    let of_actions = limit_of("/servers/actions").await?;
    ensure!(
        main.is_some() && main != of_actions,
        "their limits are {main:?} and {of_actions:?}"
    );
    Ok(())
}
