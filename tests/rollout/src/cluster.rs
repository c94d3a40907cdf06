//! The three nodes that `lib/cluster` started, with hccmd, kube-proxy and the simulated Hetzner.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hetzner_simulator::{DataPlane, EffectsShow, Options, ServerSpec, Simulator};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Node;
use kube::{Api, Client};
use rollout::commands::{kubectl, on_node, output};
use rollout::wait::until;
use tokio::process::Child;
use tokio::sync::Mutex;

use crate::cases::Round;
use crate::hccmd::Hccmd;

pub const WORK: &str = "/run/rollout";
pub const NETWORK: &str = "nodes";
pub const NODES: [(&str, &str); 3] = [
    ("node-1", "10.200.0.11"),
    ("node-2", "10.200.0.12"),
    ("node-3", "10.200.0.13"),
];
pub const EXCLUSION_LABEL: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
const NODE_RANGE: &str = "10.200.0.0/24";
const POD_RANGE: &str = "10.201.0.0/16";
/// All that hccmd allows for by default.
pub const REPORT_LAG: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum ProxyMode {
    Iptables,
    Nftables,
}

pub struct Cluster {
    pub hetzner: Simulator,
    pub client: Client,
    pub hccmd: Mutex<Hccmd>,
    proxy_mode: Option<ProxyMode>,
    proxies: Vec<Child>,
}

impl Cluster {
    pub async fn start(rounds: &[Round]) -> Result<Self> {
        ensure_isolated()?;
        // It fails only if there is one already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let hetzner = start_hetzner(rounds).await?;
        let hccmd = Mutex::new(Hccmd::start(&hetzner)?);
        let client = Client::try_default().await?;
        let nodes = Api::<Node>::all(client.clone());
        for (name, _) in NODES {
            let is_untainted = |node: Node| node.spec.is_some_and(|spec| spec.taints.is_none());
            until(&format!("hccmd has initialised {name}"), async || {
                nodes.get(name).await.is_ok_and(is_untainted)
            })
            .await?;
        }
        Ok(Self {
            hetzner,
            client,
            hccmd,
            proxy_mode: None,
            proxies: Vec::new(),
        })
    }

    /// A starting kube-proxy removes the other mode's rules.
    pub async fn use_proxy_mode(&mut self, mode: ProxyMode) -> Result<()> {
        if self.proxy_mode.replace(mode) == Some(mode) {
            return Ok(());
        }
        for mut proxy in self.proxies.drain(..) {
            proxy.kill().await?;
        }
        for (node, _) in NODES {
            self.proxies.push(start_kube_proxy(node, mode)?);
        }
        for (node, _) in NODES {
            until(
                &format!("{node} has the rules of only one mode"),
                async || {
                    let has = async |command, chain| {
                        let rules = output(on_node(node).args::<&[&str], _>(command), "").await;
                        rules.is_ok_and(|rules| rules.contains::<&str>(chain))
                    };
                    has(&["iptables-save"], "KUBE-NODEPORTS").await == (mode == ProxyMode::Iptables)
                        && has(&["nft", "list", "tables"], "ip kube-proxy").await
                            == (mode == ProxyMode::Nftables)
                },
            )
            .await?;
        }
        Ok(())
    }

    pub async fn leader(&self) -> Option<String> {
        let leases = Api::<Lease>::namespaced(self.client.clone(), "kube-system");
        leases
            .get("cloud-controller-manager")
            .await
            .ok()?
            .spec?
            .holder_identity
    }

    /// Removes what a round made, and undoes what a failed case may have left.
    pub async fn clear(&self, round: &Round) -> Result<()> {
        self.hetzner.clear_faults();
        kubectl("uncordon --selector kubernetes.io/os").await?;
        kubectl(&format!("label nodes --all {EXCLUSION_LABEL}-")).await?;
        for case in &round.cases {
            kubectl(&format!(
                "-n {} delete deployments,daemonsets,replicasets,services --all --wait=false",
                case.name
            ))
            .await?;
        }
        for case in &round.cases {
            kubectl(&format!(
                "-n {} delete pods --all --force --grace-period=0",
                case.name
            ))
            .await?;
        }
        until("the load balancers are deleted", async || {
            self.hetzner.load_balancers().is_empty()
        })
        .await
    }
}

/// The nodes' addresses could be anyone's on another network.
fn ensure_isolated() -> Result<()> {
    let routes = fs::read_to_string("/proc/net/route")?;
    let devices: Vec<_> = routes
        .lines()
        .skip(1)
        .filter_map(|route| route.split_whitespace().next())
        .collect();
    ensure!(
        devices == ["nodes"],
        "this is for tests/rollout/run, which makes a network with no way out"
    );
    Ok(())
}

async fn start_hetzner(rounds: &[Round]) -> Result<Simulator> {
    let cases = rounds.iter().flat_map(|round| &round.cases);
    let data_plane = DataPlane {
        allowed_targets: vec![NODE_RANGE.parse()?],
        report_lag: REPORT_LAG,
        switches_by_name: cases
            .map(|case| (case.name.to_owned(), case.switches))
            .collect(),
        ..DataPlane::default()
    };
    let mut options = Options {
        latency: Duration::from_millis(80),
        action_time: Duration::from_secs(1),
        data_plane: Some(data_plane),
        ..Options::default()
    };
    // The harder reading: a listener keeps its old ports until its action has ended.
    options.behaviour.effects_show = EffectsShow::AtFinish;
    let hetzner = Simulator::start(options).await?;
    let network = hetzner.add_network(NETWORK, "10.200.0.0/16", NODE_RANGE);
    for (name, address) in NODES {
        hetzner.add_server(ServerSpec::new(name).private_ip(network, address));
    }
    Ok(hetzner)
}

fn start_kube_proxy(node: &str, mode: ProxyMode) -> Result<Child> {
    let mode = match mode {
        ProxyMode::Iptables => "iptables",
        ProxyMode::Nftables => "nftables",
    };
    let log = File::create(log_path(&format!("{node}-kube-proxy-{mode}")))?;
    let proxy = on_node(node)
        .args([
            "kube-proxy",
            "--proxy-mode",
            mode,
            "--hostname-override",
            node,
            "--cluster-cidr",
            POD_RANGE,
        ])
        .args(["--kubeconfig", &format!("{WORK}/admin.kubeconfig")])
        // Both would reach beyond the namespaces.
        .args(["--conntrack-max-per-core=0", "--oom-score-adj=0"])
        .stdout(log.try_clone()?)
        .stderr(log)
        .kill_on_drop(true)
        .spawn();
    proxy.context("cannot run kube-proxy")
}

pub fn log_path(name: &str) -> PathBuf {
    format!("{WORK}/logs/{name}.log").into()
}

pub fn keep_logs(directory: &Path) -> Result<()> {
    fs::create_dir_all(directory)
        .with_context(|| format!("cannot make {}", directory.display()))?;
    for entry in fs::read_dir(format!("{WORK}/logs"))? {
        let entry = entry?;
        fs::copy(entry.path(), directory.join(entry.file_name()))?;
    }
    Ok(())
}
