//! Feeds the snapshot from Kubernetes.

use std::{collections::BTreeSet, time::Duration, time::Instant};

use futures::{StreamExt, stream::BoxStream};
use kube::{
    Api, Client,
    runtime::watcher::{Config, Event},
};

use crate::{
    cluster::{
        helper::{SLICE_SELECTOR, SliceWire},
        node::NodeWire,
        pod::{Gate, Pod, PodWire, Selection},
        service::ServiceWire,
        watch::{RETRY, events},
    },
    plan::Snapshot,
    telemetry::health::{Dependency, HEALTH},
};

/// Without any Service in zero-downtime mode, a refusal to list pods is no trouble.
const IDLE_RETRY: Duration = Duration::from_secs(60);

pub enum Input {
    Node(Result<Event<NodeWire>, String>),
    Service(Result<Event<ServiceWire>, String>),
    Pod(Result<Event<PodWire>, String>),
    Slice(Result<Event<SliceWire>, String>),
}

pub struct Watches {
    client: Client,
    core: BoxStream<'static, Input>,
    pods: BoxStream<'static, Input>,
    /// `None` until pods are watched.
    scope: Option<BTreeSet<Selection>>,
    pods_are_listed: bool,
    /// Why Nodes or Services cannot be listed.
    pub error: Option<String>,
}

impl Watches {
    pub fn new(client: Client) -> Self {
        let nodes = events(Api::all(client.clone()), Config::default(), RETRY).map(Input::Node);
        let services = events(Api::all(client.clone()), Config::default(), RETRY).map(Input::Service);
        let (core, pods) =
            (futures::stream::select(nodes, services).boxed(), futures::stream::pending().boxed());
        Self { client, core, pods, scope: None, pods_are_listed: false, error: None }
    }

    /// The API server cannot select pods by readiness gate, so all pass by and only those that matter
    /// are kept. A new selection takes a new list.
    pub fn follow_pods(&mut self, scope: Option<&BTreeSet<Selection>>) {
        let Some(scope) = scope.filter(|&scope| self.scope.as_ref() != Some(scope)) else { return };
        let retry = if scope.is_empty() { IDLE_RETRY } else { RETRY * 4 };
        let pods = events(Api::all(self.client.clone()), Config::default(), retry).map(Input::Pod);
        let slices = events(Api::all(self.client.clone()), Config::default().labels(SLICE_SELECTOR), retry)
            .map(Input::Slice);
        (self.pods, self.scope, self.pods_are_listed) =
            (futures::stream::select(pods, slices).boxed(), Some(scope.clone()), false);
    }

    /// Whether each watch has delivered its list, or its error.
    pub fn have_answered(&self, snapshot: &Snapshot) -> bool {
        let pods = self.scope.is_none()
            || self.pods_are_listed && snapshot.slices.synced
            || snapshot.pod_watch_error.is_some();
        snapshot.nodes.synced && snapshot.services.synced && pods
    }

    pub async fn next(&mut self) -> Option<Input> {
        tokio::select! {
            input = self.core.next() => input,
            input = self.pods.next() => input,
        }
    }

    /// Returns whether the snapshot changed.
    pub fn observe(&mut self, input: Input, snapshot: &mut Snapshot) -> bool {
        let now = Instant::now();
        let (kind, changed) = match input {
            Input::Node(event) => ("Nodes", event.map(|event| snapshot.nodes.observe(event, now, |_| true))),
            Input::Service(event) => {
                ("Services", event.map(|event| snapshot.services.observe(event, now, |_| true)))
            }
            Input::Slice(event) => {
                ("EndpointSlices", event.map(|event| snapshot.slices.observe(event, now, |_| true)))
            }
            Input::Pod(event) => {
                let scope = || self.scope.iter().flatten();
                if matches!(event, Ok(Event::InitDone)) {
                    (snapshot.pod_scope, self.pods_are_listed) = (scope().cloned().collect(), true);
                }
                let matters = |pod: &Pod| {
                    matches!(pod.gate, Gate::Shut(_)) || scope().any(|selection| selection.contains(pod))
                };
                ("pods", event.map(|event| snapshot.pods.observe(event, now, matters)))
            }
        };
        // A watch announces a new list before each attempt at it, which clears nothing.
        if changed == Ok(false) {
            return false;
        }
        if matches!(kind, "Nodes" | "Services") {
            self.error = changed.clone().err().map(|cause| format!("waiting to list {kind}: {cause}"));
            HEALTH.set_wait(Dependency::Watch(kind), self.error.clone());
            return changed.is_ok();
        }
        let prefix = format!("Cannot list {kind}");
        match changed {
            Ok(_) => drop(snapshot.pod_watch_error.take_if(|error| error.starts_with(&prefix))),
            Err(cause) if snapshot.pod_watch_error.is_none() => {
                snapshot.pod_watch_error = Some(format!("{prefix}: {cause}"))
            }
            Err(_) => return false,
        }
        true
    }
}
