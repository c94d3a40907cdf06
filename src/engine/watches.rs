//! Feeds the snapshot from Kubernetes.

use std::{
    collections::{BTreeMap, BTreeSet},
    future::ready,
    time::{Duration, Instant},
};

use futures::{
    StreamExt,
    stream::{BoxStream, SelectAll},
};
use jiff::Timestamp;

use crate::{
    clients::kubernetes::{
        ApiServer,
        watch::{Delivery, Intake, Link, RETRY, Signal},
    },
    config::Settings,
    model::kubernetes::{
        backends::{self, ServiceNames},
        kinds::{ForKind, Kind, Need, Objects, Watched},
        pod::Scope,
    },
    plan::Snapshot,
    telemetry::health::{Dependency, HEALTH},
};

/// Without any Service in zero-downtime mode, a refusal to list pods is no trouble.
const IDLE_RETRY: Duration = Duration::from_secs(60);

/// Puts what has arrived into its store, and returns whether that has changed.
type Storing = Box<dyn FnOnce(&mut Objects, Instant) -> bool + Send>;

pub enum News {
    Changed(Storing),
    Listed(Kind, Storing),
    Link(Kind, Link),
    /// What the API server's clock showed at this instant.
    Time(Instant, Timestamp),
}

type Stream = BoxStream<'static, News>;

pub struct Watches<K> {
    server: K,
    always: SelectAll<Stream>,
    with_pods: SelectAll<Stream>,
    /// `None` until pods are watched.
    scope: Option<Scope>,
    with_floating_ips: SelectAll<Stream>,
    backend_scope: ServiceNames,
    /// The kinds whose present watch has not delivered a list yet.
    unlisted: BTreeSet<Kind>,
    /// Why each kind cannot be listed.
    blind: BTreeMap<Kind, String>,
}

impl<K: ApiServer> Watches<K> {
    pub fn new(server: K, settings: &Settings) -> Self {
        let mut watches = Self {
            server,
            always: SelectAll::new(),
            with_pods: SelectAll::new(),
            scope: None,
            with_floating_ips: SelectAll::new(),
            backend_scope: ServiceNames::new(),
            unlisted: BTreeSet::new(),
            blind: BTreeMap::new(),
        };
        watches.always = watches.follow(Need::Always, &Scope::new(), RETRY);
        if settings.approves_kubelets {
            let requests = watches.follow(Need::WithApproval, &Scope::new(), RETRY * 4);
            watches.always.extend(requests);
        } else {
            watches.report(Kind::SigningRequest, &Link::Live);
        }
        watches
    }

    /// A new scope takes new lists.
    pub fn follow_pods(&mut self, scope: &Scope) {
        if self.scope.as_ref() == Some(scope) {
            return;
        }
        let longest_pause = if scope.is_empty() {
            IDLE_RETRY
        } else {
            RETRY * 4
        };
        self.with_pods = self.follow(Need::WithPods, scope, longest_pause);
        self.scope = Some(scope.clone());
    }

    /// Without any Service, nothing is asked of the API server.
    pub fn follow_backends(&mut self, services: &ServiceNames, snapshot: &mut Snapshot) {
        if self.backend_scope == *services {
            return;
        }
        self.backend_scope.clone_from(services);
        snapshot
            .backend_scope
            .retain(|name| services.contains(name));
        if services.is_empty() {
            self.with_floating_ips.clear();
            self.unlisted.remove(&Kind::Backends);
            self.blind.remove(&Kind::Backends);
            self.report(Kind::Backends, &Link::Live);
            self.publish_blindness(snapshot);
        } else {
            self.with_floating_ips = self.follow(Need::WithFloatingIps, &Scope::new(), RETRY * 4);
        }
    }

    fn follow(&mut self, need: Need, scope: &Scope, longest_pause: Duration) -> SelectAll<Stream> {
        let mut streams = SelectAll::new();
        for &kind in Kind::ALL.iter().filter(|kind| kind.about().need == need) {
            self.unlisted.insert(kind);
            let selector = match need {
                Need::WithFloatingIps => Some(backends::selector(&self.backend_scope)),
                Need::Always | Need::WithPods | Need::WithApproval => {
                    kind.about().selector.map(Into::into)
                }
            };
            streams.push(kind.dispatch(Follow {
                server: &self.server,
                selector,
                scope: scope.clone(),
                longest_pause,
            }));
        }
        streams
    }

    /// Whether each watch has delivered its list, or one that can be done without has failed.
    pub fn have_answered(&self) -> bool {
        let mut needs = self.unlisted.iter().map(|kind| kind.about().need);
        needs.all(|need| need != Need::Always && self.blindness(need).is_some())
    }

    /// A kind that cannot be listed, and why.
    pub fn blindness(&self, need: Need) -> Option<(&'static str, &str)> {
        let (kind, cause) = self
            .blind
            .iter()
            .find(|(kind, _)| kind.about().need == need)?;
        Some((kind.about().plural, cause))
    }

    pub async fn next(&mut self) -> Option<News> {
        tokio::select! {
            biased;
            Some(news) = self.always.next() => Some(news),
            Some(news) = self.with_pods.next() => Some(news),
            Some(news) = self.with_floating_ips.next() => Some(news),
            else => None,
        }
    }

    /// Returns whether the snapshot changed.
    pub fn observe(&mut self, news: News, snapshot: &mut Snapshot, now: Instant) -> bool {
        match news {
            News::Changed(store) => store(&mut snapshot.objects, now),
            News::Listed(kind, store) => {
                self.unlisted.remove(&kind);
                self.blind.remove(&kind);
                self.publish_blindness(snapshot);
                if kind == Kind::Pod {
                    snapshot.pod_scope = self.scope.clone().unwrap_or_default();
                } else if kind == Kind::Backends {
                    snapshot.backend_scope.clone_from(&self.backend_scope);
                }
                store(&mut snapshot.objects, now)
            }
            News::Link(kind, link) => {
                self.report(kind, &link);
                let Link::Blind(cause) = link else {
                    return false;
                };
                // Nothing is planned from a copy that cannot be renewed: it could open what has
                // since been closed.
                if kind.about().need == Need::Always {
                    snapshot.objects.distrust(kind);
                }
                let is_news = self.blind.insert(kind, cause.clone()) != Some(cause);
                self.publish_blindness(snapshot);
                is_news
            }
            News::Time(at, time) => {
                snapshot.clock.witness(at, time);
                false
            }
        }
    }

    fn publish_blindness(&self, snapshot: &mut Snapshot) {
        let error = |need| {
            let (kind, cause) = self.blindness(need)?;
            Some(format!("Cannot list {kind}: {cause}"))
        };
        snapshot.pod_watch_error = error(Need::WithPods);
        snapshot.backend_watch_error = error(Need::WithFloatingIps);
    }

    fn report(&self, kind: Kind, link: &Link) {
        let about = kind.about();
        let has_pods = self.scope.as_ref().is_some_and(|scope| !scope.is_empty());
        let is_needed = about.need != Need::WithPods || has_pods;
        let wait = if is_needed {
            link.wait_for(about.plural)
        } else {
            None
        };
        HEALTH.set_wait(Dependency::Watch(about.plural), wait);
    }
}

struct Follow<'a, K> {
    server: &'a K,
    selector: Option<String>,
    scope: Scope,
    longest_pause: Duration,
}

impl<K: ApiServer> ForKind for Follow<'_, K> {
    type Output = Stream;

    fn run<T: Watched>(self) -> Stream {
        let Self {
            server,
            selector,
            scope,
            longest_pause,
        } = self;
        let mut intake = Intake::<T>::default();
        let news = move |signal| match signal {
            Signal::Change(event) => intake
                .take(event, |object| object.matters(&scope))
                .map(delivered),
            Signal::Link(link) => Some(News::Link(T::KIND, link)),
            Signal::Time(at, time) => Some(News::Time(at, time)),
        };
        let signals = server.watch::<T::Wire>(selector.as_deref(), longest_pause);
        signals.map(news).filter_map(ready).boxed()
    }
}

fn delivered<T: Watched>(delivery: Delivery<T>) -> News {
    let is_list = matches!(delivery, Delivery::All(_));
    let store: Storing = Box::new(|objects, now| delivery.store_in(T::store(objects), now));
    if is_list {
        News::Listed(T::KIND, store)
    } else {
        News::Changed(store)
    }
}
