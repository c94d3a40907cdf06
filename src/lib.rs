//! A Kubernetes cloud controller manager for Hetzner. This library is internal to the `hccmd` binary.

mod app;
pub mod cli;
pub mod cluster;
pub mod config;
pub mod engine;
mod fence;
pub mod hetzner;
pub mod inspect;
pub mod install;
pub mod load_balancer;
pub mod node;
pub mod plan;
mod readiness;
mod routes;
mod runtime;
mod shared;
mod telemetry;

use shared::Shared;

pub type Labels = std::collections::BTreeMap<String, String>;

const USER_AGENT: &str = concat!("hccmd/", env!("CARGO_PKG_VERSION"));

/// FNV-1a, for names that must come out the same in every release. The standard hasher may change.
fn stable_hash(parts: &[&str]) -> u64 {
    let bytes = parts.iter().flat_map(|part| part.bytes().chain([0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}
