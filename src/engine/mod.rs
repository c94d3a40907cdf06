//! The loop that feeds the snapshot, plans, and runs what the plan says.

mod apply;
mod backend;
mod due_reads;
mod objects;
mod read;
mod repeats;
mod schedule;
mod setbacks;
mod state;
mod verify;
mod watches;

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{sync::watch, task::JoinSet, time::sleep_until};
use tracing::{info, warn};

use self::{
    apply::{Report, apply},
    read::{Reading, read},
    state::State,
    watches::Watches,
};
use crate::{
    clients::kubernetes::events::Recorder,
    model::{
        kubernetes::{Notice, kinds::Need},
        probe::Verdicts,
    },
    plan::{Job, Plan, Snapshot, Source, Step},
    telemetry::{
        health::{Dependency, ENGINE_LOOP, HEALTH, Pulse},
        metrics::METRICS,
    },
};

pub use self::backend::Backend;

enum Done {
    Read(Source, Instant, Result<Reading, read::Failure>),
    Job(Job, Report),
}

const TICK: Duration = Duration::from_secs(10);

pub enum Trial {
    Passed,
    /// The token is another project's, for this reason.
    Failed(String),
}

#[derive(Debug, thiserror::Error)]
pub enum SurveyError {
    #[error("waiting to list {kind}: {cause}")]
    Blind { kind: &'static str, cause: String },
    #[error("Cannot read {what}: {cause}")]
    Unread { what: Source, cause: String },
}

/// The runtime's clock, which a test can pause.
fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

pub struct Engine<B: Backend> {
    backend: Arc<B>,
    state: State,
    recorder: Recorder,
    announcements: Vec<Notice>,
    watches: Watches<B::Kubernetes>,
    verdicts: watch::Receiver<Verdicts>,
    tasks: JoinSet<Done>,
    /// Dropping the engine ends these.
    _background: JoinSet<()>,
    diverged_at: Option<Instant>,
    /// Jobs are only logged, each once.
    dry_run: Option<HashSet<u64>>,
    /// A token that has yet to prove itself halts nothing; it is turned down instead.
    is_on_trial: bool,
}

impl<B: Backend> Engine<B> {
    pub fn new(backend: Arc<B>, dry_run: bool) -> Self {
        let (recorder, sending) = Recorder::new(backend.kubernetes().clone(), dry_run);
        let follower = backend.clone();
        let mut background = JoinSet::new();
        background.spawn(sending);
        background.spawn(async move { follower.follow_actions().await });
        let snapshot = Snapshot {
            now: now(),
            ..backend.first_snapshot()
        };
        Self {
            watches: Watches::new(backend.kubernetes().clone(), &snapshot.settings),
            state: State::new(snapshot),
            recorder,
            announcements: Vec::new(),
            verdicts: backend.prober().verdicts(),
            tasks: JoinSet::new(),
            _background: background,
            diverged_at: None,
            dry_run: dry_run.then(HashSet::new),
            is_on_trial: false,
            backend,
        }
    }

    /// Works until the token has been judged.
    pub async fn try_token(&mut self) -> Trial {
        let pulse = Pulse(ENGINE_LOOP);
        self.is_on_trial = true;
        while !self.state.plan.trusts_token {
            pulse.beat(TICK);
            self.turn().await;
            if let Some(doubt) = &self.state.plan.halted {
                return Trial::Failed(doubt.clone());
            }
        }
        self.is_on_trial = false;
        Trial::Passed
    }

    pub async fn run(mut self) {
        let pulse = Pulse(ENGINE_LOOP);
        loop {
            pulse.beat(TICK);
            self.turn().await;
        }
    }

    /// Reads until the plan needs nothing more, and returns it. Fails on the first read that does.
    pub async fn survey(mut self) -> Result<(Snapshot, Plan), SurveyError> {
        loop {
            self.turn().await;
            let State { snapshot, plan, .. } = &self.state;
            if let Some((kind, cause)) = self.watches.blindness(Need::Always) {
                return Err(SurveyError::Blind {
                    kind,
                    cause: cause.into(),
                });
            }
            let mut errors = snapshot.read_errors.iter();
            if let Some((source, cause)) =
                errors.find(|(source, _)| !matches!(source, Source::Endpoints(_)))
            {
                return Err(SurveyError::Unread {
                    what: source.clone(),
                    cause: cause.clone(),
                });
            }
            let is_idle = self.state.is_plan_current()
                && self.tasks.is_empty()
                && plan
                    .reads
                    .iter()
                    .all(|((source, _), &due)| snapshot.was_tried(source) || now() < due);
            if is_idle && self.watches.have_answered() {
                return Ok((self.state.snapshot, self.state.plan));
            }
        }
    }

    /// The latest plan, without the jobs that it has handed to the schedule.
    pub fn plan(&self) -> &Plan {
        &self.state.plan
    }

    /// Waits for one input and acts on it. Nothing is lost if it is dropped while it waits.
    pub async fn turn(&mut self) {
        let next_read = self.start_reads();
        let wake_at = next_read
            .into_iter()
            .chain(self.state.replan_at())
            .fold(now() + TICK, Instant::min);
        tokio::select! {
            // In a fixed order, so that a history replays. Tasks come first, because only they are
            // finite.
            biased;
            Some(done) = self.tasks.join_next() => match done {
                Ok(Done::Read(source, began, result)) => self.take_reading(source, began, result),
                Ok(Done::Job(job, report)) => self.take_report(&job, report),
                // Its claims would stay held for ever; the supervisor starts us afresh.
                Err(error) => std::panic::resume_unwind(error.into_panic()),
            },
            () = self.backend.ledger().changed() => self.state.outdate_plan(now()),
            Ok(()) = self.verdicts.changed() => self.state.outdate_plan(now()),
            Some(news) = self.watches.next() => {
                if self.watches.observe(news, &mut self.state.snapshot, now()) {
                    self.state.outdate_plan(now());
                }
            }
            () = sleep_until(wake_at.into()) => {}
        }
        if self.state.replan_at().is_some_and(|due| due <= now()) {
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
        let began = now();
        self.state.snapshot.verdicts = self.verdicts.borrow_and_update().clone();
        self.state.replan(
            began,
            self.backend.host_time(),
            self.backend.ledger().current(),
        );
        if self.is_on_trial && self.state.plan.halted.is_some() {
            return;
        }

        self.follow_plan();
        let State {
            snapshot,
            plan,
            jobs,
            ..
        } = &self.state;
        self.recorder.set_warnings(&plan.warnings, began);
        METRICS.set_warnings(plan.warnings.iter().map(|warning| warning.reason.name()));
        HEALTH.set_setbacks(self.state.setbacks.entries(began, self.backend.host_time()));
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
        let mut failures = snapshot.read_errors.iter();
        let hetzner_wait = failures
            .find(|(source, _)| source.is_cloud())
            .map(|(_, cause)| format!("waiting for Hetzner's API: {cause}"));
        HEALTH.set_wait(Dependency::Hetzner, hetzner_wait);
        let ledger_wait = plan
            .ledger_trouble
            .as_ref()
            .map(|cause| format!("waiting for the ledger: {cause}"));
        HEALTH.set_wait(Dependency::Ledger, ledger_wait);
        let rights_wait = snapshot
            .writes
            .lack_of_rights()
            .map(|cause| format!("waiting for the right to write: {cause}"));
        HEALTH.set_wait(Dependency::Rights, rights_wait);
        if !plan.jobs.is_empty() {
            self.diverged_at.get_or_insert(began);
        } else if jobs.is_idle()
            && let Some(since) = self.diverged_at.take()
        {
            METRICS
                .converge_duration
                .observe((began - since).as_secs_f64());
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
        self.state.finish_planning(now());
    }

    /// Watches and probes what the plan asks for.
    fn follow_plan(&mut self) {
        let State { snapshot, plan, .. } = &mut self.state;
        if let Some(scope) = &plan.pod_scope {
            self.watches.follow_pods(scope);
        }
        if let Some(services) = &plan.backend_scope {
            self.watches.follow_backends(services, snapshot);
        }
        if let Some(targets) = &plan.probed {
            self.backend.prober().set_targets(targets.clone());
        }
    }

    /// Returns when the next read is due.
    fn start_reads(&mut self) -> Option<Instant> {
        let delay = |priority| self.backend.delay(priority);
        let (due, next) = self.state.take_due_reads(delay, now());
        for source in due {
            let backend = self.backend.clone();
            self.tasks.spawn(async move {
                let began = now();
                let result = read(&*backend, &source).await;
                Done::Read(source, began, result)
            });
        }
        next
    }

    fn start_jobs(&mut self) {
        while let Some(job) = self.state.jobs.start_next() {
            let backend = self.backend.clone();
            self.tasks.spawn(async move {
                let report = apply(&*backend, &job).await;
                Done::Job(job, report)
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
        self.state.take_reading(source, began, result, now());
    }

    fn take_report(&mut self, job: &Job, mut report: Report) {
        self.announcements.append(&mut report.notices);
        for trouble in self.state.take_report(job, report, now()) {
            self.recorder.warn(trouble);
        }
    }
}
