//! Whether a pod's Node can still be running it. A pod stays Running for ever on a dead one.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use kube::{Api, Client};
use serde::{Deserialize, de::IgnoredAny};

use super::suspect::Suspect;
use crate::{
    Shared,
    model::kubernetes::wire::{LenientTime, Wire},
};

/// Containers run on while their kubelet restarts. This comes on top of Kubernetes's own patience.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    last_transition_time: Option<LenientTime>,
}

enum Kubelet {
    Ready,
    /// It still reports. HCCM runs on such a Node while the network waits for it.
    NotReady,
    /// For how long, as far as the Node says.
    Silent(Duration),
}

#[derive(PartialEq)]
pub enum Verdict {
    MayBeRunning,
    Stopped,
}

pub struct Vitals {
    nodes: Api<Wire<core::Node, IgnoredAny, Status>>,
    /// When each silent Node counts as dead. The time that it states may be any, and goes with it.
    dead_at: Shared<BTreeMap<String, Instant>>,
}

impl Vitals {
    pub fn new(client: Client) -> Self {
        Self {
            nodes: Api::all(client),
            dead_at: Shared::default(),
        }
    }

    /// Also notes when a silent Node will count as dead.
    pub async fn examine(&self, pod: &Suspect) -> kube::Result<Verdict> {
        if pod.node.is_empty() {
            return Ok(Verdict::MayBeRunning);
        }
        let kubelet = self.kubelet(&pod.node).await?;
        let is_overdue = pod.killed_at.is_some_and(|time| time <= Timestamp::now());
        let is_stopped = match kubelet {
            Kubelet::Ready | Kubelet::NotReady => {
                self.dead_at.lock().remove(&pod.node);
                is_overdue && matches!(kubelet, Kubelet::NotReady)
            }
            Kubelet::Silent(stated) => {
                let dead_at = self.note_silence(&pod.node, stated);
                is_overdue || dead_at <= Instant::now()
            }
        };
        Ok(if is_stopped {
            Verdict::Stopped
        } else {
            Verdict::MayBeRunning
        })
    }

    /// Returns when the Node counts as dead.
    fn note_silence(&self, node: &str, stated: Duration) -> Instant {
        let due = Instant::now() + PATIENCE.saturating_sub(stated);
        let mut dead_at = self.dead_at.lock();
        let earliest = dead_at.entry(node.into()).or_insert(due);
        *earliest = due.min(*earliest);
        *earliest
    }

    /// Forgets the Nodes that run none of these.
    pub fn narrow_to(&self, pods: &[Suspect]) {
        self.dead_at
            .lock()
            .retain(|node, _| pods.iter().any(|pod| pod.node == *node));
    }

    async fn kubelet(&self, name: &str) -> kube::Result<Kubelet> {
        let Some(node) = self.nodes.get_opt(name).await? else {
            return Ok(Kubelet::Silent(Duration::ZERO));
        };
        let Some(ready) = node
            .status
            .conditions
            .iter()
            .find(|condition| condition.r#type == "Ready")
        else {
            return Ok(Kubelet::NotReady);
        };
        Ok(match ready.status.as_str() {
            "True" => Kubelet::Ready,
            "Unknown" => {
                let age = ready
                    .last_transition_time
                    .map(|time| Timestamp::now().duration_since(time.0));
                Kubelet::Silent(age.and_then(|age| age.try_into().ok()).unwrap_or_default())
            }
            _ => Kubelet::NotReady,
        })
    }
}
