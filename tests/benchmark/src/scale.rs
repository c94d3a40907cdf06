//! Whether time and memory grow no faster than the job.

use anyhow::Result;
use futures::{StreamExt, stream};
use rig::Kube;
use serde_json::json;

use crate::program::Program;
use crate::stage::{Cost, Stage, node_name, service};
use crate::table::Unit::{Mebibytes, Seconds};
use crate::table::{markdown, verdict};
use crate::usage::Usage;
use crate::workloads::many_nodes;

const NODES_BEHIND_SERVICES: usize = 10;

struct Run {
    work: String,
    size: usize,
    cost: Cost,
    usage: Usage,
}

pub async fn run(hccmd: &Program) -> Result<String> {
    let mut nodes = Vec::new();
    let mut services = Vec::new();
    for size in [100, 1000, 5000] {
        let (cost, usage) = many_nodes(hccmd, size).await?;
        nodes.push(Run {
            work: format!("{size} Nodes"),
            size,
            cost,
            usage,
        });
    }
    for (size, bystanders) in [(20, 0), (200, 0), (200, 10_000)] {
        services.push(many_services(hccmd, size, bystanders).await?);
    }
    let headings = [
        "Work",
        "Time",
        "Peak memory",
        "CPU",
        "Requests",
        "Growth of job, time, memory",
        "Met",
    ];
    let rows = [&nodes, &services].into_iter().flat_map(|runs| {
        runs.iter()
            .map(|run| cells(run, runs.iter().rfind(|smaller| smaller.size < run.size)))
    });
    Ok(markdown(headings, rows))
}

/// Growth is measured from the next smaller job.
fn cells(run: &Run, smaller: Option<&Run>) -> [String; 7] {
    let (growth, met) = smaller.map_or(("–".into(), "–".into()), |smaller| {
        let job = run.size as f64 / smaller.size as f64;
        let time = run.cost.seconds / smaller.cost.seconds;
        let memory = run.usage.peak_mib / smaller.usage.peak_mib;
        (
            format!("{job}x, {time:.1}x, {memory:.1}x"),
            verdict(time <= job && memory <= job),
        )
    });
    [
        run.work.clone(),
        Seconds.show(run.cost.seconds),
        Mebibytes.show(run.usage.peak_mib),
        Seconds.show(run.usage.cpu_seconds),
        run.cost.requests.to_string(),
        growth,
        met,
    ]
}

async fn many_services(hccmd: &Program, size: usize, bystanders: usize) -> Result<Run> {
    let work = match bystanders {
        0 => format!("{size} Services"),
        _ => format!("{size} Services beside {bystanders} pods and {bystanders} Services"),
    };
    eprintln!("{hccmd}: {work}");
    let stage = Stage::new(hccmd).await?;
    let kube = &stage.world.kube;
    kube.create(
        "/api/v1/namespaces",
        json!({ "metadata": { "name": "others" } }),
    )
    .await;
    stream::iter(0..bystanders)
        .for_each_concurrent(16, |number| add_bystander(kube, number))
        .await;
    for number in 0..NODES_BEHIND_SERVICES {
        stage.add_server(number);
    }
    let (daemon, _) = stage.start_with_nodes(NODES_BEHIND_SERVICES).await?;
    let cost = stage
        .serve(
            &daemon,
            (0..size).map(service).collect(),
            NODES_BEHIND_SERVICES,
        )
        .await?;
    Ok(Run {
        work,
        size,
        cost,
        usage: Usage::of(&daemon)?,
    })
}

/// A pod, a ClusterIP Service and the EndpointSlice between them.
async fn add_bystander(kube: &Kube, number: usize) {
    let name = format!("other-{number}");
    let node = node_name(number % NODES_BEHIND_SERVICES);
    let pod = json!({
        "metadata": { "name": name, "labels": { "app": name } },
        "spec": { "nodeName": node, "containers": [{ "name": "app", "image": "app" }] },
    });
    let service = json!({
        "metadata": { "name": name },
        "spec": { "selector": { "app": name }, "ports": [{ "port": 80 }] },
    });
    let slice = json!({
        "metadata": { "name": name, "labels": { "kubernetes.io/service-name": name } },
        "addressType": "IPv4",
        "endpoints": [{ "addresses": [format!("10.244.{}.{}", number / 250, 1 + number % 250)], "nodeName": node }],
    });
    kube.create("/api/v1/namespaces/others/pods", pod).await;
    kube.create("/api/v1/namespaces/others/services", service)
        .await;
    kube.create(
        "/apis/discovery.k8s.io/v1/namespaces/others/endpointslices",
        slice,
    )
    .await;
}
