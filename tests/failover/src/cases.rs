//! What happens to the cluster, and the longest gap that each event may cause.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use futures::future::join_all;
use hetzner_simulator::{Behaviour, Effect, Fault};
use nix::sys::signal::Signal;
use rollout::commands::kubectl;
use rollout::wait::until;
use tokio::time::sleep;

use crate::client::{self, can_connect};
use crate::cluster::{Cluster, flush_neighbours};
use crate::host::mend_network;
use crate::trial::{Gaps, Stage};
use crate::{certificates, firewall, workload};

const HOST_PORTS: [u16; 3] = [22, 6443, 10250];
const PARTITION: Duration = Duration::from_secs(180);
const OUTAGE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Case {
    /// Other sources and the host's ports stay shut, in each mode of kube-proxy and of the gateway
    Shut,
    /// The host's network is restarted, and the agent puts its entries back
    NetworkRestart,
    /// A rollout to another Node
    Rollout,
    /// The same, if traffic stops during a move
    RolloutStopping,
    /// A drain of the holder
    Drain,
    /// The holder's power is cut
    PowerCut,
    /// The same, if an address must be unassigned first
    PowerCutUnassigning,
    /// The same, when the holder was also the leader
    LeaderPowerCut,
    /// The holder's API server hangs
    Hang,
    /// Each hccmd and each agent is restarted
    Restarts,
    /// Hetzner's API is down, with restarts meanwhile
    Outage,
    /// The holder and another host cannot reach each other
    Partition,
    /// The firewall shuts NodePorts, through a change of NodePorts, a rollout and a deletion
    Firewall,
    /// `kubectl logs` fails until hccmd approves the kubelets' certificates
    Certificates,
}

pub const QUICK: [Case; 5] = [
    Case::Shut,
    Case::NetworkRestart,
    Case::PowerCut,
    Case::Firewall,
    Case::Certificates,
];

impl Case {
    /// In seconds, for the Service, the endpoint's Floating IP and its alias.
    pub fn limits(self) -> [f64; 3] {
        match self {
            Self::Shut | Self::Rollout | Self::Drain | Self::Restarts | Self::Outage => [0.0; 3],
            Self::Firewall | Self::Certificates => [0.0; 3],
            Self::NetworkRestart => [2.0; 3],
            // Hetzner's 4 s, and the step between two requests.
            Self::RolloutStopping => [4.2, 0.0, 0.0],
            Self::PowerCut | Self::PowerCutUnassigning => [10.0, 10.0, 25.0],
            Self::LeaderPowerCut => [25.0, 10.0, 25.0],
            Self::Hang => [0.0, 10.0, 25.0],
            Self::Partition => [0.0, 0.0, 25.0],
        }
    }

    pub async fn run(self, stage: &mut Stage) -> Result<Gaps> {
        let switch = |change: fn(&mut Behaviour)| {
            stage
                .cluster
                .hetzner
                .configure(|options| change(&mut options.behaviour));
        };
        match self {
            Self::RolloutStopping => switch(|all| all.traffic_stops_during_move = true),
            Self::PowerCutUnassigning => switch(|all| all.assign_needs_unassign = true),
            _ => {}
        }
        match self {
            Self::Shut => shut(stage).await,
            Self::NetworkRestart => network_restart(stage).await,
            Self::Rollout | Self::RolloutStopping => rollout(stage).await,
            Self::Drain => drain(stage).await,
            Self::PowerCut | Self::PowerCutUnassigning => power_cut(stage, false).await,
            Self::LeaderPowerCut => power_cut(stage, true).await,
            Self::Hang => hang(stage).await,
            Self::Restarts => without_moves(stage, restart_all).await,
            Self::Outage => without_moves(stage, outage).await,
            Self::Partition => partition(stage).await,
            Self::Firewall => firewall::run(stage).await,
            Self::Certificates => without_moves(stage, certificates::approve).await,
        }
    }
}

/// Before any agent has run. The addresses are assigned all the same, and IPv4 must not arrive.
pub async fn control(cluster: &mut Cluster) -> Result<[IpAddr; 2]> {
    cluster
        .restart_daemons(&[("HCCMD_FLOATING_IPS_REQUIRE_AGENT", "false")])
        .await?;
    cluster.until_nodes_are_ready().await?;
    let nodes: Vec<String> = cluster.hosts.iter().map(|host| host.name()).collect();
    let service = workload::add_service().await?;
    workload::run_pods(3, &nodes).await?;
    let ways = workload::ways(service);
    // A routed /64 needs no agent, which shows that all else is in place.
    until("IPv6 arrives, and IPv4 is assigned", async || {
        ways[2].works_for(1).await && cluster.holder_of(service[0]).is_some()
    })
    .await?;
    for way in &ways[..2] {
        ensure!(
            !way.works_for(1).await,
            "IPv4 arrives without an agent, so the rig proves nothing"
        );
    }
    ensure!(
        cluster.holder_of(cluster.endpoint).is_none(),
        "a host took an endpoint that it does not answer for"
    );
    Ok(service)
}

async fn shut(stage: &mut Stage) -> Result<Gaps> {
    for (mode, is_usual) in [("nftables", false), ("iptables", true)] {
        for host in &mut stage.cluster.hosts {
            host.restart_kube_proxy(mode).await?;
        }
        stage.cluster.hetzner.configure(|options| {
            options.behaviour.gateway_asks_by_arp = is_usual;
            options.behaviour.floating_ipv6_on_link = is_usual;
        });
        client::drain().await;
        flush_neighbours().await?;
        stage.until_all_answer().await?;
        check_shut(stage).await.context(mode)?;
    }
    stage.measure(async |_| Ok(())).await
}

async fn check_shut(stage: &Stage) -> Result<()> {
    let ways = workload::ways(stage.service);
    let answers = join_all(ways.iter().map(|way| way.works_for(2))).await;
    ensure!(
        !answers.contains(&true),
        "a source outside the ranges is answered: {answers:?}"
    );
    for address in stage.service {
        let holder = stage.cluster.holder_of(address).context("no holder")?;
        let own = stage.cluster.hosts[holder].public_ip();
        let at =
            |ip: IpAddr| join_all(HOST_PORTS.map(|port| can_connect(SocketAddr::new(ip, port))));
        until("the host's ports are open on its own address", async || {
            !at(own.into()).await.contains(&false)
        })
        .await?;
        let open = at(address).await;
        ensure!(
            !open.contains(&true),
            "of {HOST_PORTS:?}, these are open on {address}: {open:?}"
        );
    }
    for host in &stage.cluster.hosts {
        let on_interfaces = host.ip("address show").await?;
        let is_there = |address: &IpAddr| on_interfaces.contains(&format!(" {address}/"));
        ensure!(
            !stage.addresses().iter().any(is_there),
            "an address could be taken as the Node's"
        );
    }
    Ok(())
}

async fn network_restart(stage: &mut Stage) -> Result<Gaps> {
    const FOREIGN: &str = "192.0.2.77";
    let [ipv4, ipv6, endpoint, alias] = stage.addresses();
    let damage = format!(
        "neighbour add proxy {FOREIGN} dev eth0\nroute add {FOREIGN} dev enp7s0\nlink delete hccmd0\n\
         neighbour delete proxy {ipv4} dev eth0\nneighbour delete proxy {ipv6} dev eth0\n\
         route delete local {endpoint} table local\nroute delete local {alias} table local\n"
    );
    let gaps = stage.measure(async |stage| {
        for host in &stage.cluster.hosts {
            host.ip(&damage).await?;
        }
        flush_neighbours().await
    });
    let gaps = gaps.await?;
    check_shut(stage).await?;
    for host in &stage.cluster.hosts {
        let removal =
            format!("neighbour delete proxy {FOREIGN} dev eth0\nroute delete {FOREIGN}\n");
        host.ip(&removal)
            .await
            .context("someone else's entry is gone")?;
    }
    Ok(gaps)
}

async fn rollout(stage: &mut Stage) -> Result<Gaps> {
    let nodes = stage.nodes();
    workload::run_pods(1, &nodes[..1]).await?;
    let gaps = stage
        .measure(async |_| workload::run_pods(1, &nodes[1..2]).await)
        .await?;
    ensure!(
        stage.cluster.moves() == 2,
        "each family should have moved once"
    );
    Ok(gaps)
}

async fn drain(stage: &mut Stage) -> Result<Gaps> {
    let nodes = stage.nodes();
    workload::run_pods(1, &nodes).await?;
    stage.until_all_answer().await?;
    let holder = &nodes[stage
        .cluster
        .holder_of(stage.service[0])
        .context("no holder")?];
    stage
        .measure(async |_| {
            kubectl(&format!("drain {holder}")).await?;
            workload::until_pods(1).await
        })
        .await
}

async fn power_cut(stage: &mut Stage, leads: bool) -> Result<Gaps> {
    let holder = stage.gather().await?;
    stage
        .cluster
        .make_leader(|leader| (leader == holder) == leads)
        .await?;
    let gaps = stage
        .measure(async |stage| stage.cluster.hosts[holder].cut_off().await)
        .await?;
    let holders = stage
        .addresses()
        .map(|address| stage.cluster.holder_of(address));
    ensure!(
        !holders.contains(&Some(holder)),
        "an address is still on the dead host"
    );
    mend_network().await?;
    stays_put(stage).await?;
    Ok(gaps)
}

async fn hang(stage: &mut Stage) -> Result<Gaps> {
    let holder = stage.gather().await?;
    let gaps = stage
        .measure(async |stage| stage.cluster.hosts[holder].signal_api_server(Signal::SIGSTOP))
        .await?;
    stage.cluster.hosts[holder].signal_api_server(Signal::SIGCONT)?;
    stays_put(stage).await?;
    Ok(gaps)
}

/// A host that comes back displaces no holder that works.
async fn stays_put(stage: &mut Stage) -> Result<()> {
    let moves = stage.cluster.moves();
    sleep(Duration::from_secs(10)).await;
    ensure!(
        stage.cluster.moves() == moves,
        "a working holder was displaced"
    );
    Ok(())
}

async fn without_moves(
    stage: &mut Stage,
    event: impl AsyncFnOnce(&mut Stage) -> Result<()>,
) -> Result<Gaps> {
    let gaps = stage.measure(event).await?;
    ensure!(
        stage.cluster.hetzner.writes().is_empty(),
        "something was written to Hetzner"
    );
    Ok(gaps)
}

async fn restart_all(stage: &mut Stage) -> Result<()> {
    for host in &mut stage.cluster.hosts {
        host.restart_daemon(&[]).await?;
        host.restart_agent().await?;
        flush_neighbours().await?;
        client::drain().await;
    }
    Ok(())
}

async fn outage(stage: &mut Stage) -> Result<()> {
    let down = Fault::on("*", "*", Effect::Error(503, "unavailable"));
    stage.cluster.hetzner.inject(down.always());
    restart_all(stage).await?;
    sleep(OUTAGE).await;
    stage.cluster.hetzner.clear_faults();
    Ok(())
}

async fn partition(stage: &mut Stage) -> Result<Gaps> {
    let holder = stage.gather().await?;
    let other = (holder + 1) % 3;
    stage.cluster.make_leader(|leader| leader == other).await?;
    let gaps = stage.measure(async |stage| {
        let hosts = &stage.cluster.hosts;
        hosts[holder].part_from(&hosts[other]).await?;
        sleep(PARTITION).await;
        Ok(())
    });
    let gaps = gaps.await?;
    let moves = stage.cluster.moves();
    let requests = stage.cluster.hetzner.requests();
    let spent = requests
        .iter()
        .filter(|one| one.api == hetzner_simulator::Api::Cloud)
        .count();
    println!(
        "In {PARTITION:?} of partition, four addresses moved {moves} times, for {spent} requests."
    );
    // Each may move once, and the endpoint's two once more after a minute's pause.
    ensure!(moves <= 6 && spent <= 120, "the hosts keep fighting");
    Ok(gaps)
}
