//! Carries out one job. It decides nothing.

use std::collections::HashMap;

use ipnet::IpNet;
use jiff::Timestamp;
use kube::{
    Api,
    api::{DeleteParams, ListParams, Patch, PatchParams, Preconditions},
};
use serde_json::{Value as Json, json};
use tracing::{debug, info, warn};

use super::{Clients, helpers};
use crate::{
    clients::kubernetes::{explain, status_code},
    model::{
        hetzner::{Kind, LoadBalancer, write::Write},
        kubernetes::{
            Notice, ObjectRef, Uid,
            condition::Warning,
            helper::Slice,
            node::{Node, NodeChange, NodeWire, condition_patch},
            pod::{Pod, PodWire},
            service::{Service, ServiceWire},
            store::{Slim, Update},
        },
    },
    plan::{Check, Job, Outcome, Step},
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
    pub nodes: Vec<Update<Node>>,
    pub services: Vec<Update<Service>>,
    pub slices: Vec<Update<Slice>>,
    pub pods: Vec<Update<Pod>>,
    pub notices: Vec<Notice>,
    /// A failure that the objects should hear of, if it repeats.
    pub trouble: Vec<Notice>,
    pub writes: Vec<(Write, Outcome)>,
    /// Why the job as a whole should wait before it is tried again.
    pub failure: Option<String>,
}

enum Stop {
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

struct Run<'a> {
    clients: &'a Clients,
    report: Report,
    /// The versions that this job's own writes have made.
    versions: HashMap<Uid, String>,
}

pub async fn apply(clients: &Clients, job: &Job) -> Report {
    match job.writes_to() {
        Some(Kind::LoadBalancer) => drop(METRICS.load_balancer_syncs.inc()),
        Some(Kind::Network) => drop(METRICS.route_syncs.inc()),
        _ => {}
    }
    let mut run = Run {
        clients,
        report: Report::default(),
        versions: HashMap::new(),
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
        let (result, change, object) =
            (run.step(step).await, step.describe(), job.subject.as_str());
        if change.is_some() {
            let verdict = if result.is_ok() { "ok" } else { "error" };
            METRICS
                .changes
                .get_or_create(&[("system", step.system().into()), ("result", verdict.into())])
                .inc();
        }
        let Err(stop) = result else {
            change.inspect(|change| info!(object, "{object}: {change}"));
            continue;
        };
        let change = step.purpose();
        match &stop {
            Stop::Outdated(cause) => debug!(
                object,
                "{object}: planning again before we {change}: {cause}"
            ),
            Stop::Failed(cause) | Stop::Refused(cause) => {
                warn!(object, "{object}: could not {change}: {cause}")
            }
        }
        run.report.trouble = match &stop {
            Stop::Failed(cause) => job.trouble(step, cause),
            Stop::Outdated(cause) if job.failures >= CONFLICTS_TOLERATED => {
                job.trouble(step, cause)
            }
            Stop::Outdated(_) | Stop::Refused(_) => Vec::new(),
        };
        if job.failures > 0 && job.failures.is_multiple_of(FAILURES_PER_REMINDER) {
            run.report.notices.extend(run.report.trouble.clone());
        }
        if let Stop::Outdated(cause) | Stop::Failed(cause) = stop {
            run.report.failure = Some(cause);
        }
        break;
    }
    run.report
}

impl Run<'_> {
    async fn step(&mut self, step: &Step) -> Result<(), Stop> {
        match step {
            Step::Hetzner(write) => {
                let result = self.clients.cloud.write(write).await;
                let outcome = result
                    .as_ref()
                    .map_or_else(Outcome::from, |()| Outcome::Done);
                self.report.writes.push((write.clone(), outcome.clone()));
                result.map_err(|error| match outcome {
                    Outcome::Done => Stop::Outdated(error.to_string()),
                    Outcome::Failed(cause) => Stop::Failed(cause),
                    Outcome::Refused { cause, .. } => Stop::Refused(cause),
                })?;
            }
            Step::Node(node, version, change) => self.change_node(node, version, change).await?,
            Step::Service(service, version, change) => {
                let patch = Patch::Merge(self.pinned(change.merge_patch(), service, Some(version)));
                let update = Update::of(
                    self.services(service)
                        .patch_status(&service.name, &PatchParams::default(), &patch)
                        .await?,
                );
                self.versions
                    .insert(service.uid.clone(), update.version().into());
                self.report.services.push(update);
            }
            Step::Helper(change) => {
                helpers::change(&self.clients.kube, change, &mut self.report).await?
            }
            Step::Gate(pod, change) => {
                let api = Api::<PodWire>::namespaced(
                    self.clients.kube.clone(),
                    pod.namespace.as_deref().unwrap_or_default(),
                );
                let patch = Patch::Strategic(self.pinned(change.patch(), pod, None));
                self.report.pods.push(Update::of(
                    api.patch_status(&pod.name, &PatchParams::default(), &patch)
                        .await?,
                ));
            }
            Step::Condition(object, warning) => {
                let (params, patch) = (
                    PatchParams::default(),
                    Patch::Strategic(self.pinned(Warning::patch(warning.as_ref()), object, None)),
                );
                if object.namespace.is_some() {
                    self.report.services.push(Update::of(
                        self.services(object)
                            .patch_status(&object.name, &params, &patch)
                            .await?,
                    ));
                } else {
                    self.report.nodes.push(Update::of(
                        self.nodes()
                            .patch_status(&object.name, &params, &patch)
                            .await?,
                    ));
                }
            }
            Step::Record(mark) => self
                .clients
                .ledger
                .write(mark)
                .await
                .map_err(Stop::Failed)?,
            Step::Verify(check) => self.verify(check).await?,
            Step::Announce(notice) => self.report.notices.push(notice.clone()),
        }
        Ok(())
    }

    async fn change_node(
        &mut self,
        node: &ObjectRef,
        version: &str,
        change: &NodeChange,
    ) -> Result<(), Stop> {
        // Looking for unknown fields only yields warnings, and the API server is what Nodes wait for.
        let (api, params) = (self.nodes(), PatchParams::default().validation_ignore());
        let pinned = |patch: Json| Patch::Merge(self.pinned(patch, node, Some(version)));
        let changed = match change {
            NodeChange::Addresses(addresses) => {
                api.patch_status(
                    &node.name,
                    &params,
                    &pinned(json!({"status": {"addresses": addresses}})),
                )
                .await?
            }
            NodeChange::NetworkUnavailable(unavailable) => {
                let patch = self.pinned(condition_patch(*unavailable), node, None);
                api.patch_status(&node.name, &params, &Patch::Strategic(patch))
                    .await?
            }
            NodeChange::Edit(edit) => {
                let changed = api
                    .patch(&node.name, &params, &pinned(edit.merge_patch()))
                    .await?;
                if let Some(created) = changed
                    .metadata
                    .creation_timestamp
                    .as_ref()
                    .filter(|_| edit.initialises)
                {
                    METRICS
                        .taint_removal_delay
                        .observe(Timestamp::now().duration_since(created.0).as_secs_f64());
                }
                changed
            }
            NodeChange::Delete => {
                // The version too: a Node that has turned Ready since the plan must stay.
                let pins = Preconditions {
                    uid: Some(node.uid.0.clone()),
                    resource_version: Some(version.into()),
                };
                api.delete(&node.name, &DeleteParams::default().preconditions(pins))
                    .await?;
                self.report
                    .nodes
                    .push(Update::deleted(node.clone(), version.into()));
                return Ok(());
            }
        };
        let update = Update::of(changed);
        self.versions
            .insert(node.uid.clone(), update.version().into());
        self.report.nodes.push(update);
        Ok(())
    }

    /// Makes a patch fail on a namesake, and with a version, on an object that has changed.
    fn pinned(&self, mut patch: Json, object: &ObjectRef, version: Option<&str>) -> Json {
        patch["metadata"]["uid"] = json!(object.uid.0);
        if let Some(planned) = version {
            patch["metadata"]["resourceVersion"] = json!(
                self.versions
                    .get(&object.uid)
                    .map_or(planned, String::as_str)
            );
        }
        patch
    }

    async fn verify(&self, check: &Check) -> Result<(), Stop> {
        let (holds, otherwise) = match check {
            Check::LoadBalancerUnchanged(planned) => {
                let current = self
                    .clients
                    .cloud
                    .find::<LoadBalancer>(planned.id)
                    .await
                    .map_err(|error| Stop::Failed(error.to_string()))?;
                (
                    current.is_some_and(|current| current.is_configured_as(planned)),
                    "the load balancer has changed",
                )
            }
            Check::ServiceLeft(service) => {
                // A list, because HCCM's RBAC allows no get.
                let by_name =
                    ListParams::default().fields(&format!("metadata.name={}", service.name));
                let same = self
                    .services(service)
                    .list(&by_name)
                    .await?
                    .into_iter()
                    .filter(|found| found.metadata.uid.as_ref() == Some(&service.uid.0));
                (
                    !same
                        .filter_map(Service::slim)
                        .any(|found| found.wants_load_balancer),
                    "the Service is back",
                )
            }
            Check::PodRangeUnused { node, range } => {
                let found = self.nodes().get_opt(node).await?.and_then(Node::slim);
                (
                    !found.is_some_and(|found| found.pod_cidrs.contains(&IpNet::V4(*range))),
                    "the Node is back",
                )
            }
        };
        if holds {
            Ok(())
        } else {
            Err(Stop::Outdated(otherwise.into()))
        }
    }

    fn nodes(&self) -> Api<NodeWire> {
        Api::all(self.clients.kube.clone())
    }

    fn services(&self, service: &ObjectRef) -> Api<ServiceWire> {
        Api::namespaced(
            self.clients.kube.clone(),
            service.namespace.as_deref().unwrap_or_default(),
        )
    }
}
