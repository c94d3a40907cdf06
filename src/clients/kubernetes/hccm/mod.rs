//! Notices Hetzner's own controller. Its default manifests hold no Lease, so we look for its pod.

mod suspect;
mod vigil;
mod vitals;

use std::time::Duration;

use futures::future::join_all;
use k8s_openapi::api::core::v1::Node;
use kube::{Api, Client, api::ListParams, runtime::watcher::Config};
use tokio::time::{Instant, sleep, sleep_until};
use tracing::warn;

use self::{
    suspect::Suspect,
    vigil::Vigil,
    vitals::{Verdict, Vitals},
};
use super::{
    explain, status_code,
    watch::{Collection, RETRY},
};
use crate::{
    Shared,
    model::kubernetes::store::Slim,
    telemetry::health::{Dependency, HEALTH},
};

pub use self::suspect::acts_here;

const NAME: &str = "hcloud-cloud-controller-manager";
/// Its plain manifests use the first label and its chart the second.
const LABELS: [&str; 2] = ["app", "app.kubernetes.io/name"];
/// A look this recent is not repeated, so that waiting Nodes come first.
const STILL_TRUE: Duration = Duration::from_millis(250);

#[derive(PartialEq)]
pub enum Sight {
    /// The pod, as `namespace/name`.
    Running(String),
    Absent,
    Blind,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", explain(.0))]
pub struct LookError(#[from] kube::Error);

/// A look that did not find HCCM.
pub struct Absence {
    at: Instant,
    is_blind: bool,
}

pub struct Lookout {
    client: Client,
    vitals: Vitals,
    /// The pod that we yield to. Losing sight of it does not stop it.
    rival: Shared<Option<String>>,
}

impl Lookout {
    pub fn new(client: Client) -> Self {
        Self {
            vitals: Vitals::new(client.clone()),
            client,
            rival: Shared::default(),
        }
    }

    /// Returns once HCCM is not running, and says why we wait until then.
    pub async fn until_absent(&self) -> Absence {
        loop {
            let at = Instant::now();
            let found = self.look().await;
            HEALTH.set_wait_after(&found, Dependency::ApiServer, "the API server");
            if let Ok(sight) = found {
                self.report(&sight);
                if self.rival.lock().is_none() {
                    return Absence {
                        at,
                        is_blind: sight == Sight::Blind,
                    };
                }
                self.until_in_doubt().await;
            }
            sleep_until(at + RETRY).await;
        }
    }

    /// Does the work unless and until HCCM runs. It may have started while this copy stood by.
    pub async fn while_absent(&self, absence: Absence, work: impl Future<Output = ()>) {
        if absence.is_blind {
            warn!("may not list pods, so a running HCCM would go unnoticed");
        }
        if absence.at.elapsed() >= STILL_TRUE {
            let Ok(Sight::Absent | Sight::Blind) = self.look().await else {
                return;
            };
        }
        tokio::select! {
                        () = self.until_running(absence) => {}
                        () = work => {}
        }
    }

    pub async fn look(&self) -> Result<Sight, LookError> {
        let is_forbidden = |error: &kube::Error| status_code(error) == Some(403);
        let mut suspects = self.suspects().await;
        if suspects.as_ref().is_err_and(is_forbidden) {
            // A starting API server forbids everything, Nodes too.
            let nodes = Api::<Node>::all(self.client.clone());
            nodes
                .list(&ListParams::default().fields("metadata.name=-"))
                .await?;
            suspects = self.suspects().await;
        }
        match suspects {
            // HCCM's own RBAC, under which our image may run, grants no access to pods.
            Err(error) if is_forbidden(&error) => Ok(Sight::Blind),
            suspects => Ok(self.judge(&suspects?).await?),
        }
    }

    async fn suspects(&self) -> kube::Result<Vec<Suspect>> {
        let list = async |selection| {
            Collection::new(Api::all(self.client.clone()), selection)
                .all()
                .await
        };
        let mut suspects = Vec::new();
        for pods in join_all(selections().map(list)).await {
            suspects.extend(
                pods?
                    .into_iter()
                    .filter_map(|pod| Suspect::slim(pod.object)),
            );
        }
        Ok(suspects)
    }

    async fn judge(&self, suspects: &[Suspect]) -> kube::Result<Sight> {
        self.vitals.narrow_to(suspects);
        for suspect in suspects {
            let verdict = self.vitals.examine(suspect).await?;
            if verdict == Verdict::MayBeRunning {
                return Ok(Sight::Running(suspect.key.clone()));
            }
        }
        Ok(Sight::Absent)
    }

    /// Returns once HCCM is no longer seen to be running, for whatever reason.
    async fn until_in_doubt(&self) {
        let mut vigil = Vigil::new(&self.client);
        loop {
            vigil.next_change().await;
            if vigil.is_blind() {
                return;
            }
            if vigil.is_complete() {
                let Ok(sight @ Sight::Running(_)) = self.judge(&vigil.suspects()).await else {
                    return;
                };
                self.report(&sight);
            }
        }
    }

    async fn until_running(&self, absence: Absence) {
        // The watches' own lists show whatever has started meanwhile.
        sleep(STILL_TRUE).await;
        let mut vigil = Vigil::new(&self.client);
        loop {
            vigil.next_change().await;
            if !absence.is_blind {
                HEALTH.set_wait(Dependency::Watch(NAME), vigil.wait());
            }
            // Part of the pods would make us forget how long the Nodes of the others have been
            // silent.
            if !vigil.is_complete() {
                continue;
            }
            match self.judge(&vigil.suspects()).await {
                Ok(Sight::Absent | Sight::Blind) => {}
                Ok(sight @ Sight::Running(_)) => return self.report(&sight),
                // There is a pod, and no telling that its Node is dead.
                Err(_) => return,
            }
        }
    }

    fn report(&self, sight: &Sight) {
        let mut rival = self.rival.lock();
        let wait = match sight {
            Sight::Running(pod) => {
                *rival = Some(pod.clone());
                Some(format!(
                    "waiting for HCCM to stop: pod {pod} is running, and two controllers would \
                     fight; remove it or scale it to zero"
                ))
            }
            Sight::Blind => rival.as_ref().map(|pod| format!(
                "waiting for HCCM to stop: pod {pod} was running when pods could last be listed; \
                 apply hccmd's RBAC manifest"
            )),
            Sight::Absent => {
                *rival = None;
                None
            }
        };
        HEALTH.set_wait(Dependency::Hccm, wait);
    }
}

fn selections() -> [Config; 2] {
    LABELS.map(|label| Config::default().labels(&format!("{label}={NAME}")))
}
