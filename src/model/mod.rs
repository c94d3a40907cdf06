//! Hetzner's and Kubernetes's values, and the ledger. Nothing here knows a client.

mod family;
pub mod hetzner;
pub mod kubernetes;
pub mod ledger;
pub mod pkcs10;
pub mod probe;
mod provider_id;
mod reason;
pub mod report;

pub use self::{
    family::Family,
    provider_id::ProviderId,
    reason::{Reason, Severity},
};
