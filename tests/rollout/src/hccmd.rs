//! The copies of hccmd: one leader and, for a while, one standby.

use std::fs::{self, File};

use anyhow::{Context, Result};
use hetzner_simulator::Simulator;
use tokio::process::{Child, Command};

use crate::cluster::{NETWORK, WORK, log_path};

/// Of all copies.
pub fn log() -> String {
    fs::read_to_string(log_path("hccmd")).unwrap_or_default()
}

pub struct Hccmd {
    hetzner: Simulator,
    /// Oldest first, so the first leads.
    copies: Vec<Child>,
}

impl Hccmd {
    pub fn start(hetzner: &Simulator) -> Result<Self> {
        let mut hccmd = Self {
            hetzner: hetzner.clone(),
            copies: Vec::new(),
        };
        hccmd.add_copy()?;
        Ok(hccmd)
    }

    pub fn add_copy(&mut self) -> Result<()> {
        // Even an empty file keeps hccmd from reading the host's.
        let config = format!("{WORK}/hccmd.toml");
        File::create(&config)?;
        let log = File::options()
            .create(true)
            .append(true)
            .open(log_path("hccmd"))?;
        let copy = Command::new(std::env::current_exe()?.with_file_name("hccmd"))
            .args(["--config", &config])
            .env_clear()
            .env("KUBECONFIG", format!("{WORK}/hccmd.kubeconfig"))
            .env("HCLOUD_ENDPOINT", self.hetzner.cloud_url())
            .env("ROBOT_ENDPOINT", self.hetzner.robot_url())
            .env("HCLOUD_METADATA_ENDPOINT", self.hetzner.metadata_url())
            .env("HCLOUD_TOKEN", self.hetzner.token())
            .env("HCLOUD_NETWORK", NETWORK)
            .env("HCLOUD_NETWORK_ROUTES_ENABLED", "false")
            .env("HCLOUD_LOAD_BALANCERS_LOCATION", "fsn1")
            .env("HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP", "true")
            .env("HCLOUD_METRICS_ENABLED", "false")
            .stdout(log.try_clone()?)
            .stderr(log)
            .kill_on_drop(true)
            .spawn();
        self.copies.push(copy.context("cannot run hccmd")?);
        Ok(())
    }

    /// With SIGKILL, so that it cannot hand its Lease over.
    pub async fn kill_leader(&mut self) -> Result<()> {
        Ok(self.copies.remove(0).kill().await?)
    }
}
