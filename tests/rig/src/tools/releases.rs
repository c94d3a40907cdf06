//! The projects' own builds, checked against the checksums published beside them.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use aws_lc_rs::digest;
use reqwest::{Client, Response};

use super::{Tool, progress};
use crate::http;
use crate::sandbox::Sandbox;

pub(super) const ETCD_VERSION: &str = "3.5.21";
const HELM_URL: &str = "https://get.helm.sh";
const HELM_VERSION: &str = "3.19.0";
const REPORT_INTERVAL: Duration = Duration::from_secs(2);

pub(super) struct Releases {
    pub client: Client,
    pub kubernetes_url: String,
    pub etcd_url: String,
    /// As Rust names it.
    pub architecture: &'static str,
}

impl Releases {
    /// `RIG_KUBERNETES_MIRROR` and `RIG_ETCD_MIRROR` replace the base URLs.
    pub fn official() -> Result<Self> {
        let base_url =
            |variable, default: &str| env::var(variable).unwrap_or_else(|_| default.into());
        Ok(Self {
            client: http::internet_client()?.build()?,
            kubernetes_url: base_url("RIG_KUBERNETES_MIRROR", "https://dl.k8s.io/release"),
            etcd_url: base_url(
                "RIG_ETCD_MIRROR",
                "https://github.com/etcd-io/etcd/releases/download",
            ),
            architecture: env::consts::ARCH,
        })
    }

    /// Returns the program, as a file in `staging`.
    pub async fn download(
        &self,
        tool: Tool,
        kubernetes: &str,
        staging: &Sandbox,
    ) -> Result<PathBuf> {
        let architecture = match self.architecture {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => {
                bail!("only x86_64 and aarch64 builds are fetched, and this machine is {other}")
            }
        };
        if let Tool::Etcd = tool {
            return self.download_etcd(architecture, staging).await;
        }
        if let Tool::Helm = tool {
            let archive = format!("helm-v{HELM_VERSION}-linux-{architecture}.tar.gz");
            let checksums = format!("{archive}.sha256sum");
            self.download_verified(HELM_URL, &archive, &checksums, staging.dir())
                .await?;
            return unpack(&archive, &format!("linux-{architecture}/helm"), staging);
        }
        let name = tool.name();
        let base = format!(
            "{}/v{kubernetes}/bin/linux/{architecture}",
            self.kubernetes_url
        );
        self.download_verified(&base, name, &format!("{name}.sha256"), staging.dir())
            .await
    }

    async fn download_etcd(&self, architecture: &str, staging: &Sandbox) -> Result<PathBuf> {
        let base = format!("{}/v{ETCD_VERSION}", self.etcd_url);
        let release = format!("etcd-v{ETCD_VERSION}-linux-{architecture}");
        let archive = format!("{release}.tar.gz");
        self.download_verified(&base, &archive, "SHA256SUMS", staging.dir())
            .await?;
        unpack(&archive, &format!("{release}/etcd"), staging)
    }

    async fn download_verified(
        &self,
        base: &str,
        name: &str,
        checksums: &str,
        dir: &Path,
    ) -> Result<PathBuf> {
        let listing = self
            .get(&format!("{base}/{checksums}"))
            .await?
            .text()
            .await?;
        let expected = published_checksum(&listing, name)
            .with_context(|| format!("{base}/{checksums} has no checksum for {name}"))?;

        progress(&format!("  downloading {base}/{name}"));
        let path = dir.join(name);
        let actual = save(self.get(&format!("{base}/{name}")).await?, &path).await?;
        ensure!(
            actual.eq_ignore_ascii_case(expected),
            "{name} is corrupt: its SHA-256 is {actual}, but {checksums} says {expected}"
        );
        Ok(path)
    }

    async fn get(&self, url: &str) -> Result<Response> {
        Ok(self.client.get(url).send().await?.error_for_status()?)
    }
}

fn unpack(archive: &str, member: &str, staging: &Sandbox) -> Result<PathBuf> {
    let mut tar = staging.group().command("tar");
    tar.current_dir(staging.dir())
        .args(["--no-same-owner", "-xzf", archive, member]);
    let output = tar.output().context("cannot run tar")?;
    ensure!(
        output.status.success(),
        "tar failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(staging.dir().join(member))
}

/// Reads Kubernetes's format, a bare checksum, and etcd's, which is that of `sha256sum`.
fn published_checksum<'a>(listing: &'a str, name: &str) -> Option<&'a str> {
    listing.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let checksum = words.next().filter(|word| word.len() == 64)?;
        words
            .next()
            .is_none_or(|file| file.trim_start_matches('*') == name)
            .then_some(checksum)
    })
}

/// Returns the SHA-256 of what was written.
async fn save(mut response: Response, path: &Path) -> Result<String> {
    let total = response
        .content_length()
        .map_or(String::new(), |bytes| format!(" of {}", bytes >> 20));
    let mut file = File::create(path)?;
    let mut hasher = digest::Context::new(&digest::SHA256);
    let mut received = 0;
    let mut last_report = Instant::now();
    while let Some(chunk) = response.chunk().await.context("the download broke off")? {
        file.write_all(&chunk)?;
        hasher.update(&chunk);
        received += chunk.len();
        if last_report.elapsed() >= REPORT_INTERVAL {
            progress(&format!("    {}{total} MiB", received >> 20));
            last_report = Instant::now();
        }
    }
    Ok(hasher
        .finish()
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}
