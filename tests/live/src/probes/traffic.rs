//! Health checks, and what they do to requests.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::api::until;
use crate::balancer::{
    Balancer, CLOSED_PORT, ECHO_PORT, METADATA_PORT, PROXY_PORT, listener, name_of, target,
};
use crate::report::{Finding, Report};
use crate::scene::Scene;
use crate::traffic::Connection;

pub const PORT: u16 = 8080;
const SECOND_PORT: u16 = 8081;
/// A change takes a moment to reach the load balancer, so it is looked for this often, a second
/// apart.
const LOOKS: u32 = 8;
const SECOND: Duration = Duration::from_secs(1);

pub async fn run(scene: &Scene<'_>, report: &mut Report) {
    // Without it, no silence below would mean anything.
    if !report
        .expect("A request passes through a load balancer", async {
            serving(scene).await.map(drop)
        })
        .await
    {
        return;
    }
    report
        .ask(
            "A new target's health before its first check",
            "new-target-health",
            first_health(scene),
        )
        .await;
    report
        .ask(
            "A new target gets traffic before it has passed a check",
            "new_target_in_rotation",
            first_traffic(scene),
        )
        .await;
    report
        .ask(
            "Checks carry the PROXY header",
            "checks_carry_proxy_header",
            proxied_checks(scene),
        )
        .await;
    report
        .ask(
            "Updating a listener resets its targets' health",
            "update_resets_health",
            update(scene),
        )
        .await;
    report
        .expect(
            "An open connection outlives its target's failing and removal",
            open_connection(scene),
        )
        .await;
    report
        .ask(
            "A metadata key without a value is a 404",
            "absent-metadata-is-404",
            metadata(scene),
        )
        .await;
}

fn with_closed_check(mut listener: Value) -> Value {
    listener["health_check"]["port"] = json!(CLOSED_PORT);
    listener
}

/// It then takes four minutes to reach a verdict.
fn with_slow_check(mut listener: Value) -> Value {
    listener["health_check"]["interval"] = json!(60);
    listener["health_check"]["retries"] = json!(5);
    listener
}

pub async fn set_up<'a>(
    scene: &'a Scene<'_>,
    listeners: &[Value],
    target: Value,
) -> Result<&'a Balancer<'a>> {
    let balancer = scene.balancer.cleared().await?;
    for listener in listeners {
        balancer.act("add_service", listener.clone()).await?;
    }
    balancer.act("add_target", target).await?;
    Ok(balancer)
}

async fn serving(scene: &Scene<'_>) -> Result<Connection> {
    let balancer = set_up(
        scene,
        &[listener(PORT, ECHO_PORT)],
        target(&scene.plain, false),
    )
    .await?;
    Ok(Connection::open_at_last(balancer.address(PORT).await?)
        .await?
        .0)
}

/// Its target serves, and will never pass a check.
async fn unchecked<'a>(scene: &'a Scene<'_>) -> Result<&'a Balancer<'a>> {
    let never_passing = with_slow_check(with_closed_check(listener(PORT, ECHO_PORT)));
    set_up(scene, &[never_passing], target(&scene.plain, false)).await
}

async fn first_health(scene: &Scene<'_>) -> Result<Finding> {
    let balancer = unchecked(scene).await?;
    let status = until("the target has a health", async || {
        Ok(Some(balancer.health(PORT).await?).filter(|status| !status.is_empty()))
    })
    .await?;
    let known = ["unknown", "healthy", "unhealthy"]
        .into_iter()
        .find(|known| *known == status);
    Ok(known.map_or(Finding::other(&status), |value| Finding::of(value, value)))
}

async fn first_traffic(scene: &Scene<'_>) -> Result<Finding> {
    let address = unchecked(scene).await?.address(PORT).await?;
    for _ in 0..LOOKS {
        if Connection::open(address).await.is_some() {
            return Ok(Finding::whether(true));
        }
        sleep(SECOND).await;
    }
    Ok(Finding::whether(false))
}

/// A target may start as healthy or not, so a second listener, whose check must fail, and a third,
/// whose check must pass, show when both verdicts are in.
async fn proxied_checks(scene: &Scene<'_>) -> Result<Finding> {
    const THIRD_PORT: u16 = 8082;
    let mut proxied = listener(PORT, PROXY_PORT);
    proxied["proxyprotocol"] = json!(true);
    proxied["health_check"]["protocol"] = json!("http");
    proxied["health_check"]["http"] = json!({"domain": null, "path": "/", "status_codes": ["200"]});
    let slower = |mut listener: Value| {
        listener["health_check"]["retries"] = json!(3);
        listener
    };
    let failing = slower(listener(SECOND_PORT, CLOSED_PORT));
    let passing = slower(listener(THIRD_PORT, ECHO_PORT));
    let balancer = set_up(
        scene,
        &[proxied, failing, passing],
        target(&scene.plain, false),
    )
    .await?;
    balancer.until_health(SECOND_PORT, "unhealthy").await?;
    balancer.until_health(THIRD_PORT, "healthy").await?;
    Ok(Finding::whether(balancer.health(PORT).await? == "healthy"))
}

/// Whatever a new target's health is, a reset changes that of one of the two listeners.
async fn update(scene: &Scene<'_>) -> Result<Finding> {
    let listeners = [
        listener(PORT, ECHO_PORT),
        listener(SECOND_PORT, CLOSED_PORT),
    ];
    let balancer = set_up(scene, &listeners, target(&scene.plain, false)).await?;
    let settled = [(PORT, "healthy"), (SECOND_PORT, "unhealthy")];
    for (port, status) in settled {
        balancer.until_health(port, status).await?;
    }
    for listener in listeners {
        balancer
            .act("update_service", with_slow_check(listener))
            .await?;
    }
    for _ in 0..LOOKS {
        for (port, status) in settled {
            if balancer.health(port).await? != status {
                return Ok(Finding::whether(true));
            }
        }
        sleep(SECOND).await;
    }
    Ok(Finding::whether(false))
}

async fn open_connection(scene: &Scene<'_>) -> Result<()> {
    let mut connection = serving(scene).await?;
    let balancer = &scene.balancer;
    let failing = with_closed_check(listener(PORT, ECHO_PORT));
    balancer.act("update_service", failing).await?;
    connection
        .greet()
        .await
        .context("it ended with the listener's update")?;
    balancer.until_health(PORT, "unhealthy").await?;
    connection
        .greet()
        .await
        .context("it ended when the target failed")?;
    balancer
        .act("remove_target", name_of(&target(&scene.plain, false)))
        .await?;
    for _ in 0..LOOKS {
        sleep(SECOND).await;
        connection
            .greet()
            .await
            .context("it ended when the target was removed")?;
    }
    Ok(())
}

/// The server without a public IPv4 address asks its metadata service for that address.
async fn metadata(scene: &Scene<'_>) -> Result<Finding> {
    let mut asking = listener(PORT, METADATA_PORT);
    asking["health_check"]["port"] = json!(ECHO_PORT);
    let balancer = set_up(scene, &[asking], target(&scene.hidden, true)).await?;
    let (_, status) = Connection::open_at_last(balancer.address(PORT).await?).await?;
    Ok(match status.as_str() {
        "200" | "404" => Finding::whether(status == "404"),
        _ => Finding::other(format!("it is a {status}")),
    })
}
