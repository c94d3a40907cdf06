//! An uploaded or managed certificate.

use std::time::Duration;

use serde::Deserialize;

use super::{
    Cause, CertificateId, Description, Item, Listing, LoadBalancer, LoadBalancerId, or_default,
};
use crate::Labels;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Certificate {
    pub id: CertificateId,
    pub name: String,
    pub labels: Labels,
    #[serde(default, deserialize_with = "or_default")]
    pub domain_names: Vec<String>,
    pub not_valid_after: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub used_by: Vec<CertificateUser>,
    /// `None` for an uploaded certificate.
    pub status: Option<CertificateStatus>,
}

/// Only load balancers use certificates.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct CertificateUser {
    pub id: LoadBalancerId,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct CertificateStatus {
    #[serde(default, deserialize_with = "or_default")]
    pub issuance: Issuance,
    pub renewal: Option<String>,
    pub error: Option<Cause>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Issuance {
    Completed,
    Failed,
    #[default]
    #[serde(other)]
    Pending,
}

impl Certificate {
    /// A load balancer's own word is the fresher, where we have it.
    pub fn may_be_used(&self, balancers: &Listing<LoadBalancer>) -> bool {
        let mut users = self.used_by.iter();
        let has_unread_user =
            balancers.pages() > 1 && users.any(|one| balancers.is_unknown(one.id));
        let mut known = balancers.iter();
        has_unread_user || known.any(|balancer| balancer.unreadable || balancer.uses(self.id))
    }
}

impl Item for Certificate {
    type Id = CertificateId;
    const ABOUT: Description = Description {
        refresh_period: |_| Duration::from_secs(3600),
        ..Description::cloud("certificate", "certificate")
    };

    fn id(&self) -> CertificateId {
        self.id
    }

    fn is_worth_a_second_look(&self) -> bool {
        self.status.is_some()
    }
}
