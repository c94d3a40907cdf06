//! The nodes that `lib/cluster` started, with the simulated Hetzner and its gateway.

use std::collections::BTreeMap;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hetzner_simulator::{Cables, DataPlane, Options, ServerSpec, Simulator};
use rollout::commands::{kubectl, on_node, output};
use rollout::wait::until;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::client::Way;
use crate::host::Host;

pub const WORK: &str = "/run/failover";
pub const NETWORK: &str = "nodes";
pub const ALIAS: Ipv4Addr = Ipv4Addr::new(10, 200, 0, 100);
/// Someone else's alias, one on each server, ends in this and the node's number.
const OTHER_ALIASES: u8 = 50;

pub struct Cluster {
    pub hetzner: Simulator,
    pub hosts: Vec<Host>,
    /// The API endpoint's Floating IP.
    pub endpoint: IpAddr,
}

impl Cluster {
    /// Nothing runs on the hosts yet but kube-proxy.
    pub async fn start(hccmd: &Path) -> Result<Self> {
        ensure_isolated()?;
        // It fails only if there is one already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let hetzner = Simulator::start(Options {
            listen: ([10, 200, 0, 1], 0).into(),
            latency: Duration::from_millis(80),
            recorded_move_times: true,
            data_plane: Some(DataPlane {
                allowed_targets: vec!["198.18.0.0/24".parse()?],
                has_own_source: true,
                ..DataPlane::default()
            }),
            ..Options::default()
        })
        .await?;
        let network = hetzner.add_network(NETWORK, "10.200.0.0/15", "10.200.0.0/24");
        let mut hosts = Vec::new();
        let mut cables = BTreeMap::new();
        for number in 1..=3 {
            let spec = ServerSpec::new(format!("node-{number}"))
                .ipv4(&format!("198.18.0.1{number}"))
                .private_ip(network, &format!("10.200.0.1{number}"))
                .alias_ip(network, &format!("10.200.0.{}", OTHER_ALIASES + number));
            let server = hetzner.add_server(spec);
            let ends = Cables {
                public: format!("public-{number}"),
                private: format!("private-{number}"),
                link_local: Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0, 0, 0x10 + u16::from(number)),
            };
            cables.insert(server, ends);
            let mut host = Host::new(number, server, hccmd.into(), hetzner.clone());
            host.restart_kube_proxy("iptables").await?;
            hosts.push(host);
        }
        let gateway = hetzner.clone();
        tokio::spawn(async move {
            if let Err(error) = gateway.run_gateway(&cables).await {
                eprintln!("the gateway has stopped: {error:#}");
            }
        });
        let printed = output(hosts[0].with_token().arg("endpoint"), "").await?;
        let endpoint = printed.lines().next().context("no address")?.parse()?;
        Ok(Self {
            hetzner,
            hosts,
            endpoint,
        })
    }

    pub async fn api_at(&self, address: IpAddr) -> Result<Way> {
        let mut config = kube::Config::infer().await?;
        config.cluster_url = format!("https://{address}:6443").parse()?;
        // The certificate was made before the address.
        config.tls_server_name = Some("kubernetes".into());
        Ok(Way::Api(config.into()))
    }

    /// The index of the host that gets the address's packets.
    pub fn holder_of(&self, address: IpAddr) -> Option<usize> {
        let mut all = self.hetzner.destinations().into_iter();
        let (_, destination) = all.find(|(range, _)| range.contains(&address))?;
        self.hosts
            .iter()
            .position(|host| host.server == destination.server)
    }

    pub async fn leader(&self) -> Option<usize> {
        for (index, host) in self.hosts.iter().enumerate() {
            let mut curl = on_node(&host.name());
            let answer = output(
                curl.args(["curl", "--silent", "127.0.0.1:8233/metrics"]),
                "",
            )
            .await;
            if answer.is_ok_and(|metrics| metrics.contains("\nhccmd_active 1")) {
                return Some(index);
            }
        }
        None
    }

    pub async fn restart_daemons(&mut self, variables: &[(&str, &str)]) -> Result<()> {
        for host in &mut self.hosts {
            host.restart_daemon(variables).await?;
        }
        Ok(())
    }

    /// Restarts leaders until the wished-for host leads.
    pub async fn make_leader(&mut self, is_wanted: impl Fn(usize) -> bool) -> Result<()> {
        loop {
            until("a host leads", async || self.leader().await.is_some()).await?;
            match self.leader().await {
                Some(leader) if is_wanted(leader) => return Ok(()),
                Some(leader) => self.hosts[leader].restart_daemon(&[]).await?,
                None => {}
            }
        }
    }

    /// How many times any address has been given to a server.
    pub fn moves(&self) -> usize {
        let writes = self
            .hetzner
            .writes()
            .into_iter()
            .filter(|write| write.status == 201);
        let adds_alias = |body: &Value| {
            body["alias_ips"]
                .as_array()
                .is_some_and(|all| all.contains(&json!(ALIAS)))
        };
        writes
            .filter(|write| write.path.ends_with("/assign") || adds_alias(&write.body))
            .count()
    }

    pub fn check_other_aliases(&self) -> Result<()> {
        for (index, host) in self.hosts.iter().enumerate() {
            let other = Ipv4Addr::new(10, 200, 0, OTHER_ALIASES + host.number);
            ensure!(
                self.holder_of(other.into()) == Some(index),
                "{other} was taken from its server"
            );
        }
        Ok(())
    }

    pub async fn until_nodes_are_ready(&self) -> Result<()> {
        until("the Nodes are Ready and untainted", async || {
            let taints = kubectl("get nodes --output jsonpath={.items[*].spec.taints}").await;
            taints.is_ok_and(|taints| taints.trim().is_empty())
        })
        .await
    }
}

/// A cached answer would hide a host that gives none.
pub async fn flush_neighbours() -> Result<()> {
    output(Command::new("ip").args(["neighbour", "flush", "all"]), "")
        .await
        .map(drop)
}

/// The addresses here could be anyone's on another network.
fn ensure_isolated() -> Result<()> {
    let devices = fs::read_to_string("/proc/net/dev")?;
    let routes = fs::read_to_string("/proc/net/route")?;
    let has_default = routes
        .lines()
        .any(|route| route.split_whitespace().nth(1) == Some("00000000"));
    ensure!(
        devices.contains("public-1:") && !has_default,
        "this is for tests/failover/run, which makes a network with no way out"
    );
    Ok(())
}
