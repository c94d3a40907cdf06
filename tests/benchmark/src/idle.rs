//! What hccmd asks of Hetzner and Kubernetes while only heartbeats arrive.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::{interval, timeout};

use crate::program::Program;
use crate::stage::{Stage, node_name, service};
use crate::table::Unit::{Count, Seconds};
use crate::table::{markdown, verdict};
use crate::usage::Usage;

const SERVERS: usize = 50;
const LOAD_BALANCERS: usize = 50;
const HEARTBEAT_PERIOD: Duration = Duration::from_secs(10);
const HOUR: Duration = Duration::from_secs(3600);
const HOURLY_LIMIT: f64 = 100.0;
/// The longest period of a routine read from the Cloud API. A shorter run can miss one altogether.
const REFRESH_PERIOD: Duration = Duration::from_secs(300);

pub async fn run(hccmd: &Program, duration: Duration) -> Result<String> {
    eprintln!(
        "{hccmd}: {SERVERS} servers and {LOAD_BALANCERS} load balancers, idle for {duration:?}"
    );
    let stage = Stage::new(hccmd).await?.with_routes();
    let daemon = stage.start_cluster(SERVERS).await?;
    let services = (0..LOAD_BALANCERS).map(|number| service(number).annotation("type", "lb21"));
    stage.serve(&daemon, services.collect(), SERVERS).await?;

    stage.world.clear_requests();
    let cpu_before = Usage::of(&daemon)?.cpu_seconds;
    _ = timeout(duration, send_heartbeats(&stage)).await;
    ensure!(daemon.is_running(), "hccmd ended:\n{}", daemon.log());
    let cpu = Usage::of(&daemon)?.cpu_seconds - cpu_before;
    let hetzner = &stage.world.hetzner;
    let kube_writes = stage.world.kube_writes().len();
    let requests = hetzner.requests();
    let hetzner_writes = hetzner.writes().len();

    let hourly = |value: f64| value * HOUR.as_secs_f64() / duration.as_secs_f64();
    let row = |what: &str, count: usize, target: &str, met: String| {
        [
            what.into(),
            count.to_string(),
            Count.show(hourly(count as f64)),
            target.into(),
            met,
        ]
    };
    let within_limit = match duration < REFRESH_PERIOD {
        true => "too short to tell".into(),
        false => verdict(hourly(requests.len() as f64) <= HOURLY_LIMIT),
    };
    let mut by_kind = BTreeMap::<String, usize>::new();
    for request in &requests {
        *by_kind
            .entry(format!("… `{} {}`", request.method, request.path))
            .or_default() += 1;
    }
    let mut rows = vec![row(
        "Requests to Hetzner",
        requests.len(),
        &format!("{HOURLY_LIMIT} an hour"),
        within_limit,
    )];
    rows.extend(
        by_kind
            .iter()
            .map(|(kind, &count)| row(kind, count, "–", "–".into())),
    );
    rows.push(row(
        "Writes to Hetzner",
        hetzner_writes,
        "0",
        verdict(hetzner_writes == 0),
    ));
    rows.push(row(
        "Writes to Kubernetes, but for the Lease",
        kube_writes,
        "0",
        verdict(kube_writes == 0),
    ));
    rows.push([
        "CPU".into(),
        Seconds.show(cpu),
        Seconds.show(hourly(cpu)),
        "–".into(),
        "–".into(),
    ]);

    let measured = format!("In {} s", duration.as_secs());
    let mut report = markdown(["Idle", &measured, "In an hour", "Target", "Met"], rows);
    if duration < HOUR {
        report += &format!(
            "\nThe hour is extrapolated. Each kind of request may be off by {:.0} an hour, and one \
             with a period above {} s may be missing.\n",
            hourly(1.0).ceil(),
            duration.as_secs(),
        );
    }
    Ok(report)
}

/// Each Node reports its status in turn, without end.
async fn send_heartbeats(stage: &Stage<'_>) {
    let mut ticks = interval(HEARTBEAT_PERIOD / SERVERS as u32);
    for number in (0..SERVERS).cycle() {
        ticks.tick().await;
        stage.world.kube.set_ready(&node_name(number), true).await;
    }
}
