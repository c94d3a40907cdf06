//! Everything that one test needs.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hetzner_simulator::{Options, Simulator};

use crate::control_plane::CONTROLLER_USER;
use crate::control_plane::audit::{Audit, KubeWrite};
use crate::control_plane::pool::Loan;
use crate::gateway::Gateway;
use crate::kube::{Kube, or_panic};
use crate::launch::Launch;
use crate::proxy::Proxy;
use crate::sandbox::Sandbox;
use crate::tools::Datastore;
use crate::wait::{PATIENCE, within};

const QUIET_PERIOD: Duration = Duration::from_secs(1);

/// A clean cluster and a fresh Hetzner simulator. Dropping it kills every daemon started from it.
pub struct World {
    pub hetzner: Simulator,
    /// The cluster's administrator.
    pub kube: Kube,
    hccmd_binary: PathBuf,
    audit: Mutex<Audit>,
    // Fields drop in this order: the daemons are dead before another test gets the control plane.
    sandbox: Sandbox,
    plane: Loan,
}

impl World {
    pub async fn start(hccmd_binary: &str) -> Self {
        Self::with_options(hccmd_binary, Options::default()).await
    }

    pub async fn with_options(hccmd_binary: &str, options: Options) -> Self {
        or_panic(
            Self::on(
                or_panic(Loan::pooled().await),
                hccmd_binary.as_ref(),
                options,
            )
            .await,
        )
    }

    /// A World with a control plane of its own, whose API server may be stopped.
    pub async fn private(hccmd_binary: &str) -> Self {
        or_panic(Self::try_private(hccmd_binary.as_ref(), Options::default()).await)
    }

    /// [`Self::private`], for a caller that would rather report a failure than panic.
    pub async fn try_private(hccmd_binary: &Path, options: Options) -> Result<Self> {
        Self::on(Loan::private().await?, hccmd_binary, options).await
    }

    async fn on(plane: Loan, hccmd_binary: &Path, options: Options) -> Result<Self> {
        let world = Self {
            hetzner: Simulator::start(options)
                .await
                .context("cannot start the Hetzner simulator")?,
            kube: plane.client(&plane.admin)?,
            hccmd_binary: hccmd_binary.into(),
            audit: Mutex::new(Audit::from_now(plane.audit_log())),
            sandbox: Sandbox::new().context("cannot make a scratch directory")?,
            plane,
        };
        let plane = &world.plane;
        let url = world.api_url();
        let controller = plane.authority.issue_client(CONTROLLER_USER, None)?;
        plane
            .authority
            .write_kubeconfig(&world.kubeconfig(), &controller, &url)?;
        plane
            .authority
            .write_kubeconfig(&world.admin_kubeconfig(), &plane.admin, &url)?;
        Ok(world)
    }

    /// A scratch directory.
    pub fn dir(&self) -> &Path {
        self.sandbox.dir()
    }

    pub fn hccmd(&self) -> Launch {
        Launch::new(
            &self.hccmd_binary,
            &self.hetzner,
            &self.kubeconfig(),
            &self.sandbox,
        )
    }

    /// hccmd's own, which may do only what `k3s-manifests/hccmd.yaml` allows.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir().join("cloud-controller.kubeconfig")
    }

    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.dir().join("admin.kubeconfig")
    }

    /// Issues a fresh certificate. The files it names are `path` with the extensions `ca.crt`,
    /// `crt` and `key`.
    pub fn write_kubeconfig(&self, path: impl AsRef<Path>, user: &str, server_url: &str) {
        let client = or_panic(self.plane.authority.issue_client(user, None));
        or_panic(
            self.plane
                .authority
                .write_kubeconfig(path.as_ref(), &client, server_url),
        );
    }

    /// A client with no more rights than `user` has.
    pub fn kube_as(&self, user: &str) -> Kube {
        self.client_for(user, None)
    }

    /// A client that is authenticated as this Node's kubelet.
    pub fn kubelet(&self, node: &str) -> Kube {
        self.client_for(&format!("system:node:{node}"), Some("system:nodes"))
    }

    fn client_for(&self, user: &str, group: Option<&str>) -> Kube {
        or_panic(
            self.plane
                .authority
                .issue_client(user, group)
                .and_then(|client| self.plane.client(&client)),
        )
    }

    pub fn api_url(&self) -> String {
        self.plane.url()
    }

    pub async fn api_proxy(&self) -> Proxy {
        self.api_proxy_at((Ipv4Addr::LOCALHOST, 0).into()).await
    }

    pub async fn api_proxy_at(&self, address: SocketAddr) -> Proxy {
        Proxy::start(address, self.plane.address()).await
    }

    /// It is free on every loopback address but 127.0.0.1.
    pub fn api_port(&self) -> u16 {
        self.plane.address().port()
    }

    /// Whoever uses its kubeconfig has hccmd's rights.
    pub async fn api_gateway(&self) -> Gateway {
        or_panic(Gateway::start(self.kube_as(CONTROLLER_USER), self.dir()).await)
    }

    pub fn datastore(&self) -> Datastore {
        self.plane.datastore()
    }

    pub fn back_up_etcd(&self) {
        or_panic(self.plane.back_up_etcd());
    }

    /// Goes back to the backup. Kubernetes asks that the API server be stopped first.
    pub fn restore_etcd(&self) {
        assert!(
            self.plane.is_private(),
            "only `World::private` may restore its etcd"
        );
        or_panic(self.plane.restore_etcd());
    }

    /// Kills the API server. etcd keeps the data.
    pub fn stop_api_server(&self) {
        assert!(
            self.plane.is_private(),
            "only `World::private` may stop its API server"
        );
        self.plane.stop_api_server();
    }

    /// Starts it again on the same port, and waits until it is ready.
    pub async fn start_api_server(&self) {
        or_panic(self.plane.start_api_server().await);
    }

    /// The writes of everyone but the administrator and Kubernetes itself, leaving out leader
    /// election.
    pub fn kube_writes(&self) -> Vec<KubeWrite> {
        self.audit().writes()
    }

    /// The requests of the same users that got a 403.
    pub fn forbidden(&self) -> Vec<String> {
        self.audit().forbidden()
    }

    /// Forgets the requests so far, both to Kubernetes and to Hetzner.
    pub fn clear_requests(&self) {
        *self.audit() = Audit::from_now(self.plane.audit_log());
        self.hetzner.clear_requests();
    }

    /// Waits until no Hetzner action is running and nothing has been written anywhere for a second.
    pub async fn quiet(&self) {
        let count_writes = || (self.hetzner.writes().len(), self.kube_writes().len());

        let mut seen = count_writes();
        let mut last_activity = Instant::now();
        let settled = within(PATIENCE, async || {
            let now = count_writes();
            if now != seen || self.hetzner.running_actions() > 0 {
                seen = now;
                last_activity = Instant::now();
            }
            last_activity.elapsed() >= QUIET_PERIOD
        });
        assert!(
            settled.await.is_some(),
            "not quiet after {PATIENCE:?}, with {} actions running. The latest writes\nto \
             Hetzner:{}\nto Kubernetes:{}",
            self.hetzner.running_actions(),
            latest(&self.hetzner.writes()),
            latest(&self.kube_writes()),
        );
    }

    fn audit(&self) -> MutexGuard<'_, Audit> {
        self.audit.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn latest(writes: &[impl std::fmt::Debug]) -> String {
    writes[writes.len().saturating_sub(20)..]
        .iter()
        .map(|write| format!("\n  {write:?}"))
        .collect()
}
