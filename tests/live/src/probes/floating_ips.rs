//! How Floating IPs are assigned, and how their packets arrive.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::by_code;
use crate::api::{Reply, until};
use crate::balancer::{ECHO_PORT, WATCH_PORT};
use crate::floating::FloatingIp;
use crate::report::{Finding, Report};
use crate::scene::Scene;
use crate::traffic::Connection;

/// A request that takes longer has lost two packets in a row. A move lasts 3 s or more.
const GAP: Duration = Duration::from_secs(2);
const MOVES: usize = 3;
const BETWEEN_REQUESTS: Duration = Duration::from_millis(20);
/// A route takes a moment to reach the gateway, so silence is believed after this many looks.
const LOOKS: u32 = 4;
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

pub async fn run(scene: &Scene<'_>, report: &mut Report) {
    report
        .ask(
            "The error for a Floating IP on a server without a Primary IP of its family",
            "missing-family-is-invalid-input",
            missing_family(scene),
        )
        .await;
    let claim = "A Floating IP reaches a server that has it on its public interface";
    if !report.expect(claim, first_delivery(scene)).await {
        return;
    }
    report
        .ask(
            "The gateway asks by ARP for a Floating IPv4",
            "gateway-asks-by-arp",
            asks_by_arp(scene),
        )
        .await;
    report
        .ask(
            "The gateway asks for each address of a Floating /64",
            "floating-ipv6-on-link",
            is_on_link(scene),
        )
        .await;
    report
        .ask(
            "An assigned Floating IP is refused to another server",
            "assign-needs-unassign",
            direct_move(scene),
        )
        .await;
    report
        .ask(
            "Traffic stops while a Floating IP moves",
            "traffic-stops-during-move",
            traffic_stops(scene),
        )
        .await;
}

async fn assign(scene: &Scene<'_>, ip: &FloatingIp, server: &Value) -> Result<Reply> {
    let path = format!("{}/actions/assign", ip.path);
    scene.api.post(&path, json!({"server": server["id"]})).await
}

/// Works whether or not it must be unassigned first.
pub async fn move_to(scene: &Scene<'_>, ip: &FloatingIp, server: &Value) -> Result<()> {
    if assign(scene, ip, server).await?.refusal().is_some() {
        let path = format!("{}/actions/unassign", ip.path);
        scene.api.post(&path, Value::Null).await?.accepted()?;
        assign(scene, ip, server).await?.accepted()?;
    }
    Ok(())
}

pub async fn answers(address: IpAddr) -> bool {
    let request = Connection::open(SocketAddr::new(address, ECHO_PORT));
    matches!(timeout(GAP, request).await, Ok(Some(_)))
}

pub async fn await_answer(address: IpAddr) -> Result<()> {
    let look = async || Ok(answers(address).await.then_some(()));
    until("the Floating IP answers", look).await
}

async fn missing_family(scene: &Scene<'_>) -> Result<Finding> {
    let reply = assign(scene, &scene.floating.answered, &scene.hidden).await?;
    let values = [("service_error", "false"), ("invalid_input", "true")];
    Ok(by_code(&reply, &values))
}

async fn first_delivery(scene: &Scene<'_>) -> Result<()> {
    let all = &scene.floating;
    // The one that must answer comes last, so that the others have had as long.
    for ip in [&all.unanswered, &all.range, &all.answered] {
        move_to(scene, ip, &scene.plain).await?;
    }
    await_answer(all.answered.address).await
}

async fn asks_by_arp(scene: &Scene<'_>) -> Result<Finding> {
    for _ in 0..LOOKS {
        if answers(scene.floating.unanswered.address).await {
            return Ok(Finding::whether(false));
        }
        sleep(BETWEEN_LOOKS).await;
    }
    Ok(Finding::whether(true))
}

async fn is_on_link(scene: &Scene<'_>) -> Result<Finding> {
    let watcher = scene.outsider["public_net"]["ipv4"]["ip"].as_str();
    let watcher = watcher.context("a server has no public address")?;
    let watcher = SocketAddr::new(watcher.parse()?, WATCH_PORT);
    // The answer has a word for the address that is answered for, and one for the other.
    let look = async || {
        let answer = Connection::open(watcher).await.map(|(_, answer)| answer);
        Ok(answer.filter(|answer| answer.starts_with("yes")))
    };
    for _ in 0..LOOKS {
        if until("a server reaches the Floating /64", look).await? == "yes yes" {
            return Ok(Finding::whether(false));
        }
        sleep(BETWEEN_LOOKS).await;
    }
    Ok(Finding::whether(true))
}

async fn direct_move(scene: &Scene<'_>) -> Result<Finding> {
    let reply = assign(scene, &scene.floating.answered, &scene.outsider).await?;
    let values = [("", "false"), ("floating_ip_assigned", "true")];
    Ok(by_code(&reply, &values))
}

async fn traffic_stops(scene: &Scene<'_>) -> Result<Finding> {
    let ip = &scene.floating.answered;
    // The other server may still be starting, which is no gap of the move's.
    move_to(scene, ip, &scene.plain).await?;
    move_to(scene, ip, &scene.outsider).await?;
    await_answer(ip.address).await?;
    let holders = [&scene.plain, &scene.outsider].into_iter().cycle();
    for server in holders.take(MOVES) {
        let mut has_stopped = false;
        let requests = async {
            loop {
                has_stopped |= !answers(ip.address).await;
                sleep(BETWEEN_REQUESTS).await;
            }
        };
        // A request that began during the move has time to fail.
        let moving = async {
            move_to(scene, ip, server).await?;
            sleep(GAP).await;
            anyhow::Ok(())
        };
        tokio::select! {
            moved = moving => moved?,
            () = requests => {}
        }
        if has_stopped {
            await_answer(ip.address).await?;
            return Ok(Finding::whether(true));
        }
    }
    Ok(Finding::of("no request waited for 2 s", "false"))
}
