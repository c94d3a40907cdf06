//! Notices Hetzner's own controller. Its default manifests hold no Lease, so we look for its pod.

use std::{pin::pin, time::Duration};

use futures::{Stream, StreamExt, stream::select_all};
use kube::{
    Api, Client,
    api::ListParams,
    runtime::watcher::{self, Event},
};
use tokio::time::{Instant, sleep, timeout};
use tracing::warn;

use super::{explain, pod::PodWire, status_code, watch};
use crate::telemetry::health::{Dependency, HEALTH};

const NAME: &str = "hcloud-cloud-controller-manager";
/// Its plain manifests use the first label and its chart the second.
const LABELS: [&str; 2] = ["app", "app.kubernetes.io/name"];
const RECHECK: Duration = Duration::from_secs(60);
/// A look this recent is not repeated, so that waiting Nodes come first.
const STILL_TRUE: Duration = Duration::from_millis(250);

#[derive(PartialEq)]
pub enum Sight {
    /// The pod, as `namespace/name`.
    Running(String),
    Absent,
    Blind,
}

/// A look that did not find HCCM.
pub struct Absence {
    at: Instant,
    is_blind: bool,
}

pub struct Lookout(Api<PodWire>);

impl Lookout {
    pub fn new(client: Client) -> Self {
        Self(Api::all(client))
    }

    /// Returns once HCCM is not running, and says why we wait until then.
    pub async fn until_absent(&self) -> Absence {
        let mut changes = pin!(self.changes());
        loop {
            let (at, found) = (Instant::now(), self.look().await);
            let wait = found.as_ref().err().map(|cause| format!("waiting for the API server: {cause}"));
            HEALTH.set_wait(Dependency::ApiServer, wait);
            match found {
                Ok(sight @ Sight::Running(_)) => report(&sight),
                Ok(sight) => {
                    report(&sight);
                    return Absence { at, is_blind: sight == Sight::Blind };
                }
                Err(_) => {
                    sleep(watch::RETRY).await;
                    continue;
                }
            }
            let _ = timeout(RECHECK, changes.next()).await;
        }
    }

    /// Does the work unless and until HCCM runs. It may have started while this copy stood by.
    pub async fn while_absent(&self, absence: Absence, work: impl Future<Output = ()>) {
        if absence.is_blind {
            warn!("may not list pods, so a running HCCM would go unnoticed");
        }
        if absence.at.elapsed() < STILL_TRUE || matches!(self.look().await, Ok(Sight::Absent | Sight::Blind))
        {
            tokio::select! {
                () = self.until_running() => {}
                () = work => {}
            }
        }
    }

    async fn until_running(&self) {
        // The watches' own lists show whatever has started meanwhile.
        sleep(STILL_TRUE).await;
        let mut changes = pin!(self.changes());
        while let Some(change) = changes.next().await {
            let sight = match change {
                Ok(Event::Apply(pod) | Event::InitApply(pod)) => sighting(pod),
                Ok(_) => None,
                Err(_) => self.look().await.ok(),
            };
            if let Some(sight @ Sight::Running(_)) = sight {
                return report(&sight);
            }
        }
    }

    fn changes(&self) -> impl Stream<Item = Result<Event<PodWire>, String>> {
        select_all(LABELS.map(|label| {
            let selection = watcher::Config::default().labels(&format!("{label}={NAME}"));
            watch::events(self.0.clone(), selection, RECHECK).boxed()
        }))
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
            if let Some(sight) = pods.into_iter().find_map(sighting) {
                return Ok(sight);
            }
        }
        Ok(Sight::Absent)
    }
}

fn sighting(pod: PodWire) -> Option<Sight> {
    // Our image in HCCM's chart bears HCCM's labels.
    let is_hccm = pod.spec.containers.iter().all(|container| !container.image.contains("hccmd"));
    let (namespace, name) =
        (pod.metadata.namespace.unwrap_or_default(), pod.metadata.name.unwrap_or_default());
    (is_hccm && pod.status.phase == "Running").then(|| Sight::Running(format!("{namespace}/{name}")))
}

fn report(sight: &Sight) {
    let wait = match sight {
        Sight::Running(pod) => Some(format!(
            "waiting for HCCM to stop: pod {pod} is running, and two controllers would fight; remove it or scale it to zero"
        )),
        Sight::Absent | Sight::Blind => None,
    };
    HEALTH.set_wait(Dependency::Hccm, wait);
}
