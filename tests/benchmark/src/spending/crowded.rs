//! A small cluster in a project that others have filled.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use futures::future::join_all;
use hetzner_simulator::ServerSpec;
use rig::NodeSpec;
use serde_json::json;
use tokio::time::sleep;

use super::hourly;
use crate::program::Program;
use crate::stage::{Stage, node_name, service, supervise, until};
use crate::watch::Watch;

const NODES: usize = 10;

async fn crowded(program: &Program, servers: usize, balancers: usize) -> Result<Stage<'_>> {
    let stage = Stage::new(program).await?;
    let hetzner = &stage.world.hetzner;
    for number in 0..servers {
        hetzner.add_server(ServerSpec::new(format!("foreign-{number}")));
    }
    for number in 0..balancers {
        let name = format!("foreign-{number}");
        let body = json!({"name": name, "load_balancer_type": "lb11", "location": "fsn1"});
        let made = hetzner.call("POST", "/load_balancers", body);
        made.map_err(|error| anyhow!("cannot make {name}: {}", error.message))?;
    }
    Ok(stage)
}

/// Requests for each of 9 Nodes that join 10 s apart, and are NotReady for 20 s.
pub async fn autoscaler(program: &Program) -> Result<f64> {
    const JOINS: u32 = 9;
    let stage = crowded(program, 300, 0).await?;
    let daemon = stage.start_cluster(1).await?;
    let kube = &stage.world.kube;
    join_all((0..JOINS).map(async |turn| {
        sleep(Duration::from_secs(10) * turn).await;
        let number = 1 + turn as usize;
        stage.add_server(number);
        kube.add_node(NodeSpec::new(&node_name(number)).not_ready())
            .await;
        sleep(Duration::from_secs(20)).await;
        kube.set_ready(&node_name(number), true).await;
    }))
    .await;
    Ok(stage.settle(&daemon).await?.len() as f64 / f64::from(JOINS))
}

/// Requests for one Node that joins one load balancer.
pub async fn join(program: &Program) -> Result<f64> {
    let stage = crowded(program, 2000, 500).await?;
    let daemon = stage.start_cluster(NODES).await?;
    stage.serve(&daemon, vec![service(0)], NODES).await?;
    stage.add_server(NODES);
    stage.add_node(NODES).await;
    until(&daemon, || stage.complete_load_balancers(NODES + 1) == 1).await?;
    Ok(stage.settle(&daemon).await?.len() as f64)
}

/// Requests an hour, with routes and 5 Services.
pub async fn rest(program: &Program, duration: Duration) -> Result<f64> {
    let stage = crowded(program, 2000, 500).await?.with_routes();
    let daemon = stage.start_cluster(NODES).await?;
    stage
        .serve(&daemon, (0..5).map(service).collect(), NODES)
        .await?;
    sleep(duration).await;
    Ok(hourly(stage.requests_of(&daemon)?.len(), duration))
}

/// Seconds until a new Service has its address, 10 s after a Node has turned NotReady.
pub async fn low_budget(program: &Program) -> Result<f64> {
    let stage = crowded(program, 2000, 0).await?;
    let daemon = stage.start_cluster(NODES).await?;
    stage.world.hetzner.set_remaining_budget(100);
    stage.world.kube.set_ready(&node_name(0), false).await;
    sleep(Duration::from_secs(10)).await;
    let watch = Watch::published_services(&stage.world, 1).await?;
    let started = Instant::now();
    stage.world.kube.add_service(service(0)).await;
    let published = supervise(&daemon, watch.finished()).await??;
    Ok((published - started).as_secs_f64())
}
