//! Kubernetes: credentials, watches, the Lease, Events and the ledger.

pub mod api;
pub mod connection;
pub mod credentials;
pub mod election;
pub mod endpoints;
mod error;
pub mod events;
pub mod hccm;
pub mod ledger;
pub mod secret;
pub mod watch;

pub use self::{
    api::ApiServer,
    error::{explain, status_code},
};
