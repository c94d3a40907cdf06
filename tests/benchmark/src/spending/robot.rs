//! Dedicated servers that are NotReady.

use std::time::{Duration, Instant};

use anyhow::Result;
use hetzner_simulator::{Api, Effect, Fault, RobotSpec};
use rig::{Daemon, NodeSpec};
use serde_json::json;
use tokio::time::sleep;

use super::hourly;
use crate::program::Program;
use crate::stage::{Stage, node_name, supervise};
use crate::watch::Watch;

fn robot_name(number: usize) -> String {
    format!("metal-{number}")
}

/// With two Cloud Nodes. Also returns the first one's server.
async fn start(program: &Program, count: usize) -> Result<(Stage<'_>, Daemon, u64)> {
    let stage = Stage::new(program).await?.with_robot();
    let server = stage.add_server(0);
    stage.add_server(1);
    for number in 0..count {
        let spec = RobotSpec::new(robot_name(number));
        stage.world.hetzner.add_robot_server(spec);
    }
    let (daemon, _) = stage.start_with_nodes(2).await?;
    let watch = Watch::initialised_nodes(&stage.world, count).await?;
    for number in 0..count {
        let node = NodeSpec::new(&robot_name(number)).node_ip(&format!("10.1.0.{}", 1 + number));
        stage.world.kube.add_node(node).await;
    }
    supervise(&daemon, watch.finished()).await??;
    stage.settle(&daemon).await?;
    Ok((stage, daemon, server))
}

/// Requests to Robot in an hour, while a label of the Node changes every 5 s.
pub async fn labels(program: &Program, duration: Duration) -> Result<f64> {
    let (stage, daemon, _) = start(program, 1).await?;
    let kube = &stage.world.kube;
    kube.set_ready(&robot_name(0), false).await;
    let started = Instant::now();
    while started.elapsed() < duration {
        let labels = json!({"tick": started.elapsed().as_secs().to_string()});
        kube.patch_node(&robot_name(0), json!({"metadata": {"labels": labels}}))
            .await;
        sleep(Duration::from_secs(5)).await;
    }
    let requests = stage.requests_of(&daemon)?;
    let to_robot = requests.iter().filter(|one| one.api == Api::Robot);
    Ok(hourly(to_robot.count(), duration))
}

/// Seconds from a Cloud Node's turning NotReady to its deletion, beside 10 NotReady Robot Nodes.
pub async fn down(program: &Program) -> Result<f64> {
    const ROBOT_NODES: usize = 10;
    let (stage, daemon, server) = start(program, ROBOT_NODES).await?;
    let kube = &stage.world.kube;
    let hetzner = &stage.world.hetzner;
    hetzner.inject(Fault::on("*", "*", Effect::Hang).api(Api::Robot).always());
    for number in 0..ROBOT_NODES {
        kube.set_ready(&robot_name(number), false).await;
    }
    sleep(Duration::from_secs(3)).await;
    hetzner.delete_server(server);
    let started = Instant::now();
    kube.set_ready(&node_name(0), false).await;
    let deletion = async {
        while kube.node(&node_name(0)).await.is_some() {
            sleep(Duration::from_millis(20)).await;
        }
    };
    supervise(&daemon, deletion).await?;
    Ok(started.elapsed().as_secs_f64())
}
