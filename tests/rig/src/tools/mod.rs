//! Finds or fetches the datastore, Kubernetes and Helm: `PATH`, our cache, micromamba, then the official
//! releases.

mod choice;
mod go;
mod micromamba;
mod releases;
#[cfg(test)]
mod tests;

use std::env;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tokio::sync::OnceCell;

use crate::process::Process;
use crate::sandbox::Sandbox;
use crate::wait::{POLL_INTERVAL, within};
use choice::Choice;
pub use choice::Datastore;
use releases::Releases;

const REPORT_INTERVAL: Duration = Duration::from_secs(10);

/// Where the programs are.
#[derive(Debug, PartialEq)]
pub struct Tools {
    /// Or kine, where that takes its place.
    pub etcd: PathBuf,
    pub kube_apiserver: PathBuf,
    pub kubectl: PathBuf,
    pub(crate) datastore: Datastore,
}

impl Tools {
    /// Fetches what is missing, once in each process. `RIG_KUBERNETES` and `RIG_DATASTORE` say
    /// which.
    pub async fn locate() -> Result<&'static Self> {
        static TOOLS: OnceCell<Result<Tools>> = OnceCell::const_new();
        match TOOLS
            .get_or_init(async || Sources::from_environment()?.locate().await)
            .await
        {
            Ok(tools) => Ok(tools),
            Err(error) => bail!("{error:#}"),
        }
    }
}

/// Apart from the others, since few tests need it.
pub async fn locate_helm() -> Result<PathBuf> {
    let sources = Sources::from_environment()?;
    sources.fetch_missing(&[Tool::Helm]).await?;
    sources.find(Tool::Helm).context("helm is missing")
}

/// The programs that their makers publish as binaries.
#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Etcd,
    KubeApiserver,
    Kubectl,
    Helm,
}

impl Tool {
    const CLUSTER: [Self; 3] = [Self::Etcd, Self::KubeApiserver, Self::Kubectl];

    fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::KubeApiserver => "kube-apiserver",
            Self::Kubectl => "kubectl",
            Self::Helm => "helm",
        }
    }
}

struct Sources {
    choice: Choice,
    search_path: Vec<PathBuf>,
    /// Shared by all versions.
    cache_root: PathBuf,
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
            choice: Choice::from_environment()?,
            search_path: env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect(),
            cache_root: cache_home.join("hccmd"),
            releases: Releases::official()?,
        })
    }

    async fn locate(&self) -> Result<Tools> {
        self.fetch_missing(&Tool::CLUSTER).await?;
        let path = |tool: Tool| {
            self.find(tool)
                .with_context(|| format!("{} is missing", tool.name()))
        };
        let tools = Tools {
            etcd: match self.choice.datastore {
                Datastore::Etcd => path(Tool::Etcd)?,
                Datastore::Kine => self.locate_kine().await?,
            },
            kube_apiserver: path(Tool::KubeApiserver)?,
            kubectl: path(Tool::Kubectl)?,
            datastore: self.choice.datastore,
        };
        if self.choice != Choice::default() {
            progress(&format!(
                "Running {} on {}",
                tools.kube_apiserver.display(),
                tools.etcd.display()
            ));
        }
        Ok(tools)
    }

    fn cache(&self) -> PathBuf {
        let version = self.choice.kubernetes_version();
        self.cache_root.join(format!(
            "kubernetes-{version}-{}",
            self.releases.architecture
        ))
    }

    fn on_path(&self, program: &str) -> Option<PathBuf> {
        self.search_path
            .iter()
            .find_map(|dir| executable(&dir.join(program)))
    }

    fn find(&self, tool: Tool) -> Option<PathBuf> {
        let cached = || executable(&self.cache().join(tool.name()));
        // Another version on `PATH` would pass for the one that was asked for.
        if self.choice.kubernetes.is_some() && matches!(tool, Tool::KubeApiserver | Tool::Kubectl) {
            return cached();
        }
        self.on_path(tool.name()).or_else(cached)
    }

    fn missing(&self, wanted: &[Tool]) -> Vec<Tool> {
        let is_needed = |tool: Tool| tool != Tool::Etcd || self.choice.datastore == Datastore::Etcd;
        wanted
            .iter()
            .copied()
            .filter(|&tool| is_needed(tool) && self.find(tool).is_none())
            .collect()
    }

    async fn fetch_missing(&self, wanted: &[Tool]) -> Result<()> {
        if self.missing(wanted).is_empty() {
            return Ok(());
        }
        let cache = self.cache();
        let _lock = lock(&cache)
            .await
            .with_context(|| format!("cannot use {}", cache.display()))?;
        // Whoever held the lock may have done the work.
        let missing = self.missing(wanted);
        if missing.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = missing.iter().map(|tool| tool.name()).collect();
        progress(&format!(
            "Fetching {} into {}",
            names.join(", "),
            cache.display()
        ));
        let staging = Sandbox::inside(&cache)?;
        let version = self.choice.kubernetes_version();

        if let Some(program) = self.on_path("micromamba") {
            match micromamba::install(&program, &missing, version, &staging).await {
                Ok(files) => {
                    for (tool, file) in missing.iter().zip(files) {
                        keep(&file, &cache.join(tool.name()))?;
                    }
                }
                Err(error) => progress(&format!(
                    "  {error:#}\n  trying the official releases instead"
                )),
            }
        }
        for tool in self.missing(wanted) {
            let place = match self.choice.kubernetes {
                Some(_) => format!("in {}", cache.display()),
                None => "on PATH".into(),
            };
            let file = self
                .releases
                .download(tool, version, &staging)
                .await
                .with_context(|| {
                    format!(
                        "cannot fetch {} (to do without fetching, put it {place})",
                        tool.name()
                    )
                })?;
            keep(&file, &cache.join(tool.name()))?;
        }
        Ok(())
    }

    async fn locate_kine(&self) -> Result<PathBuf> {
        if let Some(kine) = self.on_path("kine") {
            return Ok(kine);
        }
        let cache = self.cache_root.join(format!(
            "kine-{}-{}",
            go::KINE_VERSION,
            self.releases.architecture
        ));
        let _lock = lock(&cache)
            .await
            .with_context(|| format!("cannot use {}", cache.display()))?;
        let kine = cache.join("kine");
        if executable(&kine).is_none() {
            let go = self
                .on_path("go")
                .context("kine is missing: put it on PATH, or install Go to build it")?;
            let staging = Sandbox::inside(&cache)?;
            let built = go::build_kine(&go, &staging).await;
            keep(
                &built.context("cannot build kine (to do without building, put it on PATH)")?,
                &kine,
            )?;
        }
        Ok(kine)
    }
}

async fn lock(cache: &Path) -> Result<File> {
    fs::create_dir_all(cache)?;
    let lock = File::create(cache.join(".lock"))?;
    let mut announced = false;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if announced => tokio::time::sleep(POLL_INTERVAL).await,
            Err(TryLockError::WouldBlock) => {
                progress(&format!(
                    "Waiting for another run to fill {}",
                    cache.display()
                ));
                announced = true;
            }
        }
    }
}

/// A program enters the cache by a rename, so the cache never holds half of one.
fn keep(file: &Path, cached: &Path) -> Result<()> {
    fs::set_permissions(file, fs::Permissions::from_mode(0o755))?;
    File::open(file)?.sync_all()?;
    Ok(fs::rename(file, cached)?)
}

async fn run_installer(name: &str, command: &mut Command, staging: &Sandbox) -> Result<()> {
    let process = Process::spawn(command, &staging.dir().join(format!("{name}.log")))?;
    let started = Instant::now();
    let status = loop {
        match within(REPORT_INTERVAL, async || process.status()).await {
            Some(status) => break status,
            None => progress(&format!(
                "  still installing after {} s",
                started.elapsed().as_secs()
            )),
        }
    };
    ensure!(
        status.success(),
        "{name} failed ({status}):\n{}",
        process.last_words()
    );
    Ok(())
}

fn executable(path: &Path) -> Option<PathBuf> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.permissions().mode() & 0o111 == 0 {
        return None;
    }
    std::path::absolute(path).ok()
}

/// Writes past the test harness's capture, unless the fetching is itself what is being tested.
fn progress(line: &str) {
    if cfg!(test) {
        eprintln!("{line}");
    } else {
        let _ = writeln!(std::io::stderr(), "{line}");
    }
}
