//! Gives the same Nodes and Services to hccmd and to Hetzner's controller (HCCM), compares the
//! results, and then hands each one's world to the other. `intended.rs` lists where they may
//! differ.
//!
//! `HCCM_BINARY=/path/to/hccm cargo test --test differential`
//!
//! Without that variable only hccmd's half runs. Robot with credentials is never compared, because
//! HCCM cannot be pointed at the simulator's Robot.

mod cluster;
mod coverage;
mod handover;
mod hccm;
mod intended;
mod scenario;
mod snapshot;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;

use cluster::Cluster;
use scenario::Scenario;
use snapshot::{Snapshot, differences};

macro_rules! compare {
    ($($scenario:ident),* $(,)?) => {
        const SCENARIOS: &[fn() -> Scenario] = &[$(scenario::$scenario),*];
        $(
            #[tokio::test]
            async fn $scenario() {
                compare(&scenario::$scenario()).await;
            }
        )*
    };
}

compare!(
    annotations_with_a_network,
    annotations_without_a_network,
    variables_with_a_network,
    variables_without_a_network,
    certificates,
    a_node_and_a_load_balancer_made_by_others,
    health_checks_outside_the_api_schema,
    robot_without_credentials,
    load_balancers_and_routes_off,
);

async fn compare(scenario: &Scenario) {
    let hccm = hccm_binary();
    let (ours, mut faults) = begin_with_hccmd(scenario, hccm.as_deref()).await;
    if let Some(binary) = hccm {
        let (theirs, handover_faults) = begin_with_hccm(scenario, &binary).await;
        faults.extend(disagreements(scenario, &theirs, &ours));
        faults.extend(handover_faults);
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// Without HCCM, the world goes to a second hccmd.
async fn begin_with_hccmd(scenario: &Scenario, hccm: Option<&Path>) -> (Snapshot, Vec<String>) {
    let cluster = Cluster::start(scenario).await;
    let hccmd = cluster.hccmd().spawn();
    cluster.converge().await;
    let result = cluster.snapshot().await;
    let mut faults = handover::preview(&cluster, &[]).await;
    assert_eq!(hccmd.stop().await, Some(0));
    faults.extend(match hccm {
        Some(binary) => handover::to_hccm(&cluster, binary).await,
        None => handover::to_hccmd(&cluster, &[]).await,
    });
    (
        result,
        faults
            .iter()
            .map(|fault| format!("in hccmd's world, {fault}"))
            .collect(),
    )
}

async fn begin_with_hccm(scenario: &Scenario, binary: &Path) -> (Snapshot, Vec<String>) {
    let cluster = Cluster::start(scenario).await;
    let hccm = cluster.spawn_hccm(binary);
    cluster.converge().await;
    let result = cluster.snapshot().await;
    let mut faults = handover::preview(&cluster, scenario.changed_by_takeover).await;
    assert!(hccm.is_running(), "HCCM ended early");
    hccm.kill();
    faults.extend(handover::to_hccmd(&cluster, scenario.changed_by_takeover).await);
    (
        result,
        faults
            .iter()
            .map(|fault| format!("in HCCM's world, {fault}"))
            .collect(),
    )
}

fn disagreements(scenario: &Scenario, hccm: &Snapshot, hccmd: &Snapshot) -> Vec<String> {
    let found = differences(hccm, hccmd);
    let unintended = found
        .iter()
        .filter(|found| !scenario.intended.iter().any(|one| one.explains(found)));
    let absent = scenario
        .intended
        .iter()
        .filter(|one| !found.iter().any(|found| one.explains(found)));
    unintended
        .map(|difference| format!("unintended difference in {difference}"))
        .chain(
            absent.map(|intended| format!("the intended difference {intended:?} does not occur")),
        )
        .collect()
}

fn hccm_binary() -> Option<PathBuf> {
    static NOTICE: Once = Once::new();
    let binary = std::env::var_os("HCCM_BINARY").filter(|path| !path.is_empty());
    if binary.is_none() {
        // The test harness would swallow `eprintln!`.
        let notice = "\n*** NOT COMPARED WITH HCCM: HCCM_BINARY is not set, so only hccmd's half \
                      runs. ***\n";
        NOTICE.call_once(|| writeln!(std::io::stderr(), "{notice}").expect("stderr is open"));
    }
    binary.map(PathBuf::from)
}
