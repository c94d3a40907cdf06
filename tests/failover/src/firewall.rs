//! A load balancer and a Floating IP behind firewalls that filter at the gateway.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use hetzner_simulator::Simulator;
use rollout::commands::{apply, kubectl};
use rollout::wait::until;
use serde_json::{Value, json};

use crate::client::{self, Load, Way, can_connect};
use crate::cluster::Cluster;
use crate::trial::{Gaps, Stage};
use crate::workload;

const PORT: u64 = 80;
const FIRST_NODE_PORT: u16 = 30_001;
const SECOND_NODE_PORT: u16 = 30_002;
const SETTINGS: [(&str, &str); 2] = [
    ("HCCMD_FIREWALL_ENABLED", "true"),
    // So that the operator's new firewall is soon seen.
    ("HCCMD_LOAD_BALANCERS_DRIFT_PERIOD", "5"),
];

pub async fn run(stage: &mut Stage) -> Result<Gaps> {
    let hetzner = stage.cluster.hetzner.clone();
    stage.cluster.restart_daemons(&SETTINGS).await?;
    apply_service(FIRST_NODE_PORT, false).await?;
    until_served(&hetzner).await?;
    until(
        "with no firewall, anyone reaches the NodePort",
        async || is_exposed(&stage.cluster, FIRST_NODE_PORT).await,
    )
    .await?;

    let servers: Vec<u64> = stage.cluster.hosts.iter().map(|host| host.server).collect();
    let base = hetzner.add_firewall("base", &["22", "6443"], &servers);
    until("the NodePort is shut to an outside client", async || {
        !is_exposed(&stage.cluster, FIRST_NODE_PORT).await
    })
    .await?;
    stage.until_all_answer().await?;
    let way = until_served(&hetzner).await?;

    let mut balanced_gap = Default::default();
    let measuring = stage.measure(async |stage| {
        let load = Load::start(way);
        disturb(stage).await?;
        balanced_gap = load.longest_gap();
        drop(load);
        kubectl("delete service web").await?;
        until_open(&hetzner, Vec::new).await
    });
    let mut gaps = measuring.await?;
    gaps.service = gaps.service.max(balanced_gap);

    stage.cluster.restart_daemons(&[]).await?;
    until("turning it off removes it", async || {
        hetzner.firewalls().len() == 1
    })
    .await?;
    for server in servers {
        hetzner
            .move_firewall(base, "remove_from", server)
            .ok()
            .context("base was taken off")?;
    }
    Ok(gaps)
}

/// The listener moves to the helpers' NodePorts, the Service's own changes, and the pods roll.
async fn disturb(stage: &Stage) -> Result<()> {
    let hetzner = &stage.cluster.hetzner;
    apply_service(FIRST_NODE_PORT, true).await?;
    until("the listener is on the helpers", async || {
        !used_ports(hetzner).contains(&FIRST_NODE_PORT)
    })
    .await?;
    apply_service(SECOND_NODE_PORT, true).await?;
    workload::run_pods(2, &stage.nodes()[1..]).await?;
    until_open(hetzner, || used_ports(hetzner)).await?;
    for port in used_ports(hetzner).into_iter().chain([SECOND_NODE_PORT]) {
        ensure!(
            !is_exposed(&stage.cluster, port).await,
            "an outside client reaches port {port}"
        );
    }
    client::drain().await;
    Ok(())
}

async fn apply_service(node_port: u16, has_helpers: bool) -> Result<()> {
    let annotations = json!({
        "hccmd/zero-downtime": has_helpers.to_string(),
        "load-balancer.hetzner.cloud/use-private-ip": "false",
        "load-balancer.hetzner.cloud/health-check-interval": "3s",
        "load-balancer.hetzner.cloud/health-check-timeout": "2s",
        "load-balancer.hetzner.cloud/health-check-retries": "2",
    });
    apply(&[json!({
        "apiVersion": "v1", "kind": "Service",
        "metadata": {"name": "web", "annotations": annotations},
        "spec": {
            "type": "LoadBalancer", "externalTrafficPolicy": "Local", "selector": {"app": "echo"},
            "ports": [{"port": PORT, "targetPort": workload::PORT, "nodePort": node_port}],
        },
    })])
    .await
}

async fn until_served(hetzner: &Simulator) -> Result<Way> {
    let way = || {
        let balancer = hetzner.load_balancers().pop()?;
        let id = balancer["id"].as_u64()?;
        let address = balancer["public_net"]["ipv4"]["ip"]
            .as_str()?
            .parse()
            .ok()?;
        let frontend = hetzner.frontend(id, PORT)?;
        (hetzner.rotation(id, PORT).len() == 3).then_some(Way::Balanced(frontend, address))
    };
    until(
        "the Service answers through its load balancer",
        async || match way() {
            Some(way) => way.works_for(1).await,
            None => false,
        },
    )
    .await?;
    way().context("a target has failed again")
}

/// Whether any server lets an outside client in there.
async fn is_exposed(cluster: &Cluster, port: u16) -> bool {
    let addresses = cluster
        .hosts
        .iter()
        .map(|host| SocketAddr::from((host.public_ip(), port)));
    join_all(addresses.map(can_connect)).await.contains(&true)
}

fn used_ports(hetzner: &Simulator) -> Vec<u16> {
    let balancer = hetzner.load_balancers().pop().unwrap_or_default();
    let listener = &balancer["services"][0];
    let ports = [
        &listener["destination_port"],
        &listener["health_check"]["port"],
    ];
    ports
        .iter()
        .filter_map(|port| port.as_u64()?.try_into().ok())
        .collect()
}

/// Waits until hccmd's firewall opens just these, beside the Floating IP's port.
async fn until_open(hetzner: &Simulator, wanted: impl Fn() -> Vec<u16>) -> Result<()> {
    until("no port is left open", async || {
        let firewalls = hetzner.firewalls();
        let own = firewalls.iter().filter(|one| one["name"] != "base");
        let rules = own.filter_map(|one| one["rules"].as_array()).flatten();
        let port_of = |rule: &Value| rule["port"].as_str()?.parse().ok();
        let mut open: Vec<u16> = rules.filter_map(port_of).collect();
        open.retain(|&port| port != workload::PORT);
        let wanted = wanted();
        open.len() == wanted.len() && open.iter().all(|port| wanted.contains(port))
    })
    .await
}
