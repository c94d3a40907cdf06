//! Feeds the snapshot from Kubernetes.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use futures::{StreamExt, stream::BoxStream};
use kube::{
    Api, Client,
    runtime::watcher::{Config, Event},
};

use crate::{
    clients::kubernetes::watch::{Decoded, Intake, Link, RETRY, Signal, follow},
    model::kubernetes::{
        helper::{SLICE_SELECTOR, Slice, SliceWire},
        node::{Node, NodeWire},
        pod::{Gate, Pod, PodWire, Selection},
        service::{Service, ServiceWire},
    },
    plan::Snapshot,
    telemetry::health::{Dependency, HEALTH},
};

/// Without any Service in zero-downtime mode, a refusal to list pods is no trouble.
const IDLE_RETRY: Duration = Duration::from_secs(60);

pub enum Input {
    Node(Signal<NodeWire>),
    Service(Signal<ServiceWire>),
    Pod(Signal<PodWire>),
    Slice(Signal<SliceWire>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Nodes,
    Services,
    Pods,
    Slices,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Nodes => "Nodes",
            Self::Services => "Services",
            Self::Pods => "pods",
            Self::Slices => "EndpointSlices",
        }
    }

    fn is_core(self) -> bool {
        matches!(self, Self::Nodes | Self::Services)
    }
}

pub struct Watches {
    client: Client,
    core: BoxStream<'static, Input>,
    pods: BoxStream<'static, Input>,
    /// `None` until pods are watched.
    scope: Option<BTreeSet<Selection>>,
    pods_are_listed: bool,
    intakes: (Intake<Node>, Intake<Service>, Intake<Slice>, Intake<Pod>),
    /// Why each kind cannot be listed.
    blind: BTreeMap<Kind, String>,
    /// Why Nodes or Services cannot be listed.
    pub error: Option<String>,
}

impl Watches {
    pub fn new(client: Client) -> Self {
        let nodes = follow(Api::all(client.clone()), Config::default(), RETRY).map(Input::Node);
        let services =
            follow(Api::all(client.clone()), Config::default(), RETRY).map(Input::Service);
        Self {
            client,
            core: futures::stream::select(nodes, services).boxed(),
            pods: futures::stream::pending().boxed(),
            scope: None,
            pods_are_listed: false,
            intakes: Default::default(),
            blind: BTreeMap::new(),
            error: None,
        }
    }

    /// The API server cannot select pods by readiness gate, so all pass by and only those that matter
    /// are kept. A new selection takes a new list.
    pub fn follow_pods(&mut self, scope: Option<&BTreeSet<Selection>>) {
        let Some(scope) = scope.filter(|&scope| self.scope.as_ref() != Some(scope)) else {
            return;
        };
        let retry = if scope.is_empty() {
            IDLE_RETRY
        } else {
            RETRY * 4
        };
        let pods = follow(Api::all(self.client.clone()), Config::default(), retry).map(Input::Pod);
        let slices = follow(
            Api::all(self.client.clone()),
            Config::default().labels(SLICE_SELECTOR),
            retry,
        )
        .map(Input::Slice);
        self.pods = futures::stream::select(pods, slices).boxed();
        self.scope = Some(scope.clone());
        self.pods_are_listed = false;
    }

    /// Whether each watch has delivered its list, or its error.
    pub fn have_answered(&self, snapshot: &Snapshot) -> bool {
        let pods = self.scope.is_none()
            || self.pods_are_listed && snapshot.objects.slices.synced
            || snapshot.pod_watch_error.is_some();
        snapshot.objects.nodes.synced && snapshot.objects.services.synced && pods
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
        match input {
            Input::Node(signal) => {
                self.take(Kind::Nodes, signal, snapshot, |watches, snapshot, event| {
                    watches
                        .intakes
                        .0
                        .take(event, &mut snapshot.objects.nodes, now, |_| true)
                })
            }
            Input::Service(signal) => self.take(
                Kind::Services,
                signal,
                snapshot,
                |watches, snapshot, event| {
                    watches
                        .intakes
                        .1
                        .take(event, &mut snapshot.objects.services, now, |_| true)
                },
            ),
            Input::Slice(signal) => self.take(
                Kind::Slices,
                signal,
                snapshot,
                |watches, snapshot, event| {
                    watches
                        .intakes
                        .2
                        .take(event, &mut snapshot.objects.slices, now, |_| true)
                },
            ),
            Input::Pod(signal) => self.take(Kind::Pods, signal, snapshot, Self::store_pod),
        }
    }

    fn take<W>(
        &mut self,
        kind: Kind,
        signal: Signal<W>,
        snapshot: &mut Snapshot,
        store: impl FnOnce(&mut Self, &mut Snapshot, Event<Decoded<W>>) -> bool,
    ) -> bool {
        match signal {
            Signal::Change(event) => {
                if matches!(event, Event::InitDone) {
                    self.blind.remove(&kind);
                    self.publish_blindness(snapshot);
                }
                store(self, snapshot, event)
            }
            Signal::Link(link) => {
                self.report(kind, &link);
                let Link::Blind(cause) = link else {
                    return false;
                };
                let is_news = self.blind.insert(kind, cause.clone()) != Some(cause);
                self.publish_blindness(snapshot);
                is_news
            }
            Signal::Time(at, time) => {
                snapshot.clock.witness(at, time);
                false
            }
        }
    }

    fn store_pod(&mut self, snapshot: &mut Snapshot, event: Event<Decoded<PodWire>>) -> bool {
        let selections = &self.scope;
        let scope = || selections.iter().flatten();
        if matches!(event, Event::InitDone) {
            snapshot.pod_scope = scope().cloned().collect();
            self.pods_are_listed = true;
        }
        let matters = |pod: &Pod| {
            matches!(pod.gate, Gate::Shut(_)) || scope().any(|selection| selection.contains(pod))
        };
        self.intakes
            .3
            .take(event, &mut snapshot.objects.pods, Instant::now(), matters)
    }

    /// Nothing is planned from a copy that cannot be renewed: it could open what has since been closed.
    fn publish_blindness(&mut self, snapshot: &mut Snapshot) {
        snapshot.objects.nodes.synced &= !self.blind.contains_key(&Kind::Nodes);
        snapshot.objects.services.synced &= !self.blind.contains_key(&Kind::Services);
        let core = self.blind.iter().find(|(kind, _)| kind.is_core());
        self.error = core.map(|(kind, cause)| format!("waiting to list {}: {cause}", kind.name()));
        let other = self.blind.iter().find(|(kind, _)| !kind.is_core());
        snapshot.pod_watch_error =
            other.map(|(kind, cause)| format!("Cannot list {}: {cause}", kind.name()));
    }

    fn report(&self, kind: Kind, link: &Link) {
        let is_needed =
            kind.is_core() || self.scope.as_ref().is_some_and(|scope| !scope.is_empty());
        let wait = if is_needed {
            link.wait_for(kind.name())
        } else {
            None
        };
        HEALTH.set_wait(Dependency::Watch(kind.name()), wait);
    }
}
