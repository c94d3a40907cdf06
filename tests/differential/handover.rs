//! Switching from one controller to the other. Each check returns what went wrong.

use std::collections::BTreeSet;
use std::path::Path;

use hetzner_simulator::{LoggedRequest, ServerSpec};
use rig::{Daemon, NodeSpec, ServiceSpec, eventually};
use serde_json::Value;

use crate::cluster::{Cluster, until_none};
use crate::intended::Intended;
use crate::snapshot::{Difference, differences, identities, items};

const CANARY: &str = "canary";

/// `hccmd plan`, with a read-only token, must list the `expected` objects, and exit 0 if there are none.
pub async fn preview(cluster: &Cluster<'_>, expected: &[&str]) -> Vec<String> {
    let token = cluster.world.hetzner.read_only_token();
    let plan = cluster
        .hccmd()
        .env("HCLOUD_TOKEN", token)
        .arg("plan")
        .arg("--json")
        .output()
        .await;
    let printed: Value = serde_json::from_str(&plan.stdout).unwrap_or_default();
    let listed: BTreeSet<&str> = items(&printed["changes"])
        .filter_map(|change| change["object"].as_str())
        .collect();
    let code = if expected.is_empty() { 0 } else { 3 };
    let is_right = plan.code == Some(code) && listed == expected.iter().copied().collect();
    if is_right {
        return Vec::new();
    }
    vec![format!(
        "`hccmd plan` exits with {:?}:\n{}{}",
        plan.code, plan.stdout, plan.stderr
    )]
}

/// Started on a finished world, hccmd must write nothing to Hetzner and change no Node or Service,
/// but for an intended difference on each of the `expected` objects.
pub async fn to_hccmd(cluster: &Cluster<'_>, expected: &[&str]) -> Vec<String> {
    let world = &cluster.world;
    let before = cluster.snapshot().await;
    let mut identities_before = identities(world).await;
    world.hetzner.add_server(ServerSpec::new(CANARY));
    world.clear_requests();
    let _hccmd = cluster.hccmd().spawn();
    let canary = prove_that_hccmd_works(cluster).await;

    let is_canarys = |write: &LoggedRequest| {
        write.body["name"] == CANARY
            || canary
                .as_deref()
                .is_some_and(|id| write.path.split('/').nth(2) == Some(id))
    };
    let writes = world
        .hetzner
        .writes()
        .into_iter()
        .filter(|write| !is_canarys(write));
    let mut faults: Vec<String> = writes
        .map(|write| format!("hccmd sends {} {} {}", write.method, write.path, write.body))
        .collect();
    let mut changes = differences(&before, &cluster.snapshot().await);
    changes.retain(|change| change.path[1] != CANARY);
    for object in expected {
        let is_due = |change: &mut Difference| {
            object.rsplit('/').next() == Some(&change.path[1])
                && Intended::ON_TAKEOVER.iter().any(|one| one.explains(change))
        };
        if changes.extract_if(.., is_due).count() == 0 {
            faults.push(format!("hccmd makes no intended change to {object}"));
        }
    }
    faults.extend(
        changes
            .iter()
            .map(|change| format!("hccmd changes {change}")),
    );
    faults.extend(world.forbidden());

    let after = identities(world).await;
    if let Some(id) = canary {
        identities_before["load balancers"][&id] = after["load balancers"][&id].clone();
        identities_before["services"][CANARY] = after["services"][CANARY].clone();
    }
    if identities_before != after {
        faults.push(format!("hccmd turns {identities_before} into {after}"));
    }
    faults
}

/// A controller that does nothing at all would also write nothing, so it gets a new Node and a new
/// Service to work on. Returns the id of that Service's load balancer.
async fn prove_that_hccmd_works(cluster: &Cluster<'_>) -> Option<String> {
    let world = &cluster.world;
    let node = NodeSpec::new(CANARY).label(
        "node.kubernetes.io/exclude-from-external-load-balancers",
        "",
    );
    world.kube.add_node(node).await;
    eventually("hccmd to initialise a new Node", async || {
        world
            .kube
            .node(CANARY)
            .await
            .is_some_and(|node| node["spec"]["providerID"].is_string())
    })
    .await;
    if cluster.scenario.has_load_balancers() {
        let service = ServiceSpec::new(CANARY)
            .annotation("name", CANARY)
            .annotation("location", "fsn1");
        world.kube.add_service(service).await;
        cluster.until_served(CANARY).await;
    }
    world.quiet().await;
    let balancers = world.hetzner.load_balancers();
    balancers
        .iter()
        .find(|balancer| balancer["name"] == CANARY)
        .map(|balancer| balancer["id"].to_string())
}

/// Started on hccmd's world, HCCM must keep every load balancer, certificate and address, and may
/// undo only the intended differences.
pub async fn to_hccm(cluster: &Cluster<'_>, binary: &Path) -> Vec<String> {
    let world = &cluster.world;
    let before = cluster.snapshot().await;
    let identities_before = identities(world).await;
    let hccm = cluster.spawn_hccm(binary);
    hccm.logged(r#"Started "cloud-node-controller""#).await;
    until_none("Services that HCCM has not ensured", async || {
        not_ensured(cluster, &hccm)
    })
    .await;
    world.quiet().await;

    let is_intended = |change: &Difference| {
        cluster
            .scenario
            .intended
            .iter()
            .any(|one| one.explains(change))
    };
    let changes = differences(&cluster.snapshot().await, &before);
    let mut faults: Vec<String> = changes
        .iter()
        .filter(|change| !is_intended(change))
        .map(|change| format!("HCCM changes {change}"))
        .collect();
    let after = identities(world).await;
    if identities_before != after {
        faults.push(format!("HCCM turns {identities_before} into {after}"));
    }
    faults
}

fn not_ensured(cluster: &Cluster<'_>, hccm: &Daemon) -> Vec<String> {
    let log = hccm.log();
    let ensured: Vec<&str> = log
        .lines()
        .filter(|line| line.contains(r#"reason="EnsuredLoadBalancer""#))
        .collect();
    let is_ensured = |name: &str| {
        ensured
            .iter()
            .any(|line| line.contains(&format!(r#"object="default/{name}""#)))
    };
    cluster
        .scenario
        .served()
        .filter(|name| !is_ensured(name))
        .map(Into::into)
        .collect()
}
