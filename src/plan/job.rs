//! Ordered steps on one resource.

use crate::model::{
    Reason,
    hetzner::{FirewallId, FloatingIp, Item, Kind, LoadBalancer, ServerId, write::Write},
    kubernetes::{
        Notice, ObjectRef, Uid,
        condition::Warning,
        helper_change::HelperChange,
        node::{Node, NodeChange},
        pod::GateChange,
        service::{Service, ServiceChange},
        store::Seen,
    },
    ledger::Mark,
};

/// Two jobs with a claim in common never run at once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Claim {
    Object(Uid),
    Item(Kind, i64),
    /// What has no ID: a topic of the controller's choosing, and which one of it.
    Other(&'static str, String),
}

impl Claim {
    pub fn item<T: Item>(id: T::Id) -> Self {
        Self::Item(T::KIND, id.into())
    }
}

/// A fresh read that must agree with the snapshot before something is destroyed.
#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    LoadBalancerUnchanged(std::sync::Arc<LoadBalancer>),
    /// The Service no longer exists, or no longer wants a load balancer.
    ServiceLeft(ObjectRef),
    FloatingIpUnchanged(std::sync::Arc<FloatingIp>),
    /// The Service no longer exists, or no longer wants a Floating IP.
    ServiceLeftAddress(ObjectRef),
    /// Someone else's firewall is still on each of these servers.
    FirewallApplied(FirewallId, Vec<ServerId>),
    /// The server has no firewall but these.
    NoOtherFirewall(ServerId, Vec<FirewallId>),
    /// No Node of this name has this pod range.
    PodRangeUnused {
        node: String,
        range: ipnet::Ipv4Net,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Hetzner(Write),
    /// The string is the `resourceVersion` that the change was planned from.
    Node(ObjectRef, String, NodeChange),
    Service(ObjectRef, String, ServiceChange),
    Helper(Box<HelperChange>),
    Gate(ObjectRef, GateChange),
    /// A CertificateSigningRequest, at this `resourceVersion`.
    Approve(ObjectRef, String),
    /// Sets or clears the warning condition of a Node or Service.
    Condition(ObjectRef, Option<Warning>),
    Record(Mark),
    Verify(Check),
    Announce(Notice),
}

impl Step {
    pub fn node(node: &Seen<Node>, change: NodeChange) -> Self {
        Self::Node(node.reference.clone(), node.version.clone(), change)
    }

    pub fn service(service: &Seen<Service>, change: ServiceChange) -> Self {
        Self::Service(service.reference.clone(), service.version.clone(), change)
    }

    /// `None` for our own bookkeeping, which changes nothing that an operator runs.
    pub fn describe(&self) -> Option<String> {
        match self {
            Self::Hetzner(write) => Some(write.to_string()),
            Self::Node(_, _, change) => Some(change.to_string()),
            Self::Service(_, _, change) => Some(change.to_string()),
            Self::Helper(change) => Some(change.to_string()),
            Self::Gate(_, GateChange::Open) => Some("open the readiness gate".into()),
            Self::Gate(_, GateChange::KeepShut { waits_for }) => {
                Some(format!("keep the readiness gate shut ({waits_for})"))
            }
            Self::Approve(request, _) => {
                Some(format!("approve certificate request {}", request.name))
            }
            Self::Condition(..) | Self::Record(_) | Self::Verify(_) | Self::Announce(_) => None,
        }
    }

    /// What it does, in words that follow "cannot".
    pub fn purpose(&self) -> String {
        match self {
            Self::Gate(pod, GateChange::Open) => {
                format!("open the readiness gate of pod {}", pod.key())
            }
            Self::Gate(pod, GateChange::KeepShut { .. }) => {
                format!("note what pod {} waits for", pod.key())
            }
            Self::Helper(change) => match change.as_ref() {
                HelperChange::PutSlice { helper, .. } => {
                    format!("write the endpoints of helper Service {}", helper.name)
                }
                other => other.to_string(),
            },
            Self::Condition(..) => "update the warning condition".into(),
            Self::Verify(Check::LoadBalancerUnchanged(balancer)) => {
                format!(
                    "confirm the state of load balancer {:?} before changing it",
                    balancer.name
                )
            }
            Self::Verify(Check::FloatingIpUnchanged(ip)) => {
                format!("confirm the state of {ip} before changing it")
            }
            Self::Verify(Check::ServiceLeft(service) | Check::ServiceLeftAddress(service)) => {
                format!("confirm that {service} has left")
            }
            Self::Verify(Check::FirewallApplied(id, _)) => {
                format!("confirm that firewall {id} is applied before adding hccmd's")
            }
            Self::Verify(Check::NoOtherFirewall(server, _)) => {
                format!(
                    "confirm that server {server} has no other firewall before removing hccmd's"
                )
            }
            Self::Verify(Check::PodRangeUnused { node, range }) => {
                format!("confirm that Node {node} has given up {range} before removing its route")
            }
            _ => self.describe().unwrap_or_else(|| "record a change".into()),
        }
    }

    /// The Node or Service that it names.
    fn object(&self) -> Option<&ObjectRef> {
        match self {
            Self::Node(object, ..)
            | Self::Service(object, ..)
            | Self::Condition(object, _)
            | Self::Announce(Notice { object, .. })
            | Self::Verify(Check::ServiceLeft(object) | Check::ServiceLeftAddress(object)) => {
                Some(object)
            }
            _ => None,
        }
    }

    /// Its description, and the text of a warning too.
    fn content(&self) -> Option<String> {
        match self {
            Self::Condition(_, warning) => Some(format!("{warning:?}")),
            _ => self.describe(),
        }
    }

    /// `None` unless it writes to a Node, Service, slice or pod.
    pub fn imprint(&self) -> Option<Imprint> {
        let place = match self {
            Self::Node(node, _, change) => {
                format!("{} {:?}", node.uid.0, std::mem::discriminant(change))
            }
            Self::Service(object, ..) | Self::Gate(object, _) | Self::Approve(object, _) => {
                object.uid.0.clone()
            }
            Self::Condition(object, _) => format!("{} warning", object.uid.0),
            Self::Helper(change) => change.key(),
            Self::Hetzner(_) | Self::Record(_) | Self::Verify(_) | Self::Announce(_) => {
                return None;
            }
        };
        let content = match self {
            Self::Helper(change) => change.content(),
            _ => self.content()?,
        };
        Some(Imprint {
            place: crate::text::stable_hash(&[&place]),
            content: crate::text::stable_hash(&[&content]),
        })
    }

    pub fn system(&self) -> &'static str {
        if matches!(self, Self::Hetzner(_)) {
            "hetzner"
        } else {
            "kubernetes"
        }
    }
}

/// What a write to Kubernetes leaves where. The same twice in a row means that the first did not
/// last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Imprint {
    pub place: u64,
    pub content: u64,
}

/// The first step that fails ends the job, and the next plan decides what follows.
#[derive(Clone, Debug)]
pub struct Job {
    pub subject: String,
    pub claims: Vec<Claim>,
    pub steps: Vec<Step>,
    /// Who hears of trouble with steps that name no Node or Service.
    audience: Option<ObjectRef>,
    /// Set by the schedule: how often in a row it has failed.
    pub failures: u32,
    /// Set by the schedule: one of its writes has been made again and again.
    pub is_contested: bool,
}

impl Job {
    pub fn new(subject: String, claims: impl IntoIterator<Item = Claim>, steps: Vec<Step>) -> Self {
        Self {
            subject,
            claims: claims.into_iter().collect(),
            steps,
            audience: None,
            failures: 0,
            is_contested: false,
        }
    }

    pub fn concerning(self, object: &ObjectRef) -> Self {
        Self {
            audience: Some(object.clone()),
            ..self
        }
    }

    /// The warnings for one of its steps that does not succeed: to the object at fault, and to all
    /// whose steps wait behind it. None for Hetzner's writes, which the planners tell of from their
    /// history, and for the ledger's.
    pub fn trouble(&self, step: &Step, cause: &str) -> Vec<Notice> {
        let reason = match step {
            Step::Hetzner(_) | Step::Record(_) | Step::Announce(_) => return Vec::new(),
            Step::Helper(_) | Step::Gate(..) => Reason::ZeroDowntimeUnavailable,
            Step::Verify(Check::PodRangeUnused { .. }) => Reason::FailedToCreateRoute,
            Step::Verify(Check::FloatingIpUnchanged(_) | Check::ServiceLeftAddress(_)) => {
                Reason::FloatingIPFailed
            }
            Step::Verify(Check::FirewallApplied(..) | Check::NoOtherFirewall(..)) => {
                Reason::FirewallFailed
            }
            Step::Approve(..) => Reason::KubeletCertificatePending,
            Step::Verify(_) => Reason::SyncLoadBalancerFailed,
            Step::Node(..) | Step::Service(..) | Step::Condition(..) => {
                Reason::KubernetesWriteFailed
            }
        };
        let Some(first) = self.audience_of(step) else {
            return Vec::new();
        };
        let message = format!("Cannot {}: {cause}", step.purpose());
        let mut notices = vec![Notice::new(&first, reason, &message)];
        for other in self.steps.iter().filter_map(Step::object) {
            if notices.iter().all(|notice| notice.object != *other) {
                notices.push(Notice::new(
                    other,
                    reason,
                    format!("It waits for {first}. {message}"),
                ));
            }
        }
        notices
    }

    fn audience_of(&self, step: &Step) -> Option<ObjectRef> {
        // What a check is about may be gone, while those who are to hear of the job's work wait for
        // it.
        let announced = self
            .steps
            .iter()
            .filter(|step| matches!(step, Step::Announce(_)))
            .find_map(Step::object);
        let waiting = self.audience.as_ref().or(announced);
        match step {
            Step::Verify(Check::PodRangeUnused { node, .. }) if waiting.is_none() => {
                Some(ObjectRef {
                    namespace: None,
                    name: node.clone(),
                    uid: Uid(String::new()),
                })
            }
            Step::Verify(_) => waiting
                .or_else(|| self.steps.iter().find_map(Step::object))
                .cloned(),
            _ => step.object().or(waiting).cloned(),
        }
    }

    /// Empty for work at Hetzner, whose writes have a history of their own.
    pub fn imprints(&self) -> Vec<Imprint> {
        if self.writes_to().is_some() {
            Vec::new()
        } else {
            self.steps.iter().filter_map(Step::imprint).collect()
        }
    }

    pub fn on(object: &ObjectRef, steps: Vec<Step>) -> Self {
        Self::new(
            object.to_string(),
            [Claim::Object(object.uid.clone())],
            steps,
        )
    }

    pub fn concerns(&self, object: &ObjectRef) -> bool {
        self.claims.contains(&Claim::Object(object.uid.clone()))
            || self.subject == object.to_string()
            || self.steps.iter().any(|step| step.object() == Some(object))
    }

    /// Its writes to Hetzner.
    pub fn writes(&self) -> impl Iterator<Item = &Write> {
        self.steps.iter().filter_map(|step| match step {
            Step::Hetzner(write) => Some(write),
            _ => None,
        })
    }

    /// The kind of item that it writes to at Hetzner.
    pub fn writes_to(&self) -> Option<Kind> {
        self.writes().next().map(|write| write.place().0)
    }

    /// Whether it is slowed down even if other changes come between its repeats. Endpoints and
    /// gates rightly go back and forth, and Hetzner's writes have a history of their own.
    pub fn may_be_contested(&self) -> bool {
        self.writes_to().is_none()
            && self.steps.iter().any(|step| {
                matches!(
                    step,
                    Step::Node(..) | Step::Service(..) | Step::Condition(..)
                )
            })
    }

    /// Equal for jobs that would make the same changes.
    pub fn signature(&self) -> u64 {
        let changes: Vec<String> = self.steps.iter().filter_map(Step::content).collect();
        let claims = format!("{:?}", self.claims);
        crate::text::stable_hash(
            &changes
                .iter()
                .chain([&claims])
                .map(String::as_str)
                .collect::<Vec<&str>>(),
        )
    }
}
