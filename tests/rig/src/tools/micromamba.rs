//! conda-forge's builds, for those who have micromamba.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Tool, progress, run_installer};
use crate::sandbox::Sandbox;

/// Returns a file in `staging` for each tool, in order.
pub(super) async fn install(
    micromamba: &Path,
    tools: &[Tool],
    kubernetes: &str,
    staging: &Sandbox,
) -> Result<Vec<PathBuf>> {
    let packages: Vec<_> = tools
        .iter()
        .map(|&tool| package(tool, kubernetes))
        .collect();
    progress(&format!(
        "  micromamba is installing {}",
        packages.join(" ")
    ));
    let prefix = staging.dir().join("environment");
    let mut command = staging.group().command(micromamba);
    // These Go programs need only the C library, so they work outside their environment.
    command.args([
        "create",
        "--yes",
        "--no-deps",
        "--override-channels",
        "--channel",
        "conda-forge",
    ]);
    command.arg("--prefix").arg(&prefix).args(packages);
    run_installer("micromamba", &mut command, staging).await?;

    // Copied, because the originals are links into micromamba's own cache.
    let copy_out = |tool: &Tool| {
        let file = staging.dir().join(tool.name());
        fs::copy(prefix.join("bin").join(tool.name()), &file)
            .with_context(|| format!("micromamba did not install {}", tool.name()))?;
        Ok(file)
    };
    tools.iter().map(copy_out).collect()
}

fn package(tool: Tool, kubernetes: &str) -> String {
    match tool {
        Tool::Etcd => "etcd>=3.4".into(),
        Tool::KubeApiserver => format!("kubernetes-server={kubernetes}"),
        Tool::Kubectl => format!("kubernetes-client={kubernetes}"),
        Tool::Helm => "kubernetes-helm>=3.14".into(),
    }
}
