//! Leader election on a Lease, by client-go's rules, so that it also excludes HCCM.
//!
//! Clocks of other hosts are never trusted: a Lease runs from when we saw it change.

pub mod lease;
pub mod published;

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{Api, Client, api::PostParams, runtime::watcher};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tracing::{info, warn};

use self::lease::{Lease, LeaseSpec};
use super::{explain, status_code, watch};
use crate::{
    clients::{fence::Fence, prober::Prober},
    config::Settings,
    model::{probe, report},
    telemetry::{
        health::{Dependency, HEALTH, Pulse},
        metrics::METRICS,
    },
};

/// A holder that has been silent for this long is gone, whatever duration it asked for.
const LONGEST_LEASE_SECONDS: i32 = 3600;

pub struct Elector {
    api: Api<Lease>,
    name: String,
    identity: String,
    /// The annotation that tells the commands our settings.
    published: String,
    lease_seconds: i32,
    renew_deadline: Duration,
    retry_period: Duration,
    fence: Fence,
    prober: Prober,
    observed: Option<Observed>,
    may_write_until: Instant,
}

enum Attempt {
    Won,
    HeldBy {
        holder: String,
        until: Instant,
    },
    /// Someone else wrote first.
    Raced,
}

#[derive(Debug, thiserror::Error)]
enum AttemptError {
    #[error("{}", explain(.0))]
    ReadLease(#[source] kube::Error),

    #[error("{}", explain(.0))]
    WriteLease(#[source] kube::Error),

    #[error("timed out")]
    TimedOut,
}

#[derive(Clone, Copy)]
enum Role {
    Leader,
    Standby,
}

/// The Lease as last read, and since when it has been so.
struct Observed {
    spec: LeaseSpec,
    since: Instant,
}

pub fn new_identity() -> String {
    let host = nix::unistd::gethostname().unwrap_or_default();
    format!("{}_{:032x}", host.to_string_lossy(), fastrand::u128(..))
}

impl Elector {
    pub fn new(
        client: Client,
        settings: &Settings,
        identity: String,
        fence: Fence,
        prober: Prober,
    ) -> Self {
        Self {
            api: Api::namespaced(client, &settings.lease_namespace.0),
            name: settings.lease_name.0.clone(),
            identity,
            published: published::encode(settings),
            // Rounded up, so that others never think the Lease shorter than we do.
            lease_seconds: settings.lease_duration.0.as_secs_f64().ceil() as i32,
            renew_deadline: settings.renew_deadline.0,
            retry_period: settings.retry_period.0,
            fence,
            prober,
            observed: None,
            may_write_until: Instant::now(),
        }
    }

    /// Returns once this copy leads.
    pub async fn acquire(&mut self) {
        self.report(Role::Standby);
        let selection = watcher::Config::default().fields(&format!("metadata.name={}", self.name));
        let mut changes = pin!(watch::stirrings(
            self.api.clone(),
            selection,
            self.retry_period
        ));
        let pulse = Pulse("election");
        loop {
            pulse.beat(self.renew_deadline + self.retry_period);
            let attempt = timeout(self.renew_deadline, self.attempt())
                .await
                .unwrap_or(Err(AttemptError::TimedOut));
            HEALTH.set_wait_after(&attempt, Dependency::ApiServer, "the API server");
            match attempt {
                Ok(Attempt::Won) => break,
                Ok(Attempt::Raced) => {}
                Ok(Attempt::HeldBy { holder, until }) => {
                    let is_news = HEALTH.set_role(format!("standing by; {holder} leads"));
                    if is_news {
                        info!("standing by; {holder} holds the Lease");
                    }
                    let next_look = until.min(Instant::now() + self.retry_period);
                    let _ = timeout_at(next_look, changes.next()).await;
                }
                Err(_) => sleep(watch::RETRY).await,
            }
        }
        info!(identity = self.identity, "leading");
        self.report(Role::Leader);
    }

    /// Returns once this copy has lost the lead. The fence is closed by then.
    pub async fn hold(&mut self) {
        let pulse = Pulse("election");
        let mut pause = self.retry_period;
        let cause = loop {
            pulse.beat(self.renew_deadline);
            let deadline = self.may_write_until;
            sleep_until(deadline.min(Instant::now() + pause)).await;
            if Instant::now() >= deadline {
                break "the Lease could not be renewed in time".to_owned();
            }
            // One hung connection must leave time for another try.
            let limit = deadline.min(Instant::now() + self.renew_deadline / 3);
            pause = match timeout_at(limit, self.attempt()).await {
                Ok(Ok(Attempt::Won)) => self.retry_period,
                Ok(Ok(Attempt::HeldBy { holder, .. })) => {
                    break format!("{holder} holds the Lease");
                }
                _ => watch::RETRY.min(self.retry_period),
            };
        };
        self.fence.close();
        warn!("stopped leading: {cause}");
    }

    /// Lets a standby take over at once.
    pub async fn release(&mut self) {
        self.fence.close();
        self.report(Role::Standby);
        let give_up = async {
            let mut lease = self.api.get(&self.name).await.ok()?;
            if lease.spec.holder_identity != self.identity {
                return None;
            }
            lease.spec.holder_identity.clear();
            lease.spec.lease_duration_seconds = 1;
            self.api
                .replace(&self.name, &PostParams::default(), &lease)
                .await
                .ok()
        };
        if self.observed.is_none() {
            return;
        }
        if let Ok(Some(_)) = timeout(Duration::from_secs(2), give_up).await {
            info!("released the Lease");
        }
    }

    fn report(&self, role: Role) {
        let (status, words) = match role {
            Role::Leader => (1, "leading"),
            Role::Standby => (0, "standing by"),
        };
        METRICS
            .leader
            .get_or_create(&[("name", self.name.clone())])
            .set(status);
        HEALTH.set_role(words.into());
    }

    async fn attempt(&mut self) -> Result<Attempt, AttemptError> {
        let started = Instant::now();
        let current = self
            .api
            .get_opt(&self.name)
            .await
            .map_err(AttemptError::ReadLease)?;
        if let Some(lease) = &current {
            // A restore of etcd can bring back our name while the present holder still writes.
            if self.went_back(&lease.spec)
                && let Some(held) = self.held_by_another()
            {
                return Ok(held);
            }
            self.observe(&lease.spec);
            self.probe_with_leader(lease);
        }
        // A Lease deleted under its holder still runs out first.
        if let Some(held) = self.held_by_another() {
            return Ok(held);
        }
        match self.claim(current).await {
            Ok(lease) => {
                self.observed = Some(Observed {
                    spec: lease.spec,
                    since: Instant::now(),
                });
                self.may_write_until = started + self.renew_deadline;
                self.fence.open_until(self.may_write_until.into_std());
                Ok(Attempt::Won)
            }
            Err(error) if status_code(&error) == Some(409) => Ok(Attempt::Raced),
            Err(error) => Err(AttemptError::WriteLease(error)),
        }
    }

    /// A new leader must know at once who has fallen silent.
    fn probe_with_leader(&self, lease: &Lease) {
        if lease.spec.holder_identity == self.identity {
            return;
        }
        let annotations = lease.metadata.annotations.as_ref();
        let json = annotations.and_then(|all| all.get(probe::TARGETS_KEY));
        let targets = json.and_then(|json| serde_json::from_str(json).ok());
        self.prober.set_targets(targets.unwrap_or_default());
    }

    fn went_back(&self, spec: &LeaseSpec) -> bool {
        self.observed
            .as_ref()
            .is_some_and(|seen| spec.lease_transitions < seen.spec.lease_transitions)
    }

    fn observe(&mut self, spec: &LeaseSpec) {
        if self.observed.as_ref().is_none_or(|seen| seen.spec != *spec) {
            self.observed = Some(Observed {
                spec: spec.clone(),
                since: Instant::now(),
            });
        }
    }

    async fn claim(&self, current: Option<Lease>) -> kube::Result<Lease> {
        let params = PostParams::default();
        if let Some(lease) = current {
            let claimed = self.claimed(lease.metadata, lease.spec);
            return self.api.replace(&self.name, &params, &claimed).await;
        }
        let metadata = ObjectMeta {
            name: Some(self.name.clone()),
            ..ObjectMeta::default()
        };
        let claimed = self.claimed(metadata, LeaseSpec::default());
        self.api.create(&params, &claimed).await
    }

    fn held_by_another(&self) -> Option<Attempt> {
        let Observed { spec, since } = self.observed.as_ref()?;
        let seconds = spec
            .lease_duration_seconds
            .min(LONGEST_LEASE_SECONDS.max(self.lease_seconds));
        let until = *since + Duration::from_secs(seconds.try_into().unwrap_or(0));
        let holder = spec.holder_identity.clone();
        let is_held = !holder.is_empty() && holder != self.identity && Instant::now() < until;
        is_held.then_some(Attempt::HeldBy { holder, until })
    }

    /// The metadata keeps its `resourceVersion`, so the write fails if anyone wrote in between.
    fn claimed(&self, mut metadata: ObjectMeta, old: LeaseSpec) -> Lease {
        let annotations = metadata.annotations.get_or_insert_default();
        let probed = self.prober.targets();
        if probed.is_empty() {
            annotations.remove(probe::TARGETS_KEY);
        } else {
            annotations.insert(
                probe::TARGETS_KEY.into(),
                serde_json::json!(probed).to_string(),
            );
        }
        annotations.extend([
            (published::KEY.into(), self.published.clone()),
            (report::KEY.into(), HEALTH.report(&self.identity)),
        ]);
        let now = Some(format!("{:.6}", Timestamp::now()));
        let is_renewal = old.holder_identity == self.identity;
        let spec = LeaseSpec {
            holder_identity: self.identity.clone(),
            lease_duration_seconds: self.lease_seconds,
            acquire_time: if is_renewal {
                old.acquire_time
            } else {
                now.clone()
            },
            renew_time: now,
            lease_transitions: Some(match old.lease_transitions {
                None => 0,
                Some(count) if is_renewal => count,
                Some(count) => count.saturating_add(1),
            }),
            other: old.other,
        };
        Lease { metadata, spec }
    }
}
