//! conda-forge's builds, for those who have micromamba.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{KUBERNETES_VERSION, Tool, progress};
use crate::process::Process;
use crate::sandbox::Sandbox;
use crate::wait::within;

const REPORT_INTERVAL: Duration = Duration::from_secs(10);

/// Returns a file in `staging` for each tool, in order.
pub(super) async fn install(micromamba: &Path, tools: &[Tool], staging: &Sandbox) -> Result<Vec<PathBuf>> {
    let packages: Vec<_> = tools.iter().map(|&tool| package(tool)).collect();
    progress(&format!("  micromamba is installing {}", packages.join(" ")));
    let prefix = staging.dir().join("environment");
    let mut command = staging.group().command(micromamba);
    // These Go programs need only the C library, so they work outside their environment.
    command.args(["create", "--yes", "--no-deps", "--override-channels", "--channel", "conda-forge"]);
    command.arg("--prefix").arg(&prefix).args(packages);
    let process = Process::spawn(&mut command, &staging.dir().join("micromamba.log"))?;

    let started = Instant::now();
    let status = loop {
        match within(REPORT_INTERVAL, async || process.status()).await {
            Some(status) => break status,
            None => progress(&format!("  still installing after {} s", started.elapsed().as_secs())),
        }
    };
    ensure!(status.success(), "micromamba failed ({status}):\n{}", process.last_words());

    // Copied, because the originals are links into micromamba's own cache.
    let copy_out = |tool: &Tool| {
        let file = staging.dir().join(tool.name());
        fs::copy(prefix.join("bin").join(tool.name()), &file)
            .with_context(|| format!("micromamba did not install {}", tool.name()))?;
        Ok(file)
    };
    tools.iter().map(copy_out).collect()
}

fn package(tool: Tool) -> String {
    match tool {
        Tool::Etcd => "etcd>=3.4".into(),
        Tool::KubeApiserver => format!("kubernetes-server={KUBERNETES_VERSION}"),
        Tool::Kubectl => format!("kubernetes-client={KUBERNETES_VERSION}"),
    }
}
