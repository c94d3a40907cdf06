//! The plan, and the few ways in which controllers add to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::{
    Job, Outlook, Part, Priority, Remarks, Snapshot, Source, Wait,
    ledger_room::{self, Retry, Room},
};
use crate::model::{
    Reason,
    hetzner::Item,
    kubernetes::{
        Notice, ObjectRef, Uid, backends::ServiceNames, pod::Selection, service::API_SERVICE,
    },
    probe::Targets,
};

#[derive(Debug, Default)]
pub struct Plan {
    pub jobs: Vec<Job>,
    /// Why things wait or are refused, on the objects concerned.
    pub warnings: Vec<Notice>,
    /// For the warnings that end, or are tried again, at a known time.
    pub outlooks: BTreeMap<Notice, Outlook>,
    /// Refused writes that no Node or Service waits for.
    pub unattached: Vec<Outlook>,
    /// When each source should next be read.
    pub reads: BTreeMap<(Source, Priority), Instant>,
    /// What need not be read again, and must not be forgotten.
    pub relied_on: BTreeSet<Source>,
    /// When time alone will change the plan.
    pub revisit_at: Option<Instant>,
    /// The pods to watch, beside those behind a shut gate. `None` for no pods at all.
    pub pod_scope: Option<BTreeSet<Selection>>,
    /// The Services whose EndpointSlices to watch. `None` to go on as before.
    pub backend_scope: Option<ServiceNames>,
    /// The servers to probe. `None` to go on as before.
    pub probed: Option<Targets>,
    /// Why nothing at Hetzner may be relied on.
    pub halted: Option<String>,
    /// Whether the token has been judged, and may be used.
    pub trusts_token: bool,
    /// Why work waits for the ledger.
    pub ledger_trouble: Option<String>,
}

impl Plan {
    pub fn add_read(&mut self, source: Source, priority: Priority, time: Instant) {
        let earliest = self.reads.entry((source, priority)).or_insert(time);
        *earliest = time.min(*earliest);
    }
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
                snapshot.objects.services.get(API_SERVICE)?.uid().0
            ))
        };
        let cluster = configured.or_else(recorded).or_else(derived)?;
        snapshot.objects.are_known().then(|| Self {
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

    pub fn submit(&mut self, mut job: Job) {
        if job.steps.is_empty() {
            return;
        }
        let snapshot = self.snapshot;
        if let Err(hindrance) = self.room.reserve(snapshot, &job) {
            for object in ledger_room::waiting_for(snapshot, &job) {
                let notice = Notice::new(object, Reason::LedgerNotWritable, &hindrance.message);
                match &hindrance.retry {
                    Retry::After(wait) => self.note(Remarks::until(notice, wait.clone(), None)),
                    Retry::Now | Retry::OnceThereIsRoom => self.plan.warnings.push(notice),
                }
            }
            self.plan.ledger_trouble = Some(hindrance.message);
            match hindrance.retry {
                Retry::Now => {}
                Retry::After(wait) => return self.wait(wait),
                Retry::OnceThereIsRoom => return,
            }
        }
        let probes = job.writes().flat_map(|write| snapshot.writes.probes(write));
        for claim in Vec::from_iter(probes) {
            if !job.claims.contains(&claim) {
                job.claims.push(claim);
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
            // A long list may have to sit out the gap after the last.
            let is_long_list =
                matches!(*source, Source::Hetzner(kind, Part::All) if snapshot.is_large(kind));
            *priority == Priority::Needed
                && (*at <= snapshot.now || is_long_list)
                && snapshot.read_failure(source).is_none()
        };
        !self.plan.reads.iter().any(is_awaited)
            && self.plan.jobs.iter().all(|job| job.writes_to().is_none())
    }

    pub fn halt(&mut self, reason: String) {
        self.plan.halted = Some(reason);
    }

    pub fn trust_token(&mut self) {
        self.plan.trusts_token = true;
    }

    pub fn watch_pods(&mut self, scope: BTreeSet<Selection>) {
        self.plan.pod_scope = Some(scope);
    }

    pub fn watch_backends(&mut self, services: ServiceNames) {
        self.plan.backend_scope = Some(services);
    }

    pub fn probe(&mut self, targets: Targets) {
        self.plan.probed = Some(targets);
    }

    pub fn note(&mut self, mut remarks: Remarks) {
        self.plan.warnings.append(&mut remarks.warnings);
        self.plan.outlooks.extend(remarks.outlooks);
        self.plan.unattached.append(&mut remarks.unattached);
        remarks.waits.into_iter().for_each(|wait| self.wait(wait));
    }

    pub fn wait(&mut self, wait: Wait) {
        match wait {
            Wait::Until(time) => {
                let earliest = self.plan.revisit_at.get_or_insert(time);
                *earliest = time.min(*earliest);
            }
            Wait::Read(source, priority, time) => {
                let source = self.snapshot.resolve(source);
                self.plan.add_read(source, priority, time);
            }
            Wait::Reliance(source) => self.rely_on(source),
        }
    }

    /// Keeps what was read of it from being forgotten, and asks for no read.
    pub fn rely_on(&mut self, source: Source) {
        self.plan.relied_on.insert(self.snapshot.resolve(source));
    }

    /// Those that bear the cluster's label, as each that we make does.
    pub fn own<T: Item>(&self) -> Source {
        Source::of_cluster::<T>(&self.cluster)
    }

    pub fn keep_fresh(&mut self, source: Source) {
        self.wait(self.snapshot.next_refresh(source));
    }

    pub fn keep_fresh_within(&mut self, source: Source, period: Duration) {
        self.wait(self.snapshot.next_refresh_within(source, period));
    }

    /// For something awaited since `since`: reads at once, then ever less often.
    pub fn poll(&mut self, source: Source, since: Instant, longest: Duration) {
        self.wait(self.snapshot.next_poll(source, since, longest));
    }

    pub fn read_now(&mut self, source: Source) {
        self.wait(self.snapshot.read_now(source));
    }
}
