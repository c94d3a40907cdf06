//! What a driver provides: a cluster, a project, and an hccmd that runs between them.

use std::{collections::BTreeSet, time::Duration};

use hetzner_simulator::Simulator;
use serde_json::Value;

use crate::{Fault, Violation};

/// The most that Kubernetes allows in one object's annotations, counting keys and values.
pub const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Node,
    Service,
    Pod,
    Slice,
    SigningRequest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Project {
    Ours,
    /// The simulator's other project.
    Twin,
}

/// A part of the shipped RBAC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Right {
    /// To list and watch. Losing it also ends the watches that are open.
    Watch(Kind),
    /// To change or delete an object, or its status.
    Write(Kind),
    WriteLedger,
}

/// What an operator who looks can learn.
#[derive(Debug, Default)]
pub struct Complaints {
    /// The UIDs of the objects that have a warning Event.
    pub warned: BTreeSet<String>,
    /// `/readyz` fails.
    pub is_unready: bool,
}

/// What hccmd has sent.
#[derive(Debug, Default)]
pub struct Writes {
    pub hetzner: Vec<HetznerWrite>,
    pub kubernetes: Vec<String>,
}

impl Writes {
    pub(crate) fn check_silence(&self) -> Result<(), Violation> {
        if self.hetzner.is_empty() && self.kubernetes.is_empty() {
            return Ok(());
        }
        Err(Violation::new("not silent", format!("{self:?}")))
    }
}

#[derive(Debug)]
pub struct HetznerWrite {
    pub project: Project,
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
    /// With its status.
    async fn create(&mut self, kind: Kind, object: Value) -> Value;
    /// A merge patch. A NodePort of 0 is allocated.
    async fn patch(&mut self, kind: Kind, key: &str, patch: Value);
    /// A pod is left terminating.
    async fn delete(&mut self, kind: Kind, key: &str);
    async fn remove_pod(&mut self, key: &str);
    async fn set_ready(&mut self, node: &str, ready: bool);
    /// The kubelet of `asker` makes the request `name` for a serving certificate, in the name of
    /// `node`.
    async fn ask(&mut self, name: &str, asker: &str, node: &str, names: &[String]);
    /// Its annotations, or null if there is none.
    async fn ledger(&mut self) -> Value;
    /// Returns whether the API server took it.
    async fn annotate_ledger(&mut self, key: &str, value: Option<&str>) -> bool;
    async fn delete_ledger(&mut self);
    async fn back_up_etcd(&mut self);
    /// Goes back to the latest backup.
    async fn restore_etcd(&mut self);
    async fn set_right(&mut self, right: Right, is_granted: bool);
    /// Writes the token file, which a running process notices and a new one starts with.
    async fn offer_token(&mut self, project: Project);

    /// Starts hccmd, in place of any that runs.
    async fn start(&mut self);
    async fn inject(&mut self, fault: Fault);
    async fn clear_faults(&mut self);
    /// Lets hccmd run for a time, given in the history's own clock.
    async fn pass(&mut self, time: Duration);
    /// Has hccmd read what it reads only once an hour.
    async fn skip_to_hourly_reads(&mut self);
    /// Returns once a process leads, and so has read the ledger.
    async fn await_leader(&mut self);
    /// Lets the leader read the ledger again.
    async fn outlast_ledger_poll(&mut self);
    async fn outlast_move_grace(&mut self);
    /// A fault of a helper is reported only once it has lasted a while.
    async fn outlast_patience_with_helpers(&mut self);
    async fn complaints(&mut self) -> Complaints;
    fn take_writes(&mut self) -> Writes;
}
