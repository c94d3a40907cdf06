//! Notices Hetzner's own controller. Its default manifests hold no Lease, so we look for its pod.

use std::{pin::pin, time::Duration};

use futures::{StreamExt, stream::select_all};
use kube::{Api, Client, api::ListParams, runtime::watcher};
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::{explain, pod::PodWire, status_code, watch};
use crate::telemetry::health::{Dependency, HEALTH};

const NAME: &str = "hcloud-cloud-controller-manager";
/// Its plain manifests use the first label and its chart the second.
const LABELS: [&str; 2] = ["app", "app.kubernetes.io/name"];
const RECHECK: Duration = Duration::from_secs(60);

#[derive(PartialEq)]
pub enum Sight {
    /// The pod, as `namespace/name`.
    Running(String),
    Absent,
    Blind,
}

pub struct Lookout(Api<PodWire>);

impl Lookout {
    pub fn new(client: Client) -> Self {
        Self(Api::all(client))
    }

    /// Returns once HCCM is not running, and says why we wait until then.
    pub async fn until_absent(&self) {
        self.until(false).await;
    }

    /// Does the work unless and until HCCM runs. It may have started while this copy stood by.
    pub async fn while_absent(&self, work: impl Future<Output = ()>) {
        let sight = self.look().await;
        if sight == Ok(Sight::Blind) {
            warn!("may not list pods, so a running HCCM would go unnoticed");
        }
        if matches!(sight, Ok(Sight::Absent | Sight::Blind)) {
            tokio::select! {
                () = self.until(true) => {}
                () = work => {}
            }
        }
    }

    async fn until(&self, running: bool) {
        let watches = LABELS.map(|label| {
            watch::events(
                self.0.clone(),
                watcher::Config::default().labels(&format!("{label}={NAME}")),
                RECHECK,
            )
            .boxed()
        });
        let mut changes = pin!(select_all(watches));
        loop {
            let found = self.look().await;
            if !running {
                let wait = found.as_ref().err().map(|cause| format!("waiting for the API server: {cause}"));
                HEALTH.set_wait(Dependency::ApiServer, wait);
            }
            let pod = match found {
                Ok(Sight::Running(pod)) => Some(pod),
                Ok(Sight::Absent | Sight::Blind) => None,
                Err(_) => {
                    sleep(watch::RETRY).await;
                    continue;
                }
            };
            let wait = pod.as_ref().map(|pod| {
                format!("waiting for HCCM to stop: pod {pod} is running, and two controllers would fight; remove it or scale it to zero")
            });
            HEALTH.set_wait(Dependency::Hccm, wait);
            if pod.is_some() == running {
                return;
            }
            let _ = timeout(RECHECK, changes.next()).await;
        }
    }

    pub async fn look(&self) -> Result<Sight, String> {
        let list =
            async |label: &str| self.0.list(&ListParams::default().labels(&format!("{label}={NAME}"))).await;
        for pods in futures::future::join_all(LABELS.map(list)).await {
            let pods = match pods {
                // HCCM's own RBAC, under which our image may run, grants no access to pods.
                Err(error) if status_code(&error) == Some(403) => {
                    return Ok(Sight::Blind);
                }
                pods => pods.map_err(|error| explain(&error))?,
            };
            // Our image in HCCM's chart bears HCCM's labels.
            let is_hccm = |pod: &PodWire| {
                pod.spec.containers.iter().all(|container| !container.image.contains("hccmd"))
            };
            if let Some(pod) = pods.into_iter().find(|pod| pod.status.phase == "Running" && is_hccm(pod)) {
                let meta = pod.metadata;
                return Ok(Sight::Running(format!(
                    "{}/{}",
                    meta.namespace.unwrap_or_default(),
                    meta.name.unwrap_or_default()
                )));
            }
        }
        Ok(Sight::Absent)
    }
}
