//! Keeps the ledger in the annotations of a Lease: the one kind of object that HCCM's RBAC, under
//! which our image may run, lets us write.

use std::sync::Arc;

use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use kube::{Api, Client, ResourceExt, api::PostParams};
use tokio::{
    sync::{Mutex, oneshot},
    time::sleep,
};

use super::{Ledger, Mark};
use crate::{
    Shared,
    cluster::{explain, watch::RETRY},
    telemetry::health::{Dependency, HEALTH},
};

const NAME: &str = "hccmd-ledger";

type Verdict = oneshot::Sender<Result<(), String>>;

pub struct LedgerStore {
    api: Api<Lease>,
    /// Held across each write, so that writes queue instead of conflicting.
    stored: Mutex<Lease>,
    waiting: Shared<Vec<(Mark, Verdict)>>,
    parsed: Shared<Arc<Ledger>>,
}

impl LedgerStore {
    pub async fn open(client: Client, namespace: &str) -> Result<Self, String> {
        let store = Self {
            api: Api::namespaced(client, namespace),
            stored: Mutex::default(),
            waiting: Shared::default(),
            parsed: Shared::default(),
        };
        *store.stored.lock().await = store.accept(store.fetch().await?)?;
        Ok(store)
    }

    pub fn current(&self) -> Arc<Ledger> {
        self.parsed.lock().clone()
    }

    /// Marks that arrive during a write share the next one.
    pub async fn write(&self, mark: &Mark) -> Result<(), String> {
        let (sender, verdict) = oneshot::channel();
        self.waiting.lock().push((mark.clone(), sender));
        let mut stored = self.stored.lock().await;
        let mut batch = std::mem::take(&mut *self.waiting.lock());
        if !batch.is_empty() {
            let result = self.store(&mut stored, batch.iter().map(|(mark, _)| mark)).await;
            if result.is_err() {
                // These too may have been planned from an outdated ledger.
                batch.append(&mut self.waiting.lock());
            }
            batch.into_iter().for_each(|(_, sender)| drop(sender.send(result.clone())));
        }
        drop(stored);
        verdict.await.unwrap_or_else(|_| Err("the write was given up".into()))
    }

    async fn store(&self, stored: &mut Lease, marks: impl Iterator<Item = &Mark>) -> Result<(), String> {
        let mut lease = stored.clone();
        marks.for_each(|mark| mark.apply(lease.annotations_mut()));
        let params = PostParams::default();
        let written = match lease.resource_version() {
            Some(_) => self.api.replace(NAME, &params, &lease).await,
            None => self.api.create(&params, &lease).await,
        };
        let (current, result) = match written {
            Ok(lease) => (lease, Ok(())),
            // Someone else wrote first, or ours landed unanswered. The next plan must know which.
            Err(error) => (self.fetch_patiently().await, Err(explain(&error))),
        };
        *stored = self.accept(current)?;
        result
    }

    async fn fetch_patiently(&self) -> Lease {
        loop {
            let fetched = self.fetch().await;
            let wait = fetched.as_ref().err().map(|cause| format!("waiting for the ledger: {cause}"));
            HEALTH.set_wait(Dependency::Ledger, wait);
            match fetched {
                Ok(lease) => return lease,
                Err(_) => sleep(RETRY).await,
            }
        }
    }

    async fn fetch(&self) -> Result<Lease, String> {
        let lease = self.api.get_opt(NAME).await.map_err(|error| explain(&error))?;
        let metadata = ObjectMeta { name: Some(NAME.into()), ..ObjectMeta::default() };
        Ok(lease.unwrap_or(Lease { metadata, spec: None }))
    }

    fn accept(&self, mut lease: Lease) -> Result<Lease, String> {
        *self.parsed.lock() = Arc::new(Ledger::parse(lease.annotations())?);
        lease.metadata.managed_fields = None;
        Ok(lease)
    }
}
