//! The work that every controller is given.

use std::time::{Duration, Instant};

use anyhow::Result;
use hetzner_simulator::InlinePrivateTargets;
use rig::Daemon;

use crate::program::Program;
use crate::stage::{Cost, Stage, last_accepted, node_name, service, until};
use crate::usage::Usage;

const NODES: usize = 10;
const SERVICES: usize = 5;
/// A start is so short that a single one says more about the machine than about the controller.
const STARTS: usize = 5;
/// A controller that uses no CPU for this long has finished.
const IDLE_WINDOW: Duration = Duration::from_secs(1);

pub struct SmallCluster {
    pub start_seconds: f64,
    pub new_services: Cost,
    pub join: Cost,
    /// Up to the restart.
    pub usage: Usage,
    pub restart_requests: usize,
    pub restart_writes: usize,
}

pub async fn small_cluster(program: &Program) -> Result<SmallCluster> {
    eprintln!("{program}: the small cluster");
    let stage = Stage::new(program).await?;
    for number in 0..NODES {
        stage.add_server(number);
    }
    let (daemon, start_seconds) = median_start(&stage).await?;
    let new_services = stage
        .serve(&daemon, (0..SERVICES).map(service).collect(), NODES)
        .await?;
    let join = join(&stage, &daemon).await?;
    let usage = Usage::of(&daemon)?;

    daemon.stop().await;
    stage.world.clear_requests();
    let daemon = stage.spawn();
    let hetzner = &stage.world.hetzner;
    // Silence alone could be a controller that still waits for its Lease.
    until(&daemon, || {
        hetzner
            .requests()
            .iter()
            .any(|request| request.path == "/load_balancers")
    })
    .await?;
    let requests = stage.settle(&daemon).await?;
    // The audit log leaves out the administrator, and so HCCM: only hccmd's Kubernetes writes
    // count.
    let restart_writes = requests
        .iter()
        .filter(|request| request.method != "GET")
        .count()
        + stage.world.kube_writes().len();
    Ok(SmallCluster {
        start_seconds,
        new_services,
        join,
        usage,
        restart_requests: requests.len(),
        restart_writes,
    })
}

/// The new Services of the small cluster, should Hetzner refuse private targets in a new load
/// balancer.
pub async fn new_services_step_by_step(program: &Program) -> Result<Cost> {
    eprintln!("{program}: new Services, with inline private targets refused");
    let stage = Stage::new(program).await?;
    let refuse = InlinePrivateTargets::Refused;
    stage
        .world
        .hetzner
        .configure(|options| options.behaviour.inline_private_targets = refuse);
    let daemon = stage.start_cluster(NODES).await?;
    stage
        .serve(&daemon, (0..SERVICES).map(service).collect(), NODES)
        .await
}

pub async fn many_nodes(program: &Program, count: usize) -> Result<(Cost, Usage)> {
    eprintln!("{program}: {count} Nodes");
    let stage = Stage::new(program).await?;
    for number in 0..count {
        stage.add_server(number);
    }
    let (daemon, cost) = stage.start_with_nodes(count).await?;
    // The Nodes' Events may still be on their way, and belong to the cost.
    let mut usage = Usage::of(&daemon)?;
    loop {
        tokio::time::sleep(IDLE_WINDOW).await;
        let earlier = std::mem::replace(&mut usage, Usage::of(&daemon)?);
        if usage.cpu_seconds == earlier.cpu_seconds {
            return Ok((cost, usage));
        }
    }
}

/// Leaves the last start's controller running.
async fn median_start(stage: &Stage<'_>) -> Result<(Daemon, f64)> {
    let mut times = Vec::new();
    loop {
        let (daemon, cost) = stage.start_with_nodes(NODES).await?;
        times.push(cost.seconds);
        if times.len() == STARTS {
            times.sort_by(f64::total_cmp);
            return Ok((daemon, times[STARTS / 2]));
        }
        daemon.stop().await;
        for number in 0..NODES {
            stage.world.kube.delete_node(&node_name(number)).await;
        }
    }
}

/// From a new Node's registration until every load balancer lists it.
async fn join(stage: &Stage<'_>, daemon: &Daemon) -> Result<Cost> {
    stage.add_server(NODES);
    stage.world.clear_requests();
    let started = Instant::now();
    stage.add_node(NODES).await;
    until(daemon, || {
        stage.complete_load_balancers(NODES + 1) == SERVICES
    })
    .await?;
    let requests = stage.settle(daemon).await?;
    let listed = last_accepted(
        requests
            .iter()
            .filter(|request| request.path.ends_with("/add_target")),
    )?;
    Ok(Cost {
        seconds: (listed - started).as_secs_f64(),
        requests: requests.len(),
    })
}
