//! Whether memory stays flat while Nodes and Services, each with a new name, come and go, and
//! Hetzner refuses some of the Services.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use hetzner_simulator::{Effect, Fault};
use rig::ServiceSpec;
use serde_json::Value;

use crate::program::Program;
use crate::stage::{Stage, node_name, service, service_name, until};
use crate::table::Unit::Mebibytes;
use crate::table::{markdown, verdict};
use crate::usage::Usage;

const NODES: usize = 10;
const SERVICES: usize = 5;
const REFUSED_SERVICES: usize = 5;
const SAMPLES: u32 = 10;
/// Growth counts from this sample on. Before it, buffers and the allocator's pools are still
/// filling.
const WARM_SAMPLE: usize = 2;
const FLAT_PERCENT: f64 = 5.0;

struct Sample {
    at: Duration,
    rounds: usize,
    usage: Usage,
}

pub async fn run(hccmd: &Program, duration: Duration) -> Result<String> {
    eprintln!("{hccmd}: churn for {duration:?}");
    let stage = Stage::new(hccmd).await?.with_routes();
    let kube = &stage.world.kube;
    let hetzner = &stage.world.hetzner;
    // Hetzner's real budget would pace the churn, and so hide a leak.
    hetzner.configure(|options| {
        options.rate_limit = 1_000_000;
        options.action_rate_limit = 1_000_000;
    });
    let mut servers: VecDeque<u64> = (0..NODES).map(|number| stage.add_server(number)).collect();
    let (daemon, _) = stage.start_with_nodes(NODES).await?;
    stage
        .serve(&daemon, (0..SERVICES).map(service).collect(), NODES)
        .await?;
    let refusal = Effect::Error(422, "invalid_input");
    hetzner.inject(
        Fault::on("POST", "/load_balancers", refusal)
            .body_contains("refused-")
            .always(),
    );
    for number in 0..REFUSED_SERVICES {
        kube.add_service(refused_service(number)).await;
    }

    let started = Instant::now();
    let mut rounds = 0;
    let mut samples = Vec::new();
    for sample in 1..=SAMPLES {
        while started.elapsed() < duration * sample / SAMPLES {
            let newest = stage.add_server(NODES + rounds);
            servers.push_back(newest);
            stage.add_node(NODES + rounds).await;
            kube.add_service(service(SERVICES + rounds)).await;
            kube.delete_service(&service_name(rounds)).await;
            kube.add_service(refused_service(REFUSED_SERVICES + rounds))
                .await;
            kube.delete_service(&format!("refused-{rounds}")).await;
            kube.delete_node(&node_name(rounds)).await;
            hetzner.delete_server(servers.pop_front().expect("there are always servers"));
            until(&daemon, || has_caught_up(&stage, newest)).await?;
            hetzner.clear_requests();
            rounds += 1;
        }
        samples.push(Sample {
            at: started.elapsed(),
            rounds,
            usage: Usage::of(&daemon)?,
        });
    }
    Ok(report(&samples))
}

fn refused_service(number: usize) -> ServiceSpec {
    let name = format!("refused-{number}");
    ServiceSpec::new(&name).port(80).annotation("name", &name)
}

fn has_caught_up(stage: &Stage<'_>, newest_server: u64) -> bool {
    let lists_it = |balancer: &Value| {
        balancer["targets"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|target| target["server"]["id"] == newest_server)
    };
    let balancers = stage.world.hetzner.load_balancers();
    balancers.len() == SERVICES
        && balancers.iter().all(lists_it)
        && stage.complete_load_balancers(NODES) == SERVICES
        && stage.world.hetzner.running_actions() == 0
}

fn report(samples: &[Sample]) -> String {
    let rows = samples.iter().map(|Sample { at, rounds, usage }| {
        let memory = |mib| Mebibytes.show(mib);
        [
            format!("{} s", at.as_secs()),
            rounds.to_string(),
            memory(usage.heap_mib),
            memory(usage.resident_mib),
            memory(usage.peak_mib),
        ]
    });
    let warm = &samples[WARM_SAMPLE - 1];
    let last = &samples[samples.len() - 1];
    let growth = last.usage.growth_percent_since(warm.usage);
    format!(
        "{}\nMemory grew by {growth:.1}% after the first {} s. Flat (at most {FLAT_PERCENT}%): \
         {}.\n",
        markdown(
            [
                "After",
                "Nodes and Services replaced",
                "Heap",
                "Resident",
                "Peak"
            ],
            rows
        ),
        warm.at.as_secs(),
        verdict(growth <= FLAT_PERCENT),
    )
}
