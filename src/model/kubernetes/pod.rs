//! Pods, as far as readiness gates and draining need them.

use std::{collections::BTreeSet, net::Ipv4Addr, time::Duration};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::{api::core::v1 as core, apimachinery::pkg::util::intstr::IntOrString};
use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    condition::{self, Condition},
    kinds::{Description, Need, Watched},
    service::Service,
    store::{Seen, Slim},
    wire::Wire,
};
use crate::Labels;

pub const GATE: &str = "hccmd/load-balancer-ready";

/// The pods that are kept, beside those behind a shut gate.
pub type Scope = BTreeSet<Selection>;

/// The pods that one Service selects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selection {
    pub namespace: String,
    pub labels: Labels,
}

impl Selection {
    pub fn contains(&self, pod: &Pod) -> bool {
        pod.namespace == self.namespace
            && self
                .labels
                .iter()
                .all(|(key, value)| pod.labels.get(key) == Some(value))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Gate {
    Absent,
    /// With the reason that its condition gives.
    Shut(String),
    Open,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub namespace: String,
    pub labels: Labels,
    pub node: String,
    /// Hetzner's load balancers reach Nodes over IPv4.
    pub ipv4: Option<Ipv4Addr>,
    /// Its containers and every gate but ours are ready.
    pub is_serving: bool,
    pub gate: Gate,
    pub terminating_since: Option<Timestamp>,
    pub grace: Duration,
    pub containers: Vec<Container>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    pub ports: Vec<ContainerPort>,
    pub pre_stop_sleep: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerPort {
    name: String,
    container_port: u16,
}

impl Pod {
    pub fn is_selected_by(&self, service: &Seen<Service>) -> bool {
        service.reference.namespace.as_ref() == Some(&self.namespace)
            && !service.selector.is_empty()
            && service
                .selector
                .iter()
                .all(|(key, value)| self.labels.get(key) == Some(value))
    }

    pub fn port(&self, target: &IntOrString) -> Option<u16> {
        match target {
            IntOrString::Int(number) => (*number).try_into().ok(),
            IntOrString::String(name) => self
                .containers
                .iter()
                .flat_map(|container| &container.ports)
                .find(|port| port.name == *name)
                .map(|port| port.container_port),
        }
    }

    /// How long it goes on serving these ports after its deletion.
    pub fn lingers(&self, ports: &[u16]) -> Duration {
        let serves = |container: &Container| {
            container
                .ports
                .iter()
                .any(|port| ports.contains(&port.container_port))
        };
        let sleeps = |all: &mut dyn Iterator<Item = &Container>| {
            all.map(|container| container.pre_stop_sleep)
                .collect::<Vec<Duration>>()
        };
        // Ports need not be declared. Then the container that sleeps is taken to be the server.
        let declared = sleeps(&mut self.containers.iter().filter(|container| serves(container)))
            .into_iter()
            .min();
        declared
            .or_else(|| sleeps(&mut self.containers.iter()).into_iter().max())
            .unwrap_or_default()
            .min(self.grace)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum GateChange {
    Open,
    KeepShut { waits_for: String },
}

impl GateChange {
    pub fn patch(&self) -> Json {
        match self {
            Self::Open => condition::patch(GATE, true, "LoadBalancerReady", ""),
            Self::KeepShut { waits_for } => {
                condition::patch(GATE, false, "WaitingForLoadBalancer", waits_for)
            }
        }
    }
}

pub type PodWire = Wire<core::Pod, Spec, Status>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    node_name: String,
    termination_grace_period_seconds: Option<i64>,
    readiness_gates: Vec<core::PodReadinessGate>,
    pub containers: Vec<WireContainer>,
    init_containers: Vec<WireContainer>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WireContainer {
    pub image: String,
    ports: Vec<ContainerPort>,
    lifecycle: Lifecycle,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Lifecycle {
    pre_stop: Hook,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Hook {
    sleep: Option<core::SleepAction>,
    exec: core::ExecAction,
}

impl Hook {
    /// Knows the `sleep` action, and `sleep N` anywhere in a command.
    fn sleep(&self) -> Duration {
        let command = self.exec.command.as_deref().unwrap_or_default().join(" ");
        let words: Vec<&str> = command
            .split(|c: char| c.is_whitespace() || ";&|'\"".contains(c))
            .filter(|word| !word.is_empty())
            .collect();
        let sleeps = words
            .windows(2)
            .filter(|pair| pair[0].rsplit('/').next() == Some("sleep"));
        let in_command = sleeps
            .filter_map(|pair| pair[1].trim_end_matches('s').parse::<u32>().ok())
            .max();
        let seconds = self
            .sleep
            .as_ref()
            .and_then(|action| action.seconds.try_into().ok())
            .or(in_command);
        Duration::from_secs(seconds.unwrap_or(0).into())
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub phase: String,
    #[serde(rename = "podIPs")]
    pod_ips: Vec<core::PodIP>,
    conditions: Vec<Condition>,
}

impl Watched for Pod {
    const ABOUT: Description = Description {
        plural: "pods",
        selector: None,
        need: Need::WithPods,
    };

    /// The API server cannot select pods by readiness gate, so all pass by.
    fn matters(&self, scope: &Scope) -> bool {
        matches!(self.gate, Gate::Shut(_)) || scope.iter().any(|selection| selection.contains(self))
    }
}

impl Slim for Pod {
    type Wire = PodWire;

    fn slim(
        Wire {
            metadata,
            spec,
            status,
            ..
        }: PodWire,
    ) -> Option<Self> {
        if matches!(status.phase.as_str(), "Succeeded" | "Failed") {
            return None;
        }
        let condition = |kind: &str| Condition::find(&status.conditions, kind);
        let is_true = |kind: &str| condition(kind).is_some_and(Condition::is_true);
        let gates = || {
            spec.readiness_gates
                .iter()
                .map(|gate| gate.condition_type.as_str())
        };
        let gate = match gates().any(|gate| gate == GATE) {
            false => Gate::Absent,
            true if is_true(GATE) => Gate::Open,
            true => Gate::Shut(
                condition(GATE)
                    .map(|condition| condition.message.clone())
                    .unwrap_or_default(),
            ),
        };
        let grace = metadata
            .deletion_grace_period_seconds
            .or(spec.termination_grace_period_seconds)
            .unwrap_or(30)
            .clamp(0, 1 << 30);
        let container = |wire: WireContainer| Container {
            pre_stop_sleep: wire.lifecycle.pre_stop.sleep(),
            ports: wire.ports,
        };
        Some(Self {
            namespace: metadata.namespace.unwrap_or_default(),
            labels: metadata.labels.unwrap_or_default(),
            ipv4: status
                .pod_ips
                .iter()
                .find_map(|address| address.ip.parse().ok()),
            is_serving: is_true("ContainersReady")
                && gates().filter(|gate| *gate != GATE).all(is_true),
            gate,
            // The deletion timestamp is the end of the grace period.
            terminating_since: metadata.deletion_timestamp.map(|end| {
                end.0
                    .checked_sub(SignedDuration::from_secs(grace))
                    .unwrap_or(end.0)
            }),
            grace: Duration::from_secs(grace.unsigned_abs()),
            node: spec.node_name,
            containers: spec
                .containers
                .into_iter()
                .chain(spec.init_containers)
                .map(container)
                .collect(),
        })
    }
}
