//! kine, built from its Go module.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{progress, run_installer};
use crate::sandbox::Sandbox;

pub(super) const KINE_VERSION: &str = "0.17.6";

/// Returns the program, as a file in `staging`.
pub(super) async fn build_kine(go: &Path, staging: &Sandbox) -> Result<PathBuf> {
    progress(&format!(
        "  go is building kine {KINE_VERSION}, which takes minutes"
    ));
    let mut command = staging.group().command(go);
    command
        .arg("install")
        .arg(format!("github.com/k3s-io/kine@v{KINE_VERSION}"));
    // Without cgo it builds too, but has no SQLite.
    command
        .env("CGO_ENABLED", "1")
        .env("GOBIN", staging.dir())
        .current_dir(staging.dir());
    run_installer("go", &mut command, staging).await?;
    Ok(staging.dir().join("kine"))
}
