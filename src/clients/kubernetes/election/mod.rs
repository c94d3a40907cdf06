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
    clients::fence::Fence,
    config::Settings,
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
    /// The Lease as last read, and since when it has been so.
    observed: Option<(Lease, Instant)>,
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

pub fn new_identity() -> String {
    let host = nix::unistd::gethostname().unwrap_or_default();
    format!("{}_{:032x}", host.to_string_lossy(), fastrand::u128(..))
}

impl Elector {
    pub fn new(client: Client, settings: &Settings, identity: String, fence: Fence) -> Self {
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
            observed: None,
            may_write_until: Instant::now(),
        }
    }

    /// Returns once this copy leads.
    pub async fn acquire(&mut self) {
        self.report(false);
        let selection = watcher::Config::default().fields(&format!("metadata.name={}", self.name));
        let mut changes = pin!(watch::events(
            self.api.clone(),
            selection,
            self.retry_period
        ));
        let pulse = Pulse("election");
        loop {
            pulse.beat(self.renew_deadline + self.retry_period);
            let attempt = timeout(self.renew_deadline, self.attempt())
                .await
                .unwrap_or(Err("timed out".into()));
            let wait = attempt
                .as_ref()
                .err()
                .map(|cause| format!("waiting for the API server: {cause}"));
            HEALTH.set_wait(Dependency::ApiServer, wait);
            match attempt {
                Ok(Attempt::Won) => break,
                Ok(Attempt::Raced) => {}
                Ok(Attempt::HeldBy { holder, until }) => {
                    if HEALTH.set_role(format!("standing by; {holder} leads")) {
                        info!("standing by; {holder} holds the Lease");
                    }
                    let _ = timeout_at(
                        until.min(Instant::now() + self.retry_period),
                        changes.next(),
                    )
                    .await;
                }
                Err(_) => sleep(watch::RETRY).await,
            }
        }
        info!(identity = self.identity, "leading");
        self.report(true);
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
        self.report(false);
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
        if self.observed.is_some()
            && timeout(Duration::from_secs(2), give_up)
                .await
                .is_ok_and(|done| done.is_some())
        {
            info!("released the Lease");
        }
    }

    fn report(&self, leading: bool) {
        METRICS
            .leader
            .get_or_create(&[("name", self.name.clone())])
            .set(leading.into());
        HEALTH.set_role(if leading { "leading" } else { "standing by" }.into());
    }

    async fn attempt(&mut self) -> Result<Attempt, String> {
        let started = Instant::now();
        let current = self
            .api
            .get_opt(&self.name)
            .await
            .map_err(|error| explain(&error))?;
        if let Some(lease) = &current {
            // A restore of etcd can bring back our name while the present holder still writes.
            let went_back = |(seen, _): &(Lease, Instant)| {
                lease.spec.lease_transitions < seen.spec.lease_transitions
            };
            if self.observed.as_ref().is_some_and(went_back)
                && let Some(held) = self.held_by_another()
            {
                return Ok(held);
            }
            let unchanged = self
                .observed
                .take()
                .filter(|(seen, _)| seen.spec == lease.spec);
            self.observed = Some((
                lease.clone(),
                unchanged.map_or_else(Instant::now, |(_, since)| since),
            ));
        }
        // A Lease deleted under its holder still runs out first.
        if let Some(held) = self.held_by_another() {
            return Ok(held);
        }
        let params = PostParams::default();
        let written = match current {
            Some(lease) => {
                self.api
                    .replace(&self.name, &params, &self.claimed(lease))
                    .await
            }
            None => {
                let metadata = ObjectMeta {
                    name: Some(self.name.clone()),
                    ..ObjectMeta::default()
                };
                self.api
                    .create(
                        &params,
                        &self.claimed(Lease {
                            metadata,
                            spec: LeaseSpec::default(),
                        }),
                    )
                    .await
            }
        };
        match written {
            Ok(lease) => {
                self.observed = Some((lease, Instant::now()));
                self.may_write_until = started + self.renew_deadline;
                self.fence.open_until(self.may_write_until.into_std());
                Ok(Attempt::Won)
            }
            Err(error) if status_code(&error) == Some(409) => Ok(Attempt::Raced),
            Err(error) => Err(explain(&error)),
        }
    }

    fn held_by_another(&self) -> Option<Attempt> {
        let (Lease { spec, .. }, since) = self.observed.as_ref()?;
        let seconds = spec
            .lease_duration_seconds
            .min(LONGEST_LEASE_SECONDS.max(self.lease_seconds));
        let until = *since + Duration::from_secs(seconds.try_into().unwrap_or(0));
        let holder = spec.holder_identity.clone();
        let is_held = !holder.is_empty() && holder != self.identity && Instant::now() < until;
        is_held.then_some(Attempt::HeldBy { holder, until })
    }

    /// The metadata keeps its `resourceVersion`, so the write fails if anyone wrote in between.
    fn claimed(
        &self,
        Lease {
            mut metadata,
            spec: old,
        }: Lease,
    ) -> Lease {
        metadata
            .annotations
            .get_or_insert_default()
            .insert(published::KEY.into(), self.published.clone());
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
            lease_transitions: Some(
                old.lease_transitions
                    .map_or(0, |count| count.saturating_add((!is_renewal).into())),
            ),
            other: old.other,
        };
        Lease { metadata, spec }
    }
}
