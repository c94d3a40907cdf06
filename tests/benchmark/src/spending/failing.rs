//! Wishes that Hetzner cannot or will not grant.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use hetzner_simulator::{Effect, Fault};
use rig::Daemon;
use serde_json::json;
use tokio::time::{sleep, sleep_until};

use super::hourly;
use crate::program::Program;
use crate::stage::{Stage, node_name, service, service_name, supervise};
use crate::usage::Usage;
use crate::watch::Watch;

const NODES: usize = 3;
const WINDOW: Duration = Duration::from_secs(90);
const SLICES: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices";

/// Nodes join at even distances, the first at once.
async fn join_over(stage: &Stage<'_>, numbers: Range<usize>, duration: Duration) {
    let started = tokio::time::Instant::now();
    let gap = duration.div_f64(numbers.len().max(1) as f64);
    for (turn, number) in (0..).zip(numbers) {
        sleep_until(started + gap * turn).await;
        stage.add_server(number);
        stage.add_node(number).await;
    }
    sleep_until(started + duration).await;
}

/// Returns the seconds until the Node is initialised, and its server.
async fn join(stage: &Stage<'_>, daemon: &Daemon, number: usize) -> Result<(f64, u64)> {
    let server = stage.add_server(number);
    let watch = Watch::initialised_nodes(&stage.world, 1).await?;
    let started = Instant::now();
    stage.add_node(number).await;
    let finished = supervise(daemon, watch.finished()).await??;
    Ok(((finished - started).as_secs_f64(), server))
}

/// Requests in the first 90 s, and in an hour from then on, while a Node joins every 10 s.
pub async fn limit(program: &Program, duration: Duration) -> Result<[f64; 2]> {
    let stage = Stage::new(program).await?;
    let daemon = stage.start_cluster(NODES).await?;
    let hetzner = &stage.world.hetzner;
    hetzner.configure(|options| options.load_balancer_quota = 0);
    for number in 0..40 {
        stage.world.kube.add_service(service(number)).await;
    }
    let joins_in = |time: Duration| time.as_secs() as usize / 10;
    let later = NODES + joins_in(WINDOW);
    join_over(&stage, NODES..later, WINDOW).await;
    let at_first = stage.requests_of(&daemon)?.len();
    join_over(&stage, later..later + joins_in(duration), duration).await;
    let lasting = stage.requests_of(&daemon)?.len();
    Ok([at_first as f64, hourly(lasting, duration)])
}

/// Requests while 10 Nodes join 10 load balancers, and the different warnings on one Service.
pub async fn read_only(program: &Program) -> Result<[f64; 2]> {
    let stage = Stage::new(program).await?;
    let daemon = stage.start_cluster(NODES).await?;
    stage
        .serve(&daemon, (0..10).map(service).collect(), NODES)
        .await?;
    stage.world.hetzner.set_token_read_only(true);
    join_over(&stage, NODES..NODES + 10, WINDOW).await;
    let requests = stage.requests_of(&daemon)?.len();
    let events = stage.world.kube.events(&service_name(0)).await;
    let warnings = events.iter().filter(|event| event.kind == "Warning");
    let messages: BTreeSet<&str> = warnings.map(|event| event.message.as_str()).collect();
    Ok([requests as f64, messages.len() as f64])
}

/// Writes to three lb11s on 60 Nodes, while each Service's 10 pods move every 10 s.
pub async fn moving_pods(program: &Program) -> Result<f64> {
    const ALL_NODES: usize = 60;
    const SERVICES: usize = 3;
    let stage = Stage::new(program).await?;
    let daemon = stage.start_cluster(ALL_NODES).await?;
    let kube = &stage.world.kube;
    stage
        .serve(&daemon, (0..SERVICES).map(service).collect(), 25)
        .await?;
    let names: Vec<String> = (0..SERVICES).map(service_name).collect();
    for name in &names {
        let metadata = json!({"name": name, "labels": {"kubernetes.io/service-name": name}});
        let slice = json!({
            "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
            "metadata": metadata, "endpoints": [],
        });
        kube.create(SLICES, slice).await;
    }
    for first in (0..ALL_NODES).step_by(10) {
        let endpoint =
            |node| json!({"addresses": [format!("10.244.{node}.5")], "nodeName": node_name(node)});
        let endpoints = Vec::from_iter((first..first + 10).map(endpoint));
        for name in &names {
            kube.patch(&format!("{SLICES}/{name}"), json!({"endpoints": endpoints}))
                .await;
        }
        sleep(Duration::from_secs(10)).await;
    }
    let requests = stage.requests_of(&daemon)?;
    Ok(requests.iter().filter(|one| one.method != "GET").count() as f64)
}

/// The growth of memory in percent, from the 20th Node that is replaced to the 100th.
pub async fn refusals(program: &Program) -> Result<f64> {
    const ALL_NODES: usize = 20;
    let stage = Stage::new(program).await?;
    let hetzner = &stage.world.hetzner;
    // The real budget would pace the retries, and so hide what they leave behind.
    hetzner.configure(|options| options.rate_limit = 1_000_000);
    let mut servers: VecDeque<u64> = (0..ALL_NODES)
        .map(|number| stage.add_server(number))
        .collect();
    let (daemon, _) = stage.start_with_nodes(ALL_NODES).await?;
    let refusal = Effect::Error(422, "invalid_input");
    hetzner.inject(Fault::on("POST", "/load_balancers", refusal).always());
    for number in 0..50 {
        stage.world.kube.add_service(service(number)).await;
    }
    let mut samples = Vec::new();
    for round in 0..100 {
        servers.push_back(join(&stage, &daemon, ALL_NODES + round).await?.1);
        stage.world.kube.delete_node(&node_name(round)).await;
        hetzner.delete_server(servers.pop_front().expect("there are always servers"));
        sleep(Duration::from_millis(500)).await;
        samples.push(Usage::of(&daemon)?);
    }
    Ok(samples[99].growth_percent_since(samples[19]))
}

/// How much longer a new Node takes with that Service than without, by the medians of 5.
pub async fn annotations(program: &Program) -> Result<f64> {
    let stage = Stage::new(program).await?;
    let daemon = stage.start_cluster(NODES).await?;
    stage.serve(&daemon, vec![service(0)], NODES).await?;
    let median = async |numbers: Range<usize>| {
        let mut times = Vec::new();
        for number in numbers {
            times.push(join(&stage, &daemon, number).await?.0);
            stage.settle(&daemon).await?;
        }
        times.sort_by(f64::total_cmp);
        anyhow::Ok(times[times.len() / 2])
    };
    let before = median(NODES..NODES + 5).await?;
    let unknown = (0..2500).map(|number| {
        (
            format!("load-balancer.hetzner.cloud/unknown-{number}"),
            json!("x"),
        )
    });
    let patch = json!({"metadata": {"annotations": serde_json::Map::from_iter(unknown)}});
    stage
        .world
        .kube
        .patch_service(&service_name(0), patch)
        .await;
    stage.settle(&daemon).await?;
    Ok((median(NODES + 5..NODES + 10).await? - before).max(0.0))
}
