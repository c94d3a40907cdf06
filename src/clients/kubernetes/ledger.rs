//! Keeps the ledger in the annotations of a Lease: the one kind of object that HCCM's RBAC, under
//! which our image may run, lets us write.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::coordination::v1::Lease;
use kube::core::Request;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::{
    sync::{Mutex, Notify, oneshot},
    time::{Instant, sleep},
};
use tracing::warn;

use super::{
    ApiServer,
    api::{Built, collection},
    election::published,
    explain, status_code,
    watch::RETRY,
};
use crate::{
    Labels, Shared,
    config::Settings,
    model::ledger::{LaterFormat, Ledger, Mark, NAME, mend},
};

/// How often the leader looks whether the Lease is still as it left it.
const LOOK_PERIOD: Duration = Duration::from_secs(5);
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, thiserror::Error)]
pub enum LedgerError {
    #[error("{}", explain(.0))]
    Request(Arc<kube::Error>),
    #[error(transparent)]
    Format(#[from] LaterFormat),
    #[error("the write was given up")]
    GivenUp,
}

type Verdict = oneshot::Sender<Result<(), LedgerError>>;

pub struct LedgerStore<K> {
    server: K,
    leases: Request,
    /// Held across each write, so that writes queue instead of conflicting.
    stored: Mutex<Stored>,
    waiting: Shared<Vec<(Mark, Verdict)>>,
    parsed: Shared<Arc<Ledger>>,
    news: Notify,
    /// Our settings, where there is no election to publish them.
    published: Option<String>,
}

#[derive(Default)]
struct Stored {
    /// As the API server last gave it, or null. Left as JSON, since any of its times may be out of
    /// range.
    lease: Json,
    /// Its annotations, with whatever it has lost put back.
    entries: Labels,
    failures_in_a_row: u32,
}

fn annotations(lease: &Json) -> Labels {
    Labels::deserialize(&lease["metadata"]["annotations"]).unwrap_or_default()
}

fn version(lease: &Json) -> Option<u128> {
    lease["metadata"]["resourceVersion"].as_str()?.parse().ok()
}

impl<K: ApiServer> LedgerStore<K> {
    pub async fn open(server: K, settings: &Settings) -> Result<Self, LedgerError> {
        let store = Self {
            server,
            leases: collection::<Lease>(Some(&settings.lease_namespace.0)),
            stored: Mutex::default(),
            waiting: Shared::default(),
            parsed: Shared::default(),
            news: Notify::new(),
            published: (!settings.leader_elect).then(|| published::encode(settings)),
        };
        let lease = store
            .fetch()
            .await
            .map_err(|error| LedgerError::Request(error.into()))?;
        store.take_in(&mut *store.stored.lock().await, lease)?;
        Ok(store)
    }

    pub fn current(&self) -> Arc<Ledger> {
        self.parsed.lock().clone()
    }

    /// Returns once `current` has changed for another reason than a write of ours.
    pub async fn changed(&self) {
        self.news.notified().await;
    }

    /// Takes in edits, and puts back what is lost. Returns only if the ledger can no longer be
    /// read.
    pub async fn guard(&self) {
        loop {
            sleep(LOOK_PERIOD).await;
            let mut stored = self.stored.lock().await;
            let Ok(lease) = self.fetch().await else {
                continue;
            };
            if self.take_in(&mut stored, lease).is_err() {
                return;
            }
            if stored.entries != annotations(&stored.lease) {
                match self.store(&mut stored, &[]).await {
                    Ok(()) => warn!(
                        "the ledger was deleted, damaged or set back; its entries are put back"
                    ),
                    Err(cause) => warn!("cannot put back the ledger's lost entries: {cause}"),
                }
            } else if self.has_outdated_settings(&stored) {
                // A failure is tried again at the next look.
                let _ = self.store(&mut stored, &[]).await;
            }
        }
    }

    /// Settings that are absent wait for a write that is due anyway, so that an upgrade makes none.
    fn has_outdated_settings(&self, stored: &Stored) -> bool {
        let both = stored
            .entries
            .get(published::KEY)
            .zip(self.published.as_ref());
        both.is_some_and(|(found, own)| found != own)
    }

    /// Marks that arrive during a write share the next one.
    pub async fn write(&self, mark: &Mark) -> Result<(), LedgerError> {
        let (sender, verdict) = oneshot::channel();
        self.waiting.lock().push((mark.clone(), sender));
        let mut stored = self.stored.lock().await;
        let mut batch = std::mem::take(&mut *self.waiting.lock());
        if !batch.is_empty() {
            let marks: Vec<&Mark> = batch.iter().map(|(mark, _)| mark).collect();
            let result = self.store(&mut stored, &marks).await;
            if result.is_err() {
                // These too may have been planned from an outdated ledger.
                batch.append(&mut self.waiting.lock());
            }
            batch
                .into_iter()
                .for_each(|(_, sender)| drop(sender.send(result.clone())));
        }
        drop(stored);
        verdict.await.unwrap_or(Err(LedgerError::GivenUp))
    }

    async fn store(&self, stored: &mut Stored, marks: &[&Mark]) -> Result<(), LedgerError> {
        let mut entries = stored.entries.clone();
        marks.iter().for_each(|mark| mark.apply(&mut entries));
        match &self.published {
            Some(settings) => entries.insert(published::KEY.into(), settings.clone()),
            None => entries.remove(published::KEY),
        };
        let cause = match self.put(&stored.lease, &entries).await {
            Ok(lease) => {
                *self.parsed.lock() = Arc::new(Ledger::parse(&entries)?);
                *stored = Stored {
                    lease,
                    entries,
                    failures_in_a_row: 0,
                };
                return Ok(());
            }
            Err(error) => LedgerError::Request(error.into()),
        };
        // Someone else wrote first, or ours landed unanswered. The next plan must know which.
        let lease = self.fetch_patiently().await;
        stored.failures_in_a_row += 1;
        if stored.failures_in_a_row > 1 {
            self.note_refusal(cause.to_string());
        }
        self.take_in(stored, lease)?;
        Err(cause)
    }

    async fn put(&self, known: &Json, entries: &Labels) -> kube::Result<Json> {
        let mut lease = known.clone();
        lease["metadata"]["name"] = json!(NAME);
        lease["metadata"]["annotations"] = json!(entries);
        lease["metadata"]["managedFields"] = Json::Null;
        let body = lease.to_string().into_bytes();
        let request = match known {
            Json::Null => self.leases.create(&Default::default(), body),
            _ => self.leases.replace(NAME, &Default::default(), body),
        };
        self.send(request).await
    }

    async fn fetch_patiently(&self) -> Json {
        loop {
            match self.fetch().await {
                Ok(lease) => return lease,
                Err(error) => self.note_refusal(explain(&error)),
            }
            sleep(RETRY).await;
        }
    }

    /// Null if there is none.
    async fn fetch(&self) -> kube::Result<Json> {
        let request = self.leases.get(NAME, &Default::default());
        match self.send(request).await {
            Err(error) if status_code(&error) == Some(404) => Ok(Json::Null),
            reply => reply,
        }
    }

    async fn send(&self, request: Built) -> kube::Result<Json> {
        #[derive(Deserialize)]
        struct Reply {
            metadata: serde_json::Map<String, Json>,
        }
        let reply: Reply = self.server.send(request).await?;
        Ok(json!({"metadata": reply.metadata}))
    }

    fn take_in(&self, stored: &mut Stored, lease: Json) -> Result<(), LedgerError> {
        if lease == stored.lease {
            return Ok(());
        }
        let is_another = lease["metadata"]["uid"] != stored.lease["metadata"]["uid"];
        let was_lost = is_another || version(&lease) < version(&stored.lease);
        let entries = mend(&stored.entries, &annotations(&lease), was_lost);
        let refusal = self.current().refusal.clone();
        *self.parsed.lock() = Arc::new(Ledger {
            refusal,
            ..Ledger::parse(&entries)?
        });
        stored.lease = lease;
        stored.entries = entries;
        self.news.notify_one();
        Ok(())
    }

    fn note_refusal(&self, cause: String) {
        Arc::make_mut(&mut self.parsed.lock()).refusal =
            Some((cause, (Instant::now() + PAUSE_AFTER_REFUSAL).into_std()));
        self.news.notify_one();
    }
}
