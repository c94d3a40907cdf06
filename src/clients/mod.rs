//! All I/O with Hetzner and Kubernetes.

pub mod fence;
pub mod hetzner;
pub mod kubernetes;

const USER_AGENT: &str = concat!("hccmd/", env!("CARGO_PKG_VERSION"));
