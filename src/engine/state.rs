//! What the engine knows and intends, and how each input changes that. It has no socket and no
//! clock.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{
    apply::Report,
    due_reads::Reads,
    read::{Failure, Reading},
    schedule::Jobs,
    setbacks::Setbacks,
};
use crate::{
    controllers::{self, Memory},
    model::{
        Reason,
        kubernetes::{Notice, kinds::Objects},
        ledger::Ledger,
    },
    plan::{Attempt, Claim, Job, Outcome, Outlook, Plan, Priority, Snapshot, Source, Step},
    text::join,
};

/// Inputs come in bursts, such as the jobs that one poll of actions finishes.
const SHORTEST_GAP: Duration = Duration::from_millis(3);
/// The gap between plans, in multiples of the time that planning takes.
const REST: u32 = 8;
/// A long queue keeps us busy anyway, and a new plan would mostly repeat it.
const BACKLOG_REST: u32 = 200;
/// Rest that is not due until it adds up to this, so that the few plans of one change follow at
/// once.
const CREDIT: Duration = Duration::from_millis(250);
const LONGEST_GAP: Duration = Duration::from_secs(3);

pub struct State {
    pub snapshot: Snapshot,
    pub memory: Memory,
    pub plan: Plan,
    pub jobs: Jobs,
    pub setbacks: Setbacks,
    reads: Reads,
    /// Since when the snapshot has been newer than the plan.
    outdated_at: Option<Instant>,
    /// How long the last plan took.
    planning: Duration,
    /// When the rest that all plans so far have earned is over.
    rested_at: Instant,
}

impl State {
    pub fn new(snapshot: Snapshot) -> Self {
        Self {
            rested_at: snapshot.now,
            snapshot,
            memory: Memory::default(),
            plan: Plan::default(),
            jobs: Jobs::default(),
            setbacks: Setbacks::default(),
            reads: Reads::default(),
            outdated_at: None,
            planning: Duration::ZERO,
        }
    }

    pub fn outdate_plan(&mut self, now: Instant) {
        self.outdated_at.get_or_insert(now);
    }

    pub fn is_plan_current(&self) -> bool {
        self.outdated_at.is_none()
    }

    pub fn replan_at(&self) -> Option<Instant> {
        let rested_at = if self.jobs.has_backlog() {
            self.snapshot.now + self.planning + (self.planning * BACKLOG_REST).min(LONGEST_GAP)
        } else {
            self.rested_at.checked_sub(CREDIT).unwrap_or(self.rested_at)
        };
        let for_news = self
            .outdated_at
            .map(|since| (since + SHORTEST_GAP).max(rested_at));
        for_news.into_iter().chain(self.plan.revisit_at).min()
    }

    /// The new plan's jobs do not run until `queue_jobs`.
    pub fn replan(&mut self, now: Instant, wall_clock: Timestamp, ledger: Arc<Ledger>) {
        // Two plans for thousands of Nodes need not be in memory at once.
        self.jobs.clear_queue();
        let snapshot = &mut self.snapshot;
        snapshot.advance(now, wall_clock, ledger);
        snapshot.changing = self.jobs.held_items();
        self.memory.update(snapshot);
        self.plan = controllers::plan(snapshot, &self.memory);
        self.outdated_at = None;
        for source in self.jobs.awaited_sources() {
            let source = snapshot.resolve(source.clone());
            self.plan.add_read(source, Priority::Needed, now);
        }
        self.plan.merge_reads(snapshot);
        // A plan that is empty for want of a list says nothing about what is wanted or at rest.
        if !snapshot.objects.are_known() {
            return;
        }

        snapshot.forget_reads(&self.plan);
        self.memory
            .note_plan(snapshot, &self.plan, |claim| self.jobs.holds(claim));
        self.withhold_jobs_on_flawed_objects();
        self.setbacks
            .note_plan(&self.plan, self.jobs.is_writing_to_hetzner(), now);
    }

    /// What is missing from our copy of an object would be undone by a change planned from it.
    fn withhold_jobs_on_flawed_objects(&mut self) {
        let Objects {
            nodes, services, ..
        } = &self.snapshot.objects;
        let nodes = nodes.iter().map(|node| (&node.reference, &node.flaw));
        let services = services
            .iter()
            .map(|service| (&service.reference, &service.flaw));
        for (object, flaw) in nodes.chain(services) {
            let Some(flaw) = flaw else { continue };
            let claim = Claim::Object(object.uid.clone());
            self.plan.jobs.retain(|job| !job.claims.contains(&claim));
            let message =
                format!("It is left as it is, because {flaw}. Correct or remove that field");
            self.plan
                .warnings
                .push(Notice::new(object, Reason::UnreadableObject, message));
        }
    }

    pub fn queue_jobs(&mut self) {
        let retry_at = self
            .jobs
            .replace_queue(std::mem::take(&mut self.plan.jobs), self.snapshot.now);
        self.plan.revisit_at = self.plan.revisit_at.into_iter().chain(retry_at).min();
    }

    pub fn finish_planning(&mut self, now: Instant) {
        self.planning = now - self.snapshot.now;
        self.rested_at = (self.rested_at.max(now) + self.planning * REST).min(now + LONGEST_GAP);
    }

    /// Returns the reads to start, and when the next falls due.
    pub fn take_due_reads(
        &mut self,
        delay: impl Fn(Priority) -> Duration,
        now: Instant,
    ) -> (Vec<Source>, Option<Instant>) {
        // An outdated plan's reads may just have been done.
        if !self.is_plan_current() {
            return (Vec::new(), None);
        }
        self.reads.take_due(&self.plan, delay, now)
    }

    pub fn take_reading(
        &mut self,
        source: Source,
        began: Instant,
        result: Result<Reading, Failure>,
        now: Instant,
    ) {
        self.reads.finish(&source, result.as_ref().err(), now);
        match result {
            Ok(reading) => {
                reading(&mut self.snapshot, began);
                self.snapshot.note_read(source, began);
                self.jobs.settle(&self.snapshot);
            }
            Err(failure) => {
                self.snapshot.read_errors.insert(source, failure.cause);
            }
        }
        self.outdate_plan(now);
    }

    /// Returns the job's trouble, once it has repeated.
    pub fn take_report(&mut self, job: &Job, report: Report, now: Instant) -> Vec<Notice> {
        let snapshot = &mut self.snapshot;
        for reply in report.replies {
            snapshot.objects.absorb(reply, now);
        }
        let mut answers = Vec::new();
        for (write, outcome) in report.writes {
            answers.push(outcome.clone());
            self.memory.note_write(job, &write, &outcome, now);
            snapshot.note_write(write, outcome, now);
        }
        let failure = report.failure;
        let outcome = failure.clone().map_or(Outcome::Done, Outcome::Failed);
        let failures = self.jobs.finish(job, outcome, &answers, now);
        self.outdate_plan(now);
        if failures <= 1 || report.trouble.is_empty() {
            return Vec::new();
        }
        let steps = job.steps.iter();
        let tried = steps.filter(|step| !matches!(step, Step::Record(_) | Step::Announce(_)));
        let outlook = Outlook {
            last: Some(Attempt {
                what: join(tried.map(Step::purpose)),
                answer: failure.unwrap_or_else(|| "it was done, and does not last".into()),
                at: now,
            }),
            next: self.jobs.retry_at(job),
        };
        self.setbacks
            .note_trouble(job, report.trouble.clone(), outlook);
        report.trouble
    }
}
