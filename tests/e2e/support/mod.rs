//! What every end-to-end test starts from.

mod cluster;
mod fields;
mod firewall;
mod floating;
mod requests;
mod signing;
mod waiting;

pub use hetzner_simulator::{Api, Effect, Fault, RobotSpec, ServerSpec};
pub use rig::{CLOUD_TAINT, Daemon, Launch, NodeSpec, ServiceSpec, Signal, World, eventually};
pub use serde_json::{Value, json};

pub use self::cluster::Cluster;
pub use self::fields::*;
pub use self::firewall::*;
pub use self::floating::*;
pub use self::signing::*;

pub const HCCMD: &str = env!("CARGO_BIN_EXE_hccmd");
pub const UID_LABEL: &str = "hcloud-ccm/service-uid";
pub const LEASE: &str =
    "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cloud-controller-manager";
pub const LEDGER: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/hccmd-ledger";

pub trait Hurry {
    /// Looks at Hetzner every second, for tests that change it behind hccmd's back.
    fn hurried(self) -> Self;
}

impl Hurry for Launch {
    fn hurried(self) -> Self {
        self.env("HCCMD_NODES_REFRESH_PERIOD", "1")
            .env("HCCMD_LOAD_BALANCERS_DRIFT_PERIOD", "1")
    }
}

pub fn web() -> ServiceSpec {
    ServiceSpec::new("web")
}

/// A Service with one port, on the load balancer called `edge`.
pub fn edge(name: &str, port: u16) -> ServiceSpec {
    ServiceSpec::new(name).port(port).annotation("name", "edge")
}
