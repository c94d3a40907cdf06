//! Hetzner's and Kubernetes's values, and the ledger. Nothing here knows a client.

pub mod hetzner;
pub mod kubernetes;
pub mod ledger;
mod provider_id;
mod reason;
pub mod report;

pub use self::{
    provider_id::ProviderId,
    reason::{Reason, Severity},
};
