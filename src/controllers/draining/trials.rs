//! Whether the load balancer reaches the check helper at all.
//!
//! A firewall may let the Service's own NodePort in and not the helper's. Only trying it tells.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use super::subject::Subject;
use crate::{
    model::{
        hetzner::Listener,
        kubernetes::{
            helper::Role,
            pod::{Gate, Pod},
            store::Seen,
        },
    },
    plan::Snapshot,
};

const SHORTEST_TRIAL: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct Trials {
    /// When a list of the load balancers would decide one of them.
    pub read_due: Option<Instant>,
    /// By the listener's port.
    trials: BTreeMap<u16, Trial>,
}

#[derive(Clone, Copy)]
enum Trial {
    Running {
        since: Instant,
    },
    Passed,
    /// Another try would cost another outage, so it waits until the Service is changed.
    Failed {
        node_port: u16,
        at: Instant,
    },
    /// The Service's own NodePort fails too. The helper gets another try once that passes.
    Inconclusive {
        node_port: u16,
    },
}

#[derive(PartialEq)]
enum Verdict {
    Unknown,
    SomePass,
    AllFail,
}

impl Trials {
    /// The NodePort of a check that no target passed.
    pub fn unanswered(&self) -> Option<u16> {
        self.trials.values().find_map(|trial| match *trial {
            Trial::Failed { node_port, .. } | Trial::Inconclusive { node_port } => Some(node_port),
            Trial::Running { .. } | Trial::Passed => None,
        })
    }

    pub fn update(&mut self, snapshot: &Snapshot, subject: &Subject<'_>) {
        self.read_due = None;
        let earlier = std::mem::take(&mut self.trials);
        for listener in &subject.listeners {
            let port = listener.listen_port;
            let trial = self.next(snapshot, subject, listener, earlier.get(&port).copied());
            self.trials.extend(trial.map(|trial| (port, trial)));
        }
    }

    fn next(
        &mut self,
        snapshot: &Snapshot,
        subject: &Subject<'_>,
        listener: &Listener,
        trial: Option<Trial>,
    ) -> Option<Trial> {
        let port = listener.listen_port;
        let is_wired = subject.is_wired(listener, Role::Check);
        match trial {
            Some(Trial::Failed { at, .. }) if at < subject.service.changed => None,
            Some(Trial::Failed { node_port, at }) if !is_wired => {
                let fails_too = self.verdict_after(snapshot, subject, port, at) == Verdict::AllFail;
                if fails_too {
                    Some(Trial::Inconclusive { node_port })
                } else {
                    trial
                }
            }
            Some(Trial::Inconclusive { .. }) if verdict(subject, port) == Verdict::SomePass => None,
            Some(Trial::Failed { .. } | Trial::Inconclusive { .. }) => trial,
            _ if !is_wired => None,
            Some(Trial::Passed) => trial,
            None => self.next(
                snapshot,
                subject,
                listener,
                Some(Trial::Running {
                    since: snapshot.now,
                }),
            ),
            Some(Trial::Running { since }) => {
                let Some(ready_since) = has_ready_pod_since(subject, port) else {
                    return trial;
                };
                match self.verdict_after(snapshot, subject, port, since.max(ready_since)) {
                    Verdict::Unknown => trial,
                    Verdict::SomePass => Some(Trial::Passed),
                    Verdict::AllFail => Some(Trial::Failed {
                        node_port: listener.health_check.port,
                        at: snapshot.now,
                    }),
                }
            }
        }
    }

    /// Health has no timestamp, so only a read begun well after a change can be about it.
    fn verdict_after(
        &mut self,
        snapshot: &Snapshot,
        subject: &Subject<'_>,
        port: u16,
        change: Instant,
    ) -> Verdict {
        let lag = snapshot.settings.detection_time.0 + snapshot.settings.report_lag.0;
        let due = change + (lag * 2).max(SHORTEST_TRIAL);
        if snapshot.is_read_since(&subject.source, due) {
            return verdict(subject, port);
        }
        self.read_due = self.read_due.into_iter().chain([due]).min();
        Verdict::Unknown
    }
}

fn verdict(subject: &Subject<'_>, port: u16) -> Verdict {
    let states = || subject.health(port).map(|(_, state)| state);
    if states().any(|state| state.passes()) {
        Verdict::SomePass
    } else if states().next().is_some() && states().all(|state| state.fails()) {
        Verdict::AllFail
    } else {
        Verdict::Unknown
    }
}

/// Since when the Service's own NodePort would have had a pod to show. A gated one is the gate's to
/// judge.
fn has_ready_pod_since(subject: &Subject<'_>, port: u16) -> Option<Instant> {
    let is_ready = |pod: &Seen<Pod>| {
        pod.is_serving
            && pod.terminating_since.is_none()
            && !matches!(pod.gate, Gate::Shut(_))
            && subject.is_on_ready_node(pod)
            && (subject.keeps(&pod.node) || !subject.service.local_traffic)
            && subject.pod_ports(pod).contains_key(&port)
    };
    subject
        .pods
        .iter()
        .copied()
        .filter(|pod| is_ready(pod))
        .map(|pod| pod.changed)
        .min()
}
