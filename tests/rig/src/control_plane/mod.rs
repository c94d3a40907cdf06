//! A real etcd, or kine, and kube-apiserver on loopback, with no other part of Kubernetes.

pub(crate) mod audit;
mod datastore;
pub(crate) mod pki;
pub(crate) mod pool;
mod reset;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::Signal;
use reqwest::Method;

use crate::kube::Kube;
use crate::port::Port;
use crate::process::Process;
use crate::sandbox::Sandbox;
use crate::tools::{Datastore, Tools};
use crate::wait::within;
use pki::{Authority, Credential, write_private};

/// The user that k3s makes for its cloud controller, and that hccmd runs as.
pub const CONTROLLER_USER: &str = "k3s-cloud-controller-manager";

/// Several may be starting at once on a small, busy machine.
const START_LIMIT: Duration = Duration::from_secs(180);
/// Another program can take a port between our choosing it and the server listening on it.
const START_ATTEMPTS: usize = 3;

pub(crate) struct ControlPlane {
    // Fields drop in this order: the servers go before their files and ports.
    api_server: Mutex<Option<Process>>,
    etcd: Mutex<Process>,
    sandbox: Sandbox,
    api_port: Port,
    /// For clients, and for peers.
    etcd_ports: [Port; 2],
    tools: &'static Tools,
    pub authority: Authority,
    pub admin: Credential,
}

impl ControlPlane {
    pub async fn start() -> Result<Self> {
        let tools = Tools::locate().await?;
        let mut attempt = 1;
        loop {
            let plane = Self::prepare(tools)?;
            match plane.start_api_server().await {
                Ok(()) => return plane.reset().await.map(|()| plane),
                Err(error)
                    if attempt < START_ATTEMPTS && error.to_string().contains("already in use") =>
                {
                    attempt += 1;
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Writes the API server's files and starts etcd.
    fn prepare(tools: &'static Tools) -> Result<Self> {
        let sandbox = Sandbox::new().context("cannot make a scratch directory")?;
        let authority = Authority::generate()?;
        let server = authority.issue_server()?;
        let token_key = rcgen::KeyPair::generate()?;
        for (name, content) in [
            ("ca.crt", authority.certificate()),
            ("server.crt", server.certificate),
            ("server.key", server.key),
            ("tokens.key", token_key.serialize_pem()),
            ("tokens.pub", token_key.public_key_pem()),
            ("audit-policy.yaml", audit::POLICY.into()),
        ] {
            write_private(&sandbox.dir().join(name), &content)?;
        }
        let etcd_ports = [Port::claim(), Port::claim()];
        Ok(Self {
            api_server: Mutex::new(None),
            etcd: Mutex::new(datastore::spawn(tools, &sandbox, &etcd_ports)?),
            sandbox,
            api_port: Port::claim(),
            etcd_ports,
            tools,
            admin: authority.issue_client("admin", Some("system:masters"))?,
            authority,
        })
    }

    /// Returns once it is ready.
    pub async fn start_api_server(&self) -> Result<()> {
        if self.api_server().is_some() {
            bail!("the API server is running already");
        }
        let api_server = self.spawn_api_server()?;
        let kube = self.client(&self.admin)?;
        let outcome = within(START_LIMIT, async || {
            for (name, process) in [
                ("the datastore", &*self.etcd()),
                ("kube-apiserver", &api_server),
            ] {
                if let Some(status) = process.status() {
                    return Some(Err(anyhow::anyhow!(
                        "{name} ended ({status}):\n{}",
                        process.last_words()
                    )));
                }
            }
            // Readiness does not wait for the namespaces and the Service that the server makes
            // itself.
            for path in [
                "/readyz",
                "/api/v1/namespaces/kube-system",
                reset::KUBERNETES_SERVICE,
            ] {
                kube.send(Method::GET, path, None).await.ok()?;
            }
            Some(Ok(()))
        });
        outcome.await.with_context(|| {
            format!(
                "kube-apiserver was not ready within {START_LIMIT:?}:\n{}",
                api_server.last_words()
            )
        })??;
        *self.api_server() = Some(api_server);
        Ok(())
    }

    /// Abruptly, as in a crash.
    pub fn stop_api_server(&self) {
        *self.api_server() = None;
    }

    /// Copies etcd's data directory as a crash would leave it.
    pub fn back_up_etcd(&self) -> Result<()> {
        let etcd = self.etcd();
        etcd.signal(Signal::SIGSTOP);
        let copied = self.copy(datastore::DATA, "backup");
        etcd.signal(Signal::SIGCONT);
        copied
    }

    /// Restarts etcd from the backup, so that its revision goes back.
    pub fn restore_etcd(&self) -> Result<()> {
        let mut etcd = self.etcd();
        etcd.kill();
        std::fs::remove_dir_all(self.sandbox.dir().join(datastore::DATA))?;
        self.copy("backup", datastore::DATA)?;
        *etcd = datastore::spawn(self.tools, &self.sandbox, &self.etcd_ports)?;
        Ok(())
    }

    fn copy(&self, from: &str, to: &str) -> Result<()> {
        let status = Command::new("cp")
            .args(["-a", from, to])
            .current_dir(self.sandbox.dir())
            .status()?;
        ensure!(status.success(), "cannot copy {from} to {to}");
        Ok(())
    }

    fn etcd(&self) -> MutexGuard<'_, Process> {
        self.etcd.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn datastore(&self) -> Datastore {
        self.tools.datastore
    }

    pub fn address(&self) -> SocketAddr {
        self.api_port.address()
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address())
    }

    pub fn client(&self, credential: &Credential) -> Result<Kube> {
        let identity = format!("{}{}", credential.certificate, credential.key);
        Kube::new(self.url(), &self.authority.certificate(), &identity)
    }

    pub fn audit_log(&self) -> PathBuf {
        self.sandbox.dir().join("audit.log")
    }

    async fn reset(&self) -> Result<()> {
        reset::reset(&self.client(&self.admin)?).await
    }

    fn api_server(&self) -> MutexGuard<'_, Option<Process>> {
        self.api_server
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn spawn_api_server(&self) -> Result<Process> {
        let mut command = self.sandbox.group().command(&self.tools.kube_apiserver);
        command.env_clear().current_dir(self.sandbox.dir());
        command.arg(format!(
            "--etcd-servers=http://{}",
            self.etcd_ports[0].address()
        ));
        command.arg(format!("--secure-port={}", self.address().port()));
        command.args([
            "--bind-address=127.0.0.1",
            // A loopback address may be advertised only if no Endpoints are made from it.
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--client-ca-file=ca.crt",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=tokens.pub",
            "--service-account-signing-key-file=tokens.key",
            "--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112",
            // Both rely on kube-controller-manager: to make accounts, and to remove taints.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            "--audit-policy-file=audit-policy.yaml",
            "--audit-log-path=audit.log",
            // In megabytes: never rotate a file that is read by offset.
            "--audit-log-maxsize=100000",
        ]);
        Process::spawn(&mut command, &self.sandbox.dir().join("kube-apiserver.log"))
    }
}
