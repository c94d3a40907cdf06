//! The loop that feeds the snapshot, plans, and runs what the plan says.

pub mod apply;
mod helpers;
pub mod read;
mod schedule;
pub mod state;
mod watches;

use std::{
    collections::HashSet,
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
    state::State,
    watches::Watches,
};
use crate::{
    clients::{
        hetzner::{Cloud, Robot},
        kubernetes::{events::Recorder, ledger::LedgerStore},
    },
    config::Settings,
    model::kubernetes::Notice,
    plan::{Job, Plan, Snapshot, Source, Step},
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

pub struct Engine {
    clients: Arc<Clients>,
    state: State,
    recorder: Recorder,
    announcements: Vec<Notice>,
    watches: Watches,
    tasks: JoinSet<Done>,
    /// Dropping the engine ends these.
    _background: JoinSet<()>,
    diverged_at: Option<Instant>,
    /// Jobs are only logged, each once.
    dry_run: Option<HashSet<u64>>,
    /// A token that has yet to prove itself halts nothing; it is turned down instead.
    is_on_trial: bool,
}

impl Engine {
    pub fn new(clients: Arc<Clients>, dry_run: bool) -> Self {
        let kube = &clients.kube;
        let (recorder, sending) = Recorder::new(kube.clone(), dry_run);
        let (mut background, poller) = (JoinSet::new(), clients.clone());
        background.spawn(sending);
        background.spawn(async move { poller.cloud.poll_actions().await });
        Self {
            state: State::new(Snapshot::new(
                clients.settings.clone(),
                clients.robot.is_some(),
            )),
            recorder,
            announcements: Vec::new(),
            watches: Watches::new(kube.clone()),
            tasks: JoinSet::new(),
            _background: background,
            diverged_at: None,
            dry_run: dry_run.then(HashSet::new),
            is_on_trial: false,
            clients,
        }
    }

    /// Works until the token has been judged. The error says why it is another project's.
    pub async fn try_token(&mut self) -> Result<(), String> {
        let pulse = Pulse(ENGINE_LOOP);
        self.is_on_trial = true;
        while !self.state.plan.trusts_token {
            pulse.beat(TICK);
            self.turn().await;
            if let Some(doubt) = &self.state.plan.halted {
                return Err(doubt.clone());
            }
        }
        self.is_on_trial = false;
        Ok(())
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
            let State { snapshot, plan, .. } = &self.state;
            let failed = snapshot
                .read_errors
                .keys()
                .find(|source| !matches!(source, Source::Endpoints(_)));
            if let Some(error) = self
                .watches
                .error
                .take()
                .or_else(|| snapshot.read_failure(failed?))
            {
                return Err(error);
            }
            let is_idle = self.state.is_plan_current()
                && self.tasks.is_empty()
                && plan
                    .reads
                    .keys()
                    .all(|(source, _)| snapshot.was_tried(source));
            if is_idle && self.watches.have_answered(snapshot) {
                return Ok((self.state.snapshot, self.state.plan));
            }
        }
    }

    async fn turn(&mut self) {
        let next_read = self.start_reads();
        let wake_at = next_read
            .into_iter()
            .chain(self.state.replan_at())
            .fold(Instant::now() + TICK, Instant::min);
        tokio::select! {
            Some(input) = self.watches.next() => {
                if self.watches.observe(input, &mut self.state.snapshot) {
                    self.state.outdate_plan(Instant::now());
                }
            }
            Some(done) = self.tasks.join_next() => match done {
                Ok(Done::Read(source, began, result)) => self.take_reading(source, began, result),
                Ok(Done::Job(job, report)) => self.take_report(&job, *report),
                // Its claims would stay held for ever; the supervisor starts us afresh.
                Err(error) => std::panic::resume_unwind(error.into_panic()),
            },
            () = self.clients.ledger.changed() => self.state.outdate_plan(Instant::now()),
            () = sleep_until(wake_at.into()) => {}
        }
        if self
            .state
            .replan_at()
            .is_some_and(|due| due <= Instant::now())
        {
            self.replan();
        }
        self.start_jobs();
        // Events wait their turn: each costs the API server as much as a Node's own change.
        if !self.state.jobs.is_writing_to_kubernetes() {
            std::mem::take(&mut self.announcements)
                .into_iter()
                .for_each(|notice| self.recorder.announce(notice));
        }
    }

    fn replan(&mut self) {
        let now = Instant::now();
        self.state
            .replan(now, Timestamp::now(), self.clients.ledger.current());
        let State {
            snapshot,
            plan,
            jobs,
            ..
        } = &self.state;
        if self.is_on_trial && plan.halted.is_some() {
            return;
        }

        self.watches.follow_pods(plan.pod_scope.as_ref());
        self.recorder.set_warnings(&plan.warnings, now);
        METRICS.set_warnings(plan.warnings.iter().map(|warning| warning.reason.name()));
        METRICS.plans.inc();
        METRICS.watched_pods.set(
            snapshot
                .objects
                .pods
                .iter()
                .count()
                .try_into()
                .unwrap_or(i64::MAX),
        );
        HEALTH.set_wait(
            Dependency::Project,
            plan.halted
                .as_ref()
                .map(|reason| format!("halted: {reason}")),
        );
        let ledger_wait = plan
            .ledger_trouble
            .as_ref()
            .map(|cause| format!("waiting for the ledger: {cause}"));
        HEALTH.set_wait(Dependency::Ledger, ledger_wait);
        if !plan.jobs.is_empty() {
            self.diverged_at.get_or_insert(now);
        } else if let Some(since) = self.diverged_at.take_if(|_| jobs.is_idle()) {
            METRICS
                .converge_duration
                .observe((now - since).as_secs_f64());
        }

        if let Some(logged) = &mut self.dry_run {
            for job in plan
                .jobs
                .iter()
                .filter(|job| !logged.contains(&job.signature()))
            {
                job.steps
                    .iter()
                    .filter_map(Step::describe)
                    .for_each(|change| {
                        info!(
                            object = job.subject,
                            "{}: dry run: would {change}", job.subject
                        )
                    });
            }
            *logged = plan.jobs.iter().map(Job::signature).collect();
        } else {
            self.state.queue_jobs();
        }
        self.state.finish_planning(Instant::now());
    }

    /// Returns when the next read is due.
    fn start_reads(&mut self) -> Option<Instant> {
        let routine_delay = self
            .clients
            .cloud
            .budget
            .time_until_above(self.clients.settings.budget_reserve.0);
        let (due, next) = self.state.take_due_reads(routine_delay, Instant::now());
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
        while let Some(job) = self.state.jobs.start_next() {
            let clients = self.clients.clone();
            self.tasks.spawn(async move {
                let report = apply(&clients, &job).await;
                Done::Job(job, report.into())
            });
        }
    }

    fn take_reading(
        &mut self,
        source: Source,
        began: Instant,
        result: Result<Reading, read::Failure>,
    ) {
        if let Err(failure) = &result
            && !source.is_cloud()
            && !self.state.snapshot.read_errors.contains_key(&source)
        {
            warn!("cannot read {source}: {}", failure.cause);
        }
        self.state
            .take_reading(source, began, result, Instant::now());
        let failure = self
            .state
            .snapshot
            .read_errors
            .iter()
            .find(|(source, _)| source.is_cloud());
        HEALTH.set_wait(
            Dependency::Hetzner,
            failure.map(|(_, cause)| format!("waiting for Hetzner's API: {cause}")),
        );
    }

    fn take_report(&mut self, job: &Job, mut report: Report) {
        self.announcements.append(&mut report.notices);
        for trouble in self.state.take_report(job, report, Instant::now()) {
            self.recorder.warn(trouble);
        }
    }
}
