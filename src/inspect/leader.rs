//! Who holds a Lease, and what an hccmd there reports.

use jiff::Timestamp;
use kube::{Api, Client};

use super::Error;
use crate::{
    clients::kubernetes::election::lease::Lease,
    config::Settings,
    model::report::{self, Report},
};

/// For clocks that differ.
const ALLOWANCE_SECONDS: i64 = 60;

pub struct Leader {
    pub identity: String,
    /// By its own clock, like the times in its report.
    pub renewed: Timestamp,
    /// `None` from HCCM, or an earlier release.
    pub report: Option<Report>,
}

impl Leader {
    pub async fn of_hccmd(client: Client, settings: &Settings) -> Result<Option<Self>, Error> {
        Self::of(client, &settings.lease_namespace.0, &settings.lease_name.0).await
    }

    /// `None` if the Lease has run out by this machine's clock.
    pub async fn of(client: Client, namespace: &str, name: &str) -> Result<Option<Self>, Error> {
        let lease = Api::<Lease>::namespaced(client, namespace)
            .get_opt(name)
            .await
            .map_err(|error| Error::ReadLease(error.into()))?;
        Ok(lease.and_then(Self::holding))
    }

    fn holding(Lease { metadata, spec }: Lease) -> Option<Self> {
        let renewed: Timestamp = spec.renew_time?.parse().ok()?;
        let life = i64::from(spec.lease_duration_seconds) + ALLOWANCE_SECONDS;
        let is_current = Timestamp::now().duration_since(renewed).as_secs() < life;
        if !is_current || spec.holder_identity.is_empty() {
            return None;
        }
        let json = metadata.annotations.unwrap_or_default().remove(report::KEY);
        let report = json.and_then(|json| serde_json::from_str::<Report>(&json).ok());
        Some(Self {
            report: report.filter(|report| report.leader == spec.holder_identity),
            identity: spec.holder_identity,
            renewed,
        })
    }
}
