//! The plan, and the few ways in which controllers add to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::{
    Job, Outcome, Snapshot, Source,
    ledger_room::{self, Room},
};
use crate::model::{
    Reason,
    hetzner::write::Write,
    kubernetes::{Notice, ObjectRef, Uid, pod::Selection, service::API_SERVICE},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Something waits on it.
    Needed,
    /// A periodic check. It leaves the reserve to others.
    Routine,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub jobs: Vec<Job>,
    /// Why things wait or are refused, on the objects concerned.
    pub warnings: Vec<Notice>,
    /// When each source should next be read.
    pub reads: BTreeMap<(Source, Priority), Instant>,
    /// When time alone will change the plan.
    pub revisit_at: Option<Instant>,
    /// The pods to watch, beside those behind a shut gate. `None` for no pods at all.
    pub pod_scope: Option<BTreeSet<Selection>>,
    /// Why nothing at Hetzner may be relied on.
    pub halted: Option<String>,
    /// Whether the token has been judged, and may be used.
    pub trusts_token: bool,
    /// Why work waits for the ledger.
    pub ledger_trouble: Option<String>,
}

pub struct Planner<'a> {
    pub snapshot: &'a Snapshot,
    /// The name that marks what is ours.
    pub cluster: String,
    plan: Plan,
    room: Room,
    /// The objects whose warning condition is not to be rewritten yet.
    pub kept_conditions: BTreeSet<Uid>,
}

const DERIVED_NAME_PREFIX: &str = "uid-";
/// After this many passing failures in a row, a write stops holding up the ones behind it.
const PATIENCE: u32 = 3;

impl<'a> Planner<'a> {
    /// `None` until the cluster's state and name are known.
    pub fn new(snapshot: &'a Snapshot) -> Option<Self> {
        let configured = snapshot
            .settings
            .cluster_name
            .as_ref()
            .map(|name| name.0.clone());
        // The ledger comes first, because the API's Service gets a new UID if anyone deletes it.
        let recorded = || {
            snapshot
                .ledger
                .clusters()
                .find(|name| name.starts_with(DERIVED_NAME_PREFIX))
                .cloned()
        };
        let derived = || {
            Some(format!(
                "{DERIVED_NAME_PREFIX}{}",
                snapshot.services.get(API_SERVICE)?.uid().0
            ))
        };
        let cluster = configured.or_else(recorded).or_else(derived)?;
        (snapshot.nodes.synced && snapshot.services.synced).then(|| Self {
            snapshot,
            cluster,
            plan: Plan::default(),
            room: Room::new(snapshot),
            kept_conditions: BTreeSet::new(),
        })
    }

    pub fn finish(mut self) -> Plan {
        self.plan.warnings.sort();
        self.plan.warnings.dedup();
        self.plan
    }

    pub fn submit(&mut self, job: Job) {
        if job.steps.is_empty() {
            return;
        }
        let snapshot = self.snapshot;
        if let Err(hindrance) = self.room.reserve(snapshot, &job) {
            for object in ledger_room::waiting_for(snapshot, &job) {
                self.warn(object, Reason::LedgerNotWritable, &hindrance.message);
            }
            self.plan.ledger_trouble = Some(hindrance.message);
            if !hindrance.is_retry_due {
                if let Some((_, retry_at)) = snapshot.ledger.refusal {
                    self.has_passed(retry_at);
                }
                return;
            }
        }
        self.plan.jobs.push(job);
    }

    pub fn has_jobs(&self) -> bool {
        !self.plan.jobs.is_empty()
    }

    pub fn warn(&mut self, object: &ObjectRef, reason: Reason, message: impl Into<String>) {
        self.plan
            .warnings
            .push(Notice::new(object, reason, message));
    }

    pub fn warnings(&self) -> &[Notice] {
        &self.plan.warnings
    }

    /// Whether nothing is about to be changed at Hetzner, or waits to be read from it.
    pub fn is_settled(&self) -> bool {
        let snapshot = self.snapshot;
        let is_awaited = |((source, priority), at): (&(Source, Priority), &Instant)| {
            *priority == Priority::Needed
                && *at <= snapshot.now
                && !snapshot.read_errors.contains_key(source)
        };
        !self.plan.reads.iter().any(is_awaited)
            && self.plan.jobs.iter().all(|job| job.outdates().is_none())
    }

    pub fn halt(&mut self, reason: String) {
        self.plan.halted = Some(reason);
    }

    pub fn trust_token(&mut self) {
        self.plan.trusts_token = true;
    }

    pub fn revisit_at(&mut self, time: Instant) {
        self.plan.revisit_at = Some(self.plan.revisit_at.map_or(time, |other| other.min(time)));
    }

    /// If not, the plan is made again when it has.
    pub fn has_passed(&mut self, time: Instant) -> bool {
        let has_passed = time <= self.snapshot.now;
        if !has_passed {
            self.revisit_at(time);
        }
        has_passed
    }

    pub fn watch_pods(&mut self, scope: BTreeSet<Selection>) {
        self.plan.pod_scope = Some(scope);
    }

    /// Why a write should not be tried now, if its recent attempts say so.
    pub fn obstacle(&mut self, write: &Write) -> Option<String> {
        let history = self
            .snapshot
            .writes
            .last(write)
            .filter(|last| self.snapshot.now < last.retry_at())?;
        let cause = match &history.outcome {
            Outcome::Failed(_) if history.count < PATIENCE => return None,
            Outcome::Failed(cause) | Outcome::Refused { cause, .. } => cause,
            Outcome::Done => {
                "it was done several times and does not last; does something else manage this?"
            }
        };
        self.revisit_at(history.retry_at());
        Some(format!("Cannot {write}: {cause}"))
    }

    /// Keeps a source no older than `period`. Returns whether it has been read at all.
    pub fn keep_fresh(&mut self, source: Source, period: Duration) -> bool {
        let last = self.snapshot.read_at.get(&source);
        match last {
            Some(&last) => self.read_at(source, Priority::Routine, last + period),
            None => self.read_now(source),
        }
        last.is_some()
    }

    /// Returns whether a source shows everything up to `since`, and has it read if not.
    pub fn read_since(&mut self, source: Source, since: Instant) -> bool {
        let last = self.snapshot.read_at.get(&source).copied();
        let fresh = last.is_some_and(|last| last >= since);
        if !fresh {
            // A stream of new objects shares a few reads.
            let gap = match source {
                Source::Servers => {
                    Duration::from_millis(100)
                        * self.snapshot.inventory.servers.pages().pow(2).min(50)
                }
                Source::RobotServers => Duration::from_secs(5),
                _ => Duration::ZERO,
            };
            self.read_at(
                source,
                Priority::Needed,
                last.map_or(self.snapshot.now, |last| last + gap),
            );
        }
        fresh
    }

    /// For something awaited since `since`: reads at once, then ever less often.
    pub fn poll(&mut self, source: Source, since: Instant, longest: Duration) -> bool {
        let fresh = self.read_since(source.clone(), since);
        if let Some(&last) = self.snapshot.read_at.get(&source).filter(|_| fresh) {
            let shortest = Duration::from_secs(if source.is_cloud() { 2 } else { 30 });
            self.read_at(
                source,
                Priority::Needed,
                last + ((last - since) / 2).max(shortest).min(longest),
            );
        }
        fresh
    }

    pub fn read_now(&mut self, source: Source) {
        self.read_by(source, self.snapshot.now);
    }

    pub fn read_by(&mut self, source: Source, time: Instant) {
        self.read_at(source, Priority::Needed, time);
    }

    fn read_at(&mut self, source: Source, priority: Priority, time: Instant) {
        self.plan
            .reads
            .entry((source, priority))
            .and_modify(|other| *other = time.min(*other))
            .or_insert(time);
    }
}
