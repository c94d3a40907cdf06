//! How to run hccmd.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use hetzner_simulator::Simulator;

use crate::control_plane::pki::write_private;
use crate::daemon::Daemon;
use crate::kube::or_panic;
use crate::port::Port;
use crate::process::{Process, open_log};
use crate::sandbox::{ProcessGroup, Sandbox};
use crate::wait::{PATIENCE, within};

const METRICS_ADDRESS: &str = "HCLOUD_METRICS_ADDRESS";

/// A command line and an environment that inherit nothing from the host.
#[must_use]
pub struct Launch {
    program: PathBuf,
    args: Vec<String>,
    env: BTreeMap<String, OsString>,
    config: Option<String>,
    robot_credentials: (String, String),
    metrics_port: Port,
    group: ProcessGroup,
    /// The config and the logs are this path plus an extension.
    files: PathBuf,
}

#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Launch {
    pub(crate) fn new(
        program: &Path,
        hetzner: &Simulator,
        kubeconfig: &Path,
        sandbox: &Sandbox,
    ) -> Self {
        static LAUNCHES: AtomicUsize = AtomicUsize::new(1);
        let metrics_port = Port::claim();
        let metrics_address = metrics_port.address().to_string();
        Self {
            program: program.into(),
            args: Vec::new(),
            env: BTreeMap::new(),
            // Even an empty file keeps hccmd from reading the host's.
            config: Some(String::new()),
            robot_credentials: hetzner.robot_credentials(),
            metrics_port,
            group: sandbox.group(),
            files: sandbox.dir().join(format!(
                "hccmd-{}",
                LAUNCHES.fetch_add(1, Ordering::Relaxed)
            )),
        }
        .env("HCLOUD_ENDPOINT", hetzner.cloud_url())
        .env("ROBOT_ENDPOINT", hetzner.robot_url())
        .env("HCLOUD_METADATA_ENDPOINT", hetzner.metadata_url())
        .env("HCLOUD_TOKEN", hetzner.token())
        // The simulator's servers are not on loopback.
        .env("HCCMD_FLOATING_IPS_PROBE_PORT", "0")
        .env(
            "HCCMD_API_ENDPOINT_HANDOVER_FILE",
            sandbox.dir().join("endpoint"),
        )
        .env("KUBECONFIG", kubeconfig)
        .env(METRICS_ADDRESS, metrics_address)
    }

    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(key.into(), value.as_ref().into());
        self
    }

    /// Refuses the endpoints, whose defaults are the real Hetzner.
    pub fn without_env(mut self, key: &str) -> Self {
        let endpoints = [
            "HCLOUD_ENDPOINT",
            "ROBOT_ENDPOINT",
            "HCLOUD_METADATA_ENDPOINT",
        ];
        assert!(
            !endpoints.contains(&key),
            "without {key}, a test could reach the real Hetzner"
        );
        self.env.remove(key);
        self
    }

    pub fn arg(mut self, arg: &str) -> Self {
        self.args.push(arg.into());
        self
    }

    /// The content of the file that `--config` names.
    pub fn config(mut self, toml: &str) -> Self {
        self.config = Some(toml.into());
        self
    }

    /// Leaves `--config` out.
    pub fn no_config(mut self) -> Self {
        self.config = None;
        self
    }

    /// Runs another binary. Hetzner's own controller also needs [`Self::no_config`].
    pub fn program(mut self, path: impl AsRef<Path>) -> Self {
        self.program = path.as_ref().into();
        self
    }

    /// Turns on Robot support, with the simulator's credentials.
    pub fn robot(self) -> Self {
        let (user, password) = self.robot_credentials.clone();
        self.env("ROBOT_ENABLED", "true")
            .env("ROBOT_USER", user)
            .env("ROBOT_PASSWORD", password)
    }

    pub fn spawn(self) -> Daemon {
        self.spawn_with(Process::spawn)
    }

    /// The daemon's `log` stays empty.
    pub fn spawn_with_stderr(self, stderr: impl Into<Stdio>) -> Daemon {
        self.spawn_with(|command, log| {
            Process::spawn_as_set(command.stderr(stderr), open_log(log)?)
        })
    }

    fn spawn_with(self, spawn: impl FnOnce(&mut Command, &Path) -> Result<Process>) -> Daemon {
        let log_path = self.files.with_extension("log");
        let process = or_panic(
            self.command()
                .and_then(|mut command| spawn(&mut command, &log_path)),
        );
        let metrics_address = match self.env.get(METRICS_ADDRESS) {
            Some(address) => address.to_string_lossy().into_owned(),
            None => self.metrics_port.address().to_string(),
        };
        let config_path = self.config_path();
        Daemon {
            process,
            log_path,
            config_path,
            metrics_address,
            _metrics_port: self.metrics_port,
        }
    }

    /// Runs a command that ends by itself.
    pub async fn output(self) -> Finished {
        or_panic(self.run_to_end().await)
    }

    async fn run_to_end(&self) -> Result<Finished> {
        let stdout = self.files.with_extension("stdout");
        let stderr = open_log(&self.files.with_extension("stderr"))?;
        let process =
            Process::spawn_logging_stderr(self.command()?.stdout(open_log(&stdout)?), stderr)?;
        let Some(status) = within(PATIENCE, async || process.status()).await else {
            anyhow::bail!(
                "{:?} was still running after {PATIENCE:?}:\n{}",
                self.args,
                process.log()
            );
        };
        Ok(Finished {
            code: status.code(),
            stdout: fs::read_to_string(stdout)?,
            stderr: process.log(),
        })
    }

    fn config_path(&self) -> PathBuf {
        self.files.with_extension("toml")
    }

    fn command(&self) -> Result<Command> {
        let mut command = self.group.command(&self.program);
        if let Some(config) = &self.config {
            write_private(&self.config_path(), config)?;
            command.arg("--config").arg(self.config_path());
        }
        command.args(&self.args).env_clear().envs(&self.env);
        Ok(command)
    }
}
