//! What is done to a workload while it is under load. Each returns once calm is back.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hetzner_simulator::{Effect, Fault};
use rollout::commands::kubectl;
use rollout::wait::until;
use tokio::time::sleep;

use crate::cluster::{EXCLUSION_LABEL, NODES, REPORT_LAG};
use crate::trial::Trial;
use crate::workload::{CHECK_HELPER, NAME, OPT_IN, TRAFFIC_HELPER};

/// Longer than the wait for a gate, and than a preStop sleep.
const OUTAGE: Duration = Duration::from_secs(40);
/// Long enough for the checks of a new port or target to fail, and for that to show.
const DWELL: Duration = Duration::from_secs(10).saturating_add(REPORT_LAG);

#[derive(Clone, Copy)]
pub enum Disruption {
    Update,
    UpdateKillingLeaders,
    UpdateDuringOutage,
    Drains,
    DeletePod,
    Toggle,
    ExcludeNode,
    ExcludeNodeThenUpdate,
}

impl Disruption {
    pub async fn run(self, trial: &Trial<'_>) -> Result<()> {
        match self {
            Self::Update => update(trial).await,
            Self::UpdateKillingLeaders => update_killing_leaders(trial).await,
            Self::UpdateDuringOutage => update_during_outage(trial).await,
            Self::Drains => drain_two_nodes(trial).await,
            Self::DeletePod => delete_only_pod(trial).await,
            Self::Toggle => toggle(trial).await,
            Self::ExcludeNode => exclude_and_readmit_node(trial).await,
            Self::ExcludeNodeThenUpdate => {
                exclude_and_readmit_node(trial).await?;
                update(trial).await
            }
        }
    }
}

async fn update(trial: &Trial<'_>) -> Result<()> {
    trial.apply_version(2).await?;
    trial.until_calm(2).await
}

async fn start_update_and_reach_gate(trial: &Trial<'_>) -> Result<()> {
    trial.apply_version(2).await?;
    trial
        .until_a_pod("waits at its gate", |pod| {
            pod.version == "2" && pod.containers_ready && !pod.ready
        })
        .await
}

/// Once while the new pod waits, and once as its gate opens, so that the old pod ends under no
/// leader.
async fn update_killing_leaders(trial: &Trial<'_>) -> Result<()> {
    trial.cluster.hccmd.lock().await.add_copy()?;
    start_update_and_reach_gate(trial).await?;
    kill_leader(trial).await?;
    trial.cluster.hccmd.lock().await.add_copy()?;
    trial
        .until_a_pod("passes its gate", |pod| pod.version == "2" && pod.ready)
        .await?;
    kill_leader(trial).await?;
    trial.until_calm(2).await
}

async fn kill_leader(trial: &Trial<'_>) -> Result<()> {
    let cluster = trial.cluster;
    cluster.hccmd.lock().await.kill_leader().await?;
    trial.timeline.note("KILLED the leader");
    let killed = cluster.leader().await.context("nobody holds the Lease")?;
    until("the standby leads", async || {
        cluster
            .leader()
            .await
            .is_some_and(|leader| leader != killed)
    })
    .await?;
    trial.timeline.note("the standby leads");
    Ok(())
}

async fn update_during_outage(trial: &Trial<'_>) -> Result<()> {
    start_update_and_reach_gate(trial).await?;
    trial
        .cluster
        .hetzner
        .inject(Fault::on("*", "*", Effect::Error(503, "unavailable")).always());
    trial.timeline.note("API DOWN");
    sleep(OUTAGE).await;
    let pods = trial.observer.pods();
    let waits = pods.len() == 2
        && pods
            .iter()
            .all(|pod| !pod.terminating && pod.ready == (pod.version == "1"));
    ensure!(waits, "the rollout went on while Hetzner's API was down");
    trial.cluster.hetzner.clear_faults();
    trial.timeline.note("API UP");
    trial.until_calm(2).await
}

/// The second starts as soon as the first has evicted its pod, so only the budget holds it back.
async fn drain_two_nodes(trial: &Trial<'_>) -> Result<()> {
    let pods = trial.observer.pods();
    let first = &pods[0];
    let second = &pods[1];
    ensure!(
        first.node != second.node,
        "both replicas are on {}",
        first.node
    );
    let drain = async |node: &str| {
        trial.timeline.note(format!("DRAINING {node}"));
        kubectl(&format!("drain {node} --timeout 5m")).await
    };
    tokio::try_join!(drain(&first.node), async {
        trial
            .until_a_pod("is evicted", |pod| pod.terminating)
            .await?;
        drain(&second.node).await
    })?;
    trial.until_calm(1).await
}

/// Anti-affinity puts the replacement on another node, which is the hard case.
async fn delete_only_pod(trial: &Trial<'_>) -> Result<()> {
    let old = trial.observer.pods().remove(0);
    trial.timeline.note(format!("DELETING {}", old.name));
    kubectl(&format!(
        "-n {} delete pod {} --wait=false",
        trial.case.name, old.name
    ))
    .await?;
    trial
        .until_a_pod("replaces it", |pod| pod.name != old.name)
        .await?;
    trial.until_calm(1).await?;
    ensure!(
        trial.observer.pods()[0].node != old.node,
        "the replacement stayed on {}",
        old.node
    );
    Ok(())
}

/// The simulator lets a removed target's connections finish and Hetzner may not, so the order is
/// checked.
async fn exclude_and_readmit_node(trial: &Trial<'_>) -> Result<()> {
    let (node, address) = NODES[0];
    let targets = || {
        trial
            .observer
            .balancer()
            .map_or(0, |balancer| balancer.reported.len())
    };
    trial.timeline.note(format!("EXCLUDING {node}"));
    kubectl(&format!("label node {node} {EXCLUSION_LABEL}=")).await?;
    until(&format!("{node} gets no traffic"), async || {
        trial
            .observer
            .balancer()
            .is_some_and(|balancer| !balancer.rotation.contains(address))
    })
    .await?;
    ensure!(
        targets() == NODES.len(),
        "the target was removed while it still got traffic"
    );
    until("its target is removed", async || {
        targets() == NODES.len() - 1
    })
    .await?;

    trial.timeline.note(format!("READMITTING {node}"));
    kubectl(&format!("label node {node} {EXCLUSION_LABEL}-")).await?;
    until("its target is back", async || targets() == NODES.len()).await?;
    sleep(DWELL).await;
    trial.until_calm(1).await
}

async fn toggle(trial: &Trial<'_>) -> Result<()> {
    for (annotation, forwards_to, checks, services) in [
        (format!("{OPT_IN}=true"), TRAFFIC_HELPER, CHECK_HELPER, 3),
        (format!("{OPT_IN}-"), NAME, NAME, 1),
    ] {
        trial.timeline.note(format!("ANNOTATING {annotation}"));
        kubectl(&format!(
            "-n {} annotate service {NAME} {annotation}",
            trial.case.name
        ))
        .await?;
        until(
            &format!("the listener uses {forwards_to}, one of {services} Services"),
            async || {
                let ports = trial.observer.node_ports();
                ports.len() == services
                    && trial.observer.balancer().is_some_and(|balancer| {
                        ports.get(forwards_to) == Some(&balancer.destination_port)
                            && ports.get(checks) == Some(&balancer.check_port)
                    })
            },
        )
        .await?;
        sleep(DWELL).await;
        trial.until_calm(1).await?;
    }
    Ok(())
}
