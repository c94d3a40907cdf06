//! One node's hccmd, agent and kube-proxy, and what can happen to the node.

use std::fs::{self, File};
use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hetzner_simulator::Simulator;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rollout::commands::{on_node, output};
use tokio::process::{Child, Command};

use crate::cluster::{ALIAS, NETWORK, WORK};

pub struct Host {
    pub number: u8,
    pub server: u64,
    hccmd: PathBuf,
    hetzner: Simulator,
    daemon: Option<Child>,
    agent: Option<Child>,
    kube_proxy: Option<Child>,
}

impl Host {
    pub fn new(number: u8, server: u64, hccmd: PathBuf, hetzner: Simulator) -> Self {
        Self {
            number,
            server,
            hccmd,
            hetzner,
            daemon: None,
            agent: None,
            kube_proxy: None,
        }
    }

    pub fn name(&self) -> String {
        format!("node-{}", self.number)
    }

    pub fn public_ip(&self) -> Ipv4Addr {
        Ipv4Addr::new(198, 18, 0, 10 + self.number)
    }

    /// hccmd with the capabilities and variables that its unit gives it.
    fn command(&self, capabilities: &str) -> Command {
        let mut command = on_node(&self.name());
        command
            .args(["setpriv", "--no-new-privs", "--bounding-set", capabilities])
            .arg(&self.hccmd)
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env(
                "HCCMD_API_ENDPOINT_HANDOVER_FILE",
                format!("{WORK}/{}.endpoint", self.name()),
            );
        command
    }

    pub fn with_token(&self) -> Command {
        let mut command = self.command("-all");
        command
            .args(["--config", "/dev/null"])
            .env("KUBECONFIG", format!("{WORK}/hccmd.kubeconfig"))
            .env("HCLOUD_ENDPOINT", self.hetzner.cloud_url())
            .env("ROBOT_ENDPOINT", self.hetzner.robot_url())
            .env(
                "HCLOUD_METADATA_ENDPOINT",
                self.hetzner.metadata_url_of(self.server),
            )
            .env("HCLOUD_TOKEN", self.hetzner.token())
            .env("HCLOUD_NETWORK", NETWORK)
            .env("HCLOUD_NETWORK_ROUTES_ENABLED", "false")
            .env("HCCMD_API_ENDPOINT_FLOATING_IP", "api")
            .env("HCCMD_API_ENDPOINT_PRIVATE_IP", ALIAS.to_string());
        command
    }

    fn spawn(&self, program: &str, command: &mut Command) -> Result<Child> {
        let path = format!("{WORK}/logs/{}-{program}.log", self.name());
        let log = File::options().create(true).append(true).open(path)?;
        let child = command
            .stdout(log.try_clone()?)
            .stderr(log)
            .kill_on_drop(true)
            .spawn();
        child.with_context(|| format!("cannot run {program}"))
    }

    pub async fn restart_daemon(&mut self, variables: &[(&str, &str)]) -> Result<()> {
        stop(self.daemon.take()).await?;
        let mut command = self.with_token();
        self.daemon = Some(self.spawn("hccmd", command.envs(variables.iter().copied()))?);
        Ok(())
    }

    pub async fn restart_agent(&mut self) -> Result<()> {
        stop(self.agent.take()).await?;
        let mut command = self.command("-all,+net_admin");
        command.args([
            "agent",
            "--kubeconfig",
            &format!("{WORK}/{}.kubeconfig", self.name()),
        ]);
        self.agent = Some(self.spawn("agent", &mut command)?);
        Ok(())
    }

    /// A field of its status, such as `VmHWM:`, in KiB.
    pub fn agent_memory(&self, field: &str) -> Result<u64> {
        let pid = self
            .agent
            .as_ref()
            .and_then(Child::id)
            .context("no agent runs")?;
        let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
        let line = status.lines().find_map(|line| line.strip_prefix(field));
        Ok(line
            .with_context(|| format!("no {field}"))?
            .trim()
            .trim_end_matches(" kB")
            .parse()?)
    }

    pub async fn restart_kube_proxy(&mut self, mode: &str) -> Result<()> {
        stop(self.kube_proxy.take()).await?;
        let mut command = on_node(&self.name());
        command
            .args([
                "kube-proxy",
                "--proxy-mode",
                mode,
                "--hostname-override",
                &self.name(),
            ])
            .args(["--cluster-cidr", "10.201.0.0/16,fd00:201::/32"])
            .args(["--kubeconfig", &format!("{WORK}/admin.kubeconfig")])
            // Both would reach beyond the namespaces.
            .args(["--conntrack-max-per-core=0", "--oom-score-adj=0"]);
        self.kube_proxy = Some(self.spawn("kube-proxy", &mut command)?);
        Ok(())
    }

    pub async fn ip(&self, commands: &str) -> Result<String> {
        output(on_node(&self.name()).args(["ip", "-batch", "-"]), commands).await
    }

    pub fn signal_api_server(&self, signal: Signal) -> Result<()> {
        let pid = fs::read_to_string(format!("{WORK}/{}-apiserver.pid", self.name()))?;
        Ok(kill(Pid::from_raw(pid.trim().parse()?), signal)?)
    }

    /// To everyone else, a host that no packet reaches or leaves has no power.
    pub async fn cut_off(&self) -> Result<()> {
        let cables = format!("{{ public-{0}, private-{0} }}", self.number);
        block(
            &format!("iifname {cables} drop"),
            &format!("oifname {cables} drop"),
        )
        .await
    }

    /// Only between the two.
    pub async fn part_from(&self, other: &Self) -> Result<()> {
        let both = format!(
            "{{ 10.200.0.1{0}, 198.18.0.1{0}, 10.200.0.1{1}, 198.18.0.1{1} }}",
            self.number, other.number
        );
        block(&format!("ip saddr {both} ip daddr {both} drop"), "").await
    }
}

/// At the gateway.
async fn block(inward: &str, outward: &str) -> Result<()> {
    let rules = format!(
        "table inet faults {{
           chain inward {{ type filter hook prerouting priority 0; {inward}
           }}
           chain outward {{ type filter hook postrouting priority 0; {outward}
           }}
         }}\n"
    );
    output(Command::new("nft").args(["-f", "-"]), &rules)
        .await
        .map(drop)
}

pub async fn mend_network() -> Result<()> {
    output(Command::new("nft").args(["flush", "ruleset"]), "")
        .await
        .map(drop)
}

async fn stop(child: Option<Child>) -> Result<()> {
    if let Some(mut child) = child {
        let pid = child.id().context("it has ended by itself")?;
        kill(Pid::from_raw(pid.cast_signed()), Signal::SIGTERM)?;
        child.wait().await?;
    }
    Ok(())
}
