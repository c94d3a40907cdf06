//! The loop that feeds the snapshot, plans, and runs what the plan says.

mod apply;
mod helpers;
pub mod read;
pub mod schedule;
mod watches;

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use kube::Client;
use tokio::{task::JoinSet, time::sleep_until};
use tracing::{info, warn};

use self::{
    apply::{Report, apply},
    read::{Reading, read},
    schedule::{Jobs, Reads},
    watches::Watches,
};
use crate::{
    cluster::{
        events::{Notice, Recorder},
        ledger::LedgerStore,
    },
    config::Settings,
    hetzner::{Cloud, Robot, write::Write},
    plan::{self, Claim, Job, Outcome, Plan, Snapshot, Source, Step},
    telemetry::{
        health::{Dependency, ENGINE_LOOP, HEALTH, Pulse},
        metrics::METRICS,
    },
};

/// Everything that the engine talks to.
pub struct Clients {
    pub settings: Arc<Settings>,
    pub kube: Client,
    pub ledger: LedgerStore,
    pub cloud: Cloud,
    pub robot: Option<Robot>,
}

enum Done {
    Read(Source, Instant, Result<Reading, read::Failure>),
    Job(Job, Box<Report>),
}

const TICK: Duration = Duration::from_secs(10);
/// Inputs come in bursts, such as the jobs that one poll of actions finishes.
const SHORTEST_GAP: Duration = Duration::from_millis(3);
/// The gap between plans, in multiples of the time that planning takes.
const REST: u32 = 8;
/// A long queue keeps us busy anyway, and a new plan would mostly repeat it.
const BACKLOG_REST: u32 = 200;
const LONGEST_GAP: Duration = Duration::from_secs(3);

pub struct Engine {
    clients: Arc<Clients>,
    snapshot: Snapshot,
    plan: Plan,
    recorder: Recorder,
    announcements: Vec<Notice>,
    watches: Watches,
    tasks: JoinSet<Done>,
    /// Dropping the engine ends these.
    _background: JoinSet<()>,
    jobs: Jobs,
    reads: Reads,
    /// Since when the snapshot has been newer than the plan.
    outdated_at: Option<Instant>,
    /// When the last plan was finished, and how long it took.
    planning: (Instant, Duration),
    diverged_at: Option<Instant>,
    /// Jobs are only logged, each once.
    dry_run: Option<HashSet<u64>>,
}

impl Engine {
    pub fn new(clients: Arc<Clients>, dry_run: bool) -> Self {
        let kube = &clients.kube;
        let (recorder, sending) = Recorder::new(kube.clone(), dry_run);
        let (mut background, poller) = (JoinSet::new(), clients.clone());
        background.spawn(sending);
        background.spawn(async move { poller.cloud.poll_actions().await });
        Self {
            snapshot: Snapshot::new(clients.settings.clone(), clients.robot.is_some()),
            plan: Plan::default(),
            recorder,
            announcements: Vec::new(),
            watches: Watches::new(kube.clone()),
            tasks: JoinSet::new(),
            _background: background,
            jobs: Jobs::default(),
            reads: Reads::default(),
            outdated_at: None,
            planning: (Instant::now(), Duration::ZERO),
            diverged_at: None,
            dry_run: dry_run.then(HashSet::new),
            clients,
        }
    }

    pub async fn run(mut self) {
        let pulse = Pulse(ENGINE_LOOP);
        loop {
            pulse.beat(TICK);
            self.turn().await;
        }
    }

    /// Reads until the plan needs nothing more, and returns it. Fails on the first read that does.
    pub async fn survey(mut self) -> Result<(Snapshot, Plan), String> {
        loop {
            self.turn().await;
            let failed =
                self.snapshot.read_errors.keys().find(|source| !matches!(source, Source::Endpoints(_)));
            if let Some(error) = self.watches.error.take().or_else(|| self.snapshot.read_failure(failed?)) {
                return Err(error);
            }
            let is_unread = |source: &Source| !self.snapshot.was_tried(source);
            let is_idle = self.outdated_at.is_none()
                && self.tasks.is_empty()
                && !self.plan.reads.keys().any(|(source, _)| is_unread(source));
            if is_idle && self.watches.have_answered(&self.snapshot) {
                return Ok((self.snapshot, self.plan));
            }
        }
    }

    async fn turn(&mut self) {
        let next_read = self.start_reads();
        let wake_at = [next_read, self.replan_at(), self.plan.revisit_at]
            .into_iter()
            .flatten()
            .fold(Instant::now() + TICK, Instant::min);
        tokio::select! {
            Some(input) = self.watches.next() => {
                if self.watches.observe(input, &mut self.snapshot) {
                    self.outdate_plan();
                }
            }
            Some(done) = self.tasks.join_next() => match done {
                Ok(Done::Read(source, began, result)) => self.take_reading(source, began, result),
                Ok(Done::Job(job, report)) => self.take_report(&job, *report),
                // Its claims would stay held for ever; the supervisor starts us afresh.
                Err(error) => std::panic::resume_unwind(error.into_panic()),
            },
            () = sleep_until(wake_at.into()) => {}
        }
        let now = Instant::now();
        if self.replan_at().into_iter().chain(self.plan.revisit_at).any(|due| due <= now) {
            self.replan();
        }
        self.start_jobs();
        // Events wait their turn: each costs the API server as much as a Node's own change.
        if !self.jobs.has_backlog() {
            std::mem::take(&mut self.announcements)
                .into_iter()
                .for_each(|notice| self.recorder.announce(notice));
        }
    }

    fn outdate_plan(&mut self) {
        self.outdated_at.get_or_insert_with(Instant::now);
    }

    fn replan_at(&self) -> Option<Instant> {
        let (finished, took) = self.planning;
        let rest = if self.jobs.has_backlog() { BACKLOG_REST } else { REST };
        self.outdated_at.map(|since| (since + SHORTEST_GAP).max(finished + (took * rest).min(LONGEST_GAP)))
    }

    fn replan(&mut self) {
        // Two plans for thousands of Nodes need not be in memory at once.
        self.jobs.clear_queue();
        let snapshot = &mut self.snapshot;
        snapshot.advance(Instant::now(), Timestamp::now(), self.clients.ledger.current());
        self.plan = plan::plan(snapshot);
        let (plan, now) = (&mut self.plan, snapshot.now);

        self.watches.follow_pods(plan.pod_scope.as_ref());
        let is_wanted: BTreeSet<&Source> = plan.reads.keys().map(|(source, _)| source).collect();
        snapshot.forget_single_reads(|source| is_wanted.contains(source));
        let planned: HashSet<&Claim> =
            plan.jobs.iter().filter(|job| job.outdates().is_some()).flat_map(|job| &job.claims).collect();
        snapshot.note_at_rest(
            |id| planned.contains(&Claim::LoadBalancer(id)),
            |id| self.jobs.holds(&Claim::LoadBalancer(id)),
        );

        self.recorder.set_warnings(&plan.warnings, now);
        METRICS.set_warnings(plan.warnings.iter().map(|warning| warning.reason));
        METRICS.plans.inc();
        METRICS.watched_pods.set(snapshot.pods.iter().count().try_into().unwrap_or(i64::MAX));
        HEALTH.set_wait(Dependency::Project, plan.halted.as_ref().map(|reason| format!("halted: {reason}")));
        if !plan.jobs.is_empty() {
            self.diverged_at.get_or_insert(now);
        } else if let Some(since) = self.diverged_at.take_if(|_| self.jobs.is_idle()) {
            METRICS.converge_duration.observe((now - since).as_secs_f64());
        }

        if let Some(logged) = &mut self.dry_run {
            for job in plan.jobs.iter().filter(|job| !logged.contains(&job.signature())) {
                job.steps.iter().filter_map(Step::describe).for_each(|change| {
                    info!(object = job.subject, "{}: dry run: would {change}", job.subject)
                });
            }
            *logged = plan.jobs.iter().map(Job::signature).collect();
        } else {
            let retry_at = self.jobs.replace_queue(std::mem::take(&mut plan.jobs), now);
            plan.revisit_at = plan.revisit_at.into_iter().chain(retry_at).min();
        }
        self.outdated_at = None;
        self.planning = (Instant::now(), now.elapsed());
    }

    /// Returns when the next read is due.
    fn start_reads(&mut self) -> Option<Instant> {
        // The plan's reads may just have been done.
        if self.outdated_at.is_some() {
            return None;
        }
        let routine_delay =
            self.clients.cloud.budget.time_until_above(self.snapshot.settings.budget_reserve.0);
        let (due, next) =
            self.reads.take_due(&self.plan, self.jobs.awaited_sources(), routine_delay, Instant::now());
        for source in due {
            let clients = self.clients.clone();
            self.tasks.spawn(async move {
                let (began, result) = (Instant::now(), read(&clients, &source).await);
                Done::Read(source, began, result)
            });
        }
        next
    }

    fn start_jobs(&mut self) {
        while let Some(job) = self.jobs.start_next() {
            let clients = self.clients.clone();
            self.tasks.spawn(async move {
                let report = apply(&clients, &job).await;
                Done::Job(job, report.into())
            });
        }
    }

    fn take_reading(&mut self, source: Source, began: Instant, result: Result<Reading, read::Failure>) {
        self.reads.finish(&source, result.as_ref().err(), Instant::now());
        match result {
            Ok(reading) => {
                reading(&mut self.snapshot);
                self.snapshot.read_errors.remove(&source);
                self.jobs.settle(&source, began);
                self.snapshot.read_at.insert(source, began);
            }
            Err(failure) => {
                if self.snapshot.read_errors.insert(source.clone(), failure.cause.clone()).is_none()
                    && !source.is_cloud()
                {
                    warn!("cannot read {source}: {}", failure.cause);
                }
            }
        }
        let failure = self.snapshot.read_errors.iter().find(|(source, _)| source.is_cloud());
        HEALTH.set_wait(
            Dependency::Hetzner,
            failure.map(|(_, cause)| format!("waiting for Hetzner's API: {cause}")),
        );
        self.outdate_plan();
    }

    fn take_report(&mut self, job: &Job, report: Report) {
        let (now, snapshot) = (Instant::now(), &mut self.snapshot);
        report.nodes.into_iter().for_each(|update| snapshot.nodes.absorb(update, now));
        report.services.into_iter().for_each(|update| snapshot.services.absorb(update, now));
        report.slices.into_iter().for_each(|update| snapshot.slices.absorb(update, now));
        report.pods.into_iter().for_each(|update| snapshot.pods.absorb(update, now));
        self.announcements.extend(report.notices);
        for (write, outcome) in report.writes {
            if matches!(write, Write::CreateCertificate { .. } | Write::RetryCertificate(_)) {
                snapshot.issuance_attempts.extend(job.claims.iter().filter_map(|claim| match claim {
                    Claim::CertificateOrder(service) => Some((service.clone(), now)),
                    _ => None,
                }));
            }
            snapshot.writes.record(write, outcome, now);
        }
        let failures = self.jobs.finish(job, report.failure.map_or(Outcome::Done, Outcome::Failed), now);
        report.trouble.into_iter().filter(|_| failures > 1).for_each(|notice| self.recorder.warn(notice));
        self.outdate_plan();
    }
}
