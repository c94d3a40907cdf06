//! Carries out one job. It decides nothing.

use tracing::{debug, info, warn};

use super::{Backend, objects::Writer, verify::verify};
use crate::{
    clients::kubernetes::{explain, status_code},
    model::{
        hetzner::{
            Kind,
            write::{FloatingChange, Write},
        },
        kubernetes::{Notice, kinds::Reply},
    },
    plan::{Job, Outcome, Step},
    telemetry::metrics::METRICS,
};

/// A conflict is no fault, until it has ended this many attempts in a row.
const CONFLICTS_TOLERATED: u32 = 4;
/// About half an hour's worth. A warning is sent once, and its Event expires after an hour.
const FAILURES_PER_REMINDER: u32 = 30;
const DOES_NOT_LAST: &str =
    "it was done several times and does not last. Stop the webhook or controller that undoes it";

#[derive(Default)]
pub struct Report {
    pub replies: Vec<Reply>,
    pub notices: Vec<Notice>,
    /// A failure that the objects should hear of, if it repeats.
    pub trouble: Vec<Notice>,
    pub writes: Vec<(Write, Outcome)>,
    /// Why the job as a whole should wait before it is tried again.
    pub failure: Option<String>,
}

pub enum Stop {
    /// The world moved on since the plan. That is no fault.
    Outdated(String),
    Failed(String),
    /// The planner deals with it, from the write's own history.
    Refused(String),
}

impl From<kube::Error> for Stop {
    fn from(error: kube::Error) -> Self {
        let cause = explain(&error);
        match &error {
            kube::Error::Api(status) if status.reason == "AlreadyExists" => Self::Outdated(
                format!("{cause}, and is not hccmd's own. Delete or rename it"),
            ),
            _ if matches!(status_code(&error), Some(404 | 409)) => Self::Outdated(cause),
            _ => Self::Failed(cause),
        }
    }
}

struct Run<'a, B: Backend> {
    backend: &'a B,
    objects: Writer<'a, B::Kubernetes>,
    report: Report,
}

pub async fn apply(backend: &impl Backend, job: &Job) -> Report {
    count_round(job);
    let mut run = Run {
        backend,
        objects: Writer::new(backend.kubernetes()),
        report: Report::default(),
    };
    if job.is_contested {
        let mut troubles = job
            .steps
            .iter()
            .map(|step| job.trouble(step, DOES_NOT_LAST));
        run.report.trouble = troubles
            .find(|notices| !notices.is_empty())
            .unwrap_or_default();
    }
    for step in &job.steps {
        let result = run.take(step).await;
        log(job, step, &result);
        if let Err(stop) = result {
            run.report.note_stop(job, step, stop);
            break;
        }
    }
    Report {
        replies: run.objects.replies,
        ..run.report
    }
}

impl<B: Backend> Run<'_, B> {
    async fn take(&mut self, step: &Step) -> Result<(), Stop> {
        let objects = &mut self.objects;
        match step {
            Step::Hetzner(write) => self.write(write).await?,
            Step::Node(node, version, change) => objects.change_node(node, version, change).await?,
            Step::Service(service, version, change) => {
                objects.change_service(service, version, change).await?
            }
            Step::Helper(change) => objects.change_helper(change).await?,
            Step::Gate(pod, change) => objects.change_gate(pod, change).await?,
            Step::Approve(request, version) => objects.approve(request, version).await?,
            Step::Condition(object, warning) => {
                objects.set_warning(object, warning.as_ref()).await?
            }
            Step::Record(mark) => {
                let written = self.backend.ledger().write(mark).await;
                written.map_err(|error| Stop::Failed(error.to_string()))?;
            }
            Step::Verify(check) => verify(self.backend, check).await?,
            Step::Announce(notice) => self.report.notices.push(notice.clone()),
        }
        Ok(())
    }

    async fn write(&mut self, write: &Write) -> Result<(), Stop> {
        let result = self.backend.write(write).await;
        let outcome = match &result {
            Ok(()) => Outcome::Done,
            Err(error) => error.outcome_of(write),
        };
        if result.is_ok() && matches!(write, Write::ChangeFloatingIp(_, FloatingChange::Assign(_)))
        {
            METRICS.count_move("service");
        }
        self.report.writes.push((write.clone(), outcome.clone()));
        result.map_err(|error| match outcome {
            Outcome::Done => Stop::Outdated(error.to_string()),
            Outcome::Failed(cause) => Stop::Failed(cause),
            Outcome::Refused { cause, .. } => Stop::Refused(cause),
        })
    }
}

impl Report {
    fn note_stop(&mut self, job: &Job, step: &Step, stop: Stop) {
        self.trouble = match &stop {
            Stop::Failed(cause) => job.trouble(step, cause),
            Stop::Outdated(cause) if job.failures >= CONFLICTS_TOLERATED => {
                job.trouble(step, cause)
            }
            Stop::Outdated(_) | Stop::Refused(_) => Vec::new(),
        };
        if job.failures > 0 && job.failures.is_multiple_of(FAILURES_PER_REMINDER) {
            self.notices.extend(self.trouble.clone());
        }
        if let Stop::Outdated(cause) | Stop::Failed(cause) = stop {
            self.failure = Some(cause);
        }
    }
}

/// HCCM's two counters.
fn count_round(job: &Job) {
    let counter = match job.writes_to() {
        Some(Kind::LoadBalancer) => &METRICS.load_balancer_syncs,
        Some(Kind::Network) => &METRICS.route_syncs,
        _ => return,
    };
    counter.inc();
}

fn log(job: &Job, step: &Step, result: &Result<(), Stop>) {
    let object = job.subject.as_str();
    if let Some(change) = step.describe() {
        let verdict = if result.is_ok() { "ok" } else { "error" };
        let labels = [("system", step.system().into()), ("result", verdict.into())];
        METRICS.changes.get_or_create(&labels).inc();
        if result.is_ok() {
            info!(object, "{object}: {change}");
        }
    }
    match result {
        Ok(()) => {}
        Err(Stop::Outdated(cause)) => debug!(
            object,
            "{object}: planning again before we {}: {cause}",
            step.purpose()
        ),
        Err(Stop::Failed(cause) | Stop::Refused(cause)) => {
            warn!(object, "{object}: could not {}: {cause}", step.purpose())
        }
    }
}
