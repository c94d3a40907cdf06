//! Finds or fetches etcd and Kubernetes: `PATH`, our cache, micromamba, then the official releases.

mod micromamba;
mod releases;
#[cfg(test)]
mod tests;

use std::env;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tokio::sync::OnceCell;

use crate::sandbox::Sandbox;
use crate::wait::POLL_INTERVAL;
use releases::Releases;

const KUBERNETES_VERSION: &str = "1.34.3";

/// Where the programs are.
#[derive(Debug, PartialEq)]
pub struct Tools {
    pub etcd: PathBuf,
    pub kube_apiserver: PathBuf,
    pub kubectl: PathBuf,
}

impl Tools {
    /// Fetches what is missing, once in each process.
    pub async fn locate() -> Result<&'static Self> {
        static TOOLS: OnceCell<Result<Tools>> = OnceCell::const_new();
        match TOOLS.get_or_init(async || Sources::from_environment()?.locate().await).await {
            Ok(tools) => Ok(tools),
            Err(error) => bail!("{error:#}"),
        }
    }
}

#[derive(Clone, Copy)]
enum Tool {
    Etcd,
    KubeApiserver,
    Kubectl,
}

impl Tool {
    const ALL: [Self; 3] = [Self::Etcd, Self::KubeApiserver, Self::Kubectl];

    fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::KubeApiserver => "kube-apiserver",
            Self::Kubectl => "kubectl",
        }
    }
}

struct Sources {
    search_path: Vec<PathBuf>,
    cache: PathBuf,
    releases: Releases,
}

impl Sources {
    fn from_environment() -> Result<Self> {
        let cache_home = env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .filter(|dir| dir.is_absolute())
            .or_else(|| Some(env::home_dir()?.join(".cache")))
            .context("there is no cache directory: set HOME or XDG_CACHE_HOME")?;
        Ok(Self {
            search_path: env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect(),
            cache: cache_home.join(format!("hccmd/kubernetes-{KUBERNETES_VERSION}-{}", env::consts::ARCH)),
            releases: Releases::official()?,
        })
    }

    async fn locate(&self) -> Result<Tools> {
        if !self.missing().is_empty() {
            self.fetch_missing().await?;
        }
        let path = |tool: Tool| self.find(tool.name()).with_context(|| format!("{} is missing", tool.name()));
        Ok(Tools {
            etcd: path(Tool::Etcd)?,
            kube_apiserver: path(Tool::KubeApiserver)?,
            kubectl: path(Tool::Kubectl)?,
        })
    }

    fn find(&self, program: &str) -> Option<PathBuf> {
        let candidates = self.search_path.iter().chain([&self.cache]).map(|dir| dir.join(program));
        candidates.filter(|path| is_executable(path)).find_map(|path| std::path::absolute(path).ok())
    }

    fn missing(&self) -> Vec<Tool> {
        Tool::ALL.into_iter().filter(|tool| self.find(tool.name()).is_none()).collect()
    }

    async fn fetch_missing(&self) -> Result<()> {
        let cache = self.cache.display();
        let _lock = self.lock_cache().await.with_context(|| format!("cannot use {cache}"))?;
        // Whoever held the lock may have done the work.
        let missing = self.missing();
        if missing.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = missing.iter().map(|tool| tool.name()).collect();
        progress(&format!("Fetching {} into {cache}", names.join(", ")));
        let staging = Sandbox::inside(&self.cache)?;

        if let Some(program) = self.find("micromamba") {
            match micromamba::install(&program, &missing, &staging).await {
                Ok(files) => {
                    missing.iter().zip(files).try_for_each(|(&tool, file)| self.keep(tool, &file))?
                }
                Err(error) => progress(&format!("  {error:#}\n  trying the official releases instead")),
            }
        }
        for tool in self.missing() {
            let file = self.releases.download(tool, &staging).await.with_context(|| {
                format!("cannot fetch {} (to do without fetching, put it on PATH)", tool.name())
            })?;
            self.keep(tool, &file)?;
        }
        Ok(())
    }

    async fn lock_cache(&self) -> Result<File> {
        fs::create_dir_all(&self.cache)?;
        let lock = File::create(self.cache.join(".lock"))?;
        let mut announced = false;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if announced => tokio::time::sleep(POLL_INTERVAL).await,
                Err(TryLockError::WouldBlock) => {
                    progress("Waiting for another run to fetch etcd and Kubernetes");
                    announced = true;
                }
            }
        }
    }

    /// A program enters the cache by a rename, so the cache never holds half of one.
    fn keep(&self, tool: Tool, file: &Path) -> Result<()> {
        fs::set_permissions(file, fs::Permissions::from_mode(0o755))?;
        File::open(file)?.sync_all()?;
        Ok(fs::rename(file, self.cache.join(tool.name()))?)
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Writes past the test harness's capture, unless the fetching is itself what is being tested.
fn progress(line: &str) {
    if cfg!(test) {
        eprintln!("{line}");
    } else {
        let _ = writeln!(std::io::stderr(), "{line}");
    }
}
