//! What a driver provides: a cluster, a project, and an hccmd that runs between them.

use std::time::Duration;

use hetzner_simulator::Simulator;
use serde_json::Value;

use crate::Fault;

/// What hccmd must run with, by key. The timings are the driver's choice.
pub const SETTINGS: [(&str, &str); 2] =
    [("hetzner.network", "cluster"), ("routes.cluster_cidr", "10.244.0.0/16")];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Node,
    Service,
}

/// What hccmd has sent.
#[derive(Debug, Default)]
pub struct Writes {
    pub hetzner: Vec<HetznerWrite>,
    pub kubernetes: Vec<String>,
}

#[derive(Debug)]
pub struct HetznerWrite {
    pub method: String,
    pub path: String,
    pub body: Value,
}

/// Objects go by `name` or `namespace/name`. Changing one that is gone does nothing.
#[expect(async_fn_in_trait, reason = "a history runs on one thread")]
pub trait Stage {
    /// Long enough for hccmd to read everything again.
    const ROUND: Duration;
    /// How many rounds it may take to converge once the faults are over.
    const PATIENCE: usize;

    fn hetzner(&self) -> &Simulator;
    async fn list(&mut self, kind: Kind) -> Vec<Value>;
    async fn create(&mut self, kind: Kind, object: Value) -> Value;
    /// A merge patch. A NodePort of 0 is allocated.
    async fn patch(&mut self, kind: Kind, key: &str, patch: Value);
    async fn delete(&mut self, kind: Kind, key: &str);
    async fn set_ready(&mut self, node: &str, ready: bool);

    /// Starts hccmd, in place of any that runs.
    async fn start(&mut self);
    async fn inject(&mut self, fault: Fault);
    async fn clear_faults(&mut self);
    /// Lets hccmd run for a time, given in the history's own clock.
    async fn pass(&mut self, time: Duration);
    /// Has hccmd read what it reads only once an hour.
    async fn skip_to_hourly_reads(&mut self);
    fn take_writes(&mut self) -> Writes;
}
