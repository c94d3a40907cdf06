//! Keeps the ledger in the annotations of a Lease: the one kind of object that HCCM's RBAC, under
//! which our image may run, lets us write.

use std::sync::Arc;

use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use kube::{Api, Client, ResourceExt, api::PostParams};
use tokio::sync::Mutex;

use super::{Ledger, Mark};
use crate::{
    Shared,
    cluster::{explain, status_code},
};

const NAME: &str = "hccmd-ledger";

pub struct LedgerStore {
    api: Api<Lease>,
    /// Held across each write, so that writes queue instead of conflicting.
    stored: Mutex<Lease>,
    parsed: Shared<Arc<Ledger>>,
}

impl LedgerStore {
    pub async fn open(client: Client, namespace: &str) -> Result<Self, String> {
        let store = Self {
            api: Api::namespaced(client, namespace),
            stored: Mutex::default(),
            parsed: Shared::default(),
        };
        *store.stored.lock().await = store.read().await?;
        Ok(store)
    }

    pub fn current(&self) -> Arc<Ledger> {
        self.parsed.lock().clone()
    }

    pub async fn write(&self, mark: &Mark) -> Result<(), String> {
        let mut stored = self.stored.lock().await;
        let mut lease = stored.clone();
        mark.apply(lease.annotations_mut());
        let params = PostParams::default();
        let written = match lease.resource_version() {
            Some(_) => self.api.replace(NAME, &params, &lease).await,
            None => self.api.create(&params, &lease).await,
        };
        match written {
            Ok(lease) => *stored = self.accept(lease)?,
            Err(error) => {
                // The plan came from an outdated ledger, so the caller must plan again.
                if matches!(status_code(&error), Some(404 | 409)) {
                    *stored = self.read().await?;
                }
                return Err(explain(&error));
            }
        }
        Ok(())
    }

    async fn read(&self) -> Result<Lease, String> {
        let lease = self.api.get_opt(NAME).await.map_err(|error| explain(&error))?;
        let metadata = ObjectMeta { name: Some(NAME.into()), ..ObjectMeta::default() };
        self.accept(lease.unwrap_or(Lease { metadata, spec: None }))
    }

    fn accept(&self, mut lease: Lease) -> Result<Lease, String> {
        *self.parsed.lock() = Arc::new(Ledger::parse(lease.annotations())?);
        lease.metadata.managed_fields = None;
        Ok(lease)
    }
}
