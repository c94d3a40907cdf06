//! Ordered steps on one resource.

use super::Source;
use crate::{
    cluster::{
        ObjectRef, Uid,
        condition::Warning,
        events::Notice,
        helper::HelperChange,
        ledger::Mark,
        node::{Node, NodeChange},
        service::{Service, ServiceChange},
        store::Seen,
    },
    hetzner::{
        model::{CertificateId, LoadBalancer, LoadBalancerId, NetworkId},
        write::Write,
    },
};

/// Two jobs with a claim in common never run at once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Claim {
    Object(Uid),
    LoadBalancer(LoadBalancerId),
    LoadBalancerName(String),
    KeptNote(LoadBalancerId),
    Network(NetworkId),
    Certificate(CertificateId),
    /// The certificate that a Service is about to get.
    CertificateOrder(Uid),
    /// One of a Service's helpers, by role.
    Helper(Uid, &'static str),
    NodeDeletion,
}

/// A fresh read that must agree with the snapshot before something is destroyed.
#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    LoadBalancerUnchanged(std::sync::Arc<LoadBalancer>),
    /// The Service no longer exists, or no longer wants a load balancer.
    ServiceLeft(ObjectRef),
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
    /// Says what a pod waits for, or opens its gate.
    Gate(ObjectRef, Option<String>),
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
            Self::Gate(_, None) => Some("open the readiness gate".into()),
            Self::Gate(_, Some(cause)) => Some(format!("keep the readiness gate shut ({cause})")),
            Self::Condition(..) | Self::Record(_) | Self::Verify(_) | Self::Announce(_) => None,
        }
    }

    pub fn system(&self) -> &'static str {
        if matches!(self, Self::Hetzner(_)) { "hetzner" } else { "kubernetes" }
    }
}

/// The first step that fails ends the job, and the next plan decides what follows.
#[derive(Clone, Debug)]
pub struct Job {
    pub subject: String,
    pub claims: Vec<Claim>,
    pub steps: Vec<Step>,
}

impl Job {
    pub fn new(subject: String, claims: impl IntoIterator<Item = Claim>, mut steps: Vec<Step>) -> Self {
        // Thousands may wait in the queue.
        steps.shrink_to_fit();
        Self { subject, claims: claims.into_iter().collect(), steps }
    }

    pub fn on(object: &ObjectRef, steps: Vec<Step>) -> Self {
        Self::new(object.to_string(), [Claim::Object(object.uid.clone())], steps)
    }

    /// What must be read again before this job's resources are planned for.
    pub fn outdates(&self) -> Option<Source> {
        self.steps.iter().find_map(|step| match step {
            Step::Hetzner(Write::AddRoute(..) | Write::DeleteRoute(..)) => Some(Source::Networks),
            Step::Hetzner(
                Write::CreateLoadBalancer(_) | Write::ChangeLoadBalancer(..) | Write::DeleteLoadBalancer(_),
            ) => Some(Source::LoadBalancers),
            Step::Hetzner(_) => Some(Source::Certificates),
            _ => None,
        })
    }

    /// Whether doing it again and again would mean a fight with another controller. Endpoints rightly
    /// go back and forth, and Hetzner's writes have a history of their own.
    pub fn may_be_contested(&self) -> bool {
        self.outdates().is_none()
            && self
                .steps
                .iter()
                .any(|step| matches!(step, Step::Node(..) | Step::Service(..) | Step::Condition(..)))
    }

    /// Equal for jobs that would make the same changes.
    pub fn signature(&self) -> u64 {
        let changes: Vec<String> = self.steps.iter().filter_map(Step::describe).collect();
        let claims = format!("{:?}", self.claims);
        crate::stable_hash(&changes.iter().chain([&claims]).map(String::as_str).collect::<Vec<&str>>())
    }
}
