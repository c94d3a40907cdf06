//! The leader's settings, left in the cluster for the commands that run elsewhere.
//!
//! They go on the election's Lease, which is written all the time anyway. With no election they go
//! in the ledger.

use kube::{Api, Client};

use super::lease::Lease;
use crate::{
    clients::kubernetes::explain,
    config::{
        Settings,
        export::{self, Exported},
    },
    model::ledger,
};

pub const KEY: &str = "hccmd/settings";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", explain(.0))]
    ReadLease(#[from] kube::Error),

    #[error("the annotation {KEY} is damaged: {0}")]
    Decode(#[from] serde_json::Error),
}

pub fn encode(settings: &Settings) -> String {
    serde_json::json!(export::shared(settings)).to_string()
}

/// `None` if no copy has published any.
pub async fn read(client: Client, own: &Settings) -> Result<Option<Exported>, Error> {
    let api = Api::<Lease>::namespaced(client, &own.lease_namespace.0);
    let election = api.get_opt(&own.lease_name.0).await?;
    let ledger = api.get_opt(ledger::NAME).await?;
    let has_leader = election
        .as_ref()
        .is_some_and(|lease| !lease.spec.holder_identity.is_empty());
    let places = if has_leader {
        [election, ledger]
    } else {
        [ledger, election]
    };
    let Some(json) = places
        .into_iter()
        .flatten()
        .find_map(|lease| lease.metadata.annotations?.remove(KEY))
    else {
        return Ok(None);
    };
    Ok(Some(serde_json::from_str(&json)?))
}
