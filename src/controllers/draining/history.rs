//! When the helpers came to say what they say.
//!
//! It is not stored: after a restart every wait starts over, which errs on the safe side.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use super::{
    cluster_policy,
    faults::{self, Drain, Fault},
    helpers,
    subject::{ANNOTATION, HelperPort, Subject},
    trust::Trust,
};
use crate::{
    controllers::services::request::Request,
    model::kubernetes::{Uid, helper::Role},
    plan::Snapshot,
};

#[derive(Default)]
pub struct History {
    tracks: BTreeMap<Uid, Track>,
}

/// What is remembered of one Service's helpers.
#[derive(Clone)]
pub(super) struct Track {
    pub trust: Trust,
    /// Since when only Nodes with an endpoint of their own have passed the check.
    pub selective_since: Option<Instant>,
    /// When each Node lately lost its last endpoint in the check.
    pub withdrawals: BTreeMap<String, Instant>,
    /// With policy Cluster, when a Node last began to leave.
    pub node_departed_at: Instant,
    staying_nodes: BTreeSet<String>,
    checked_nodes: BTreeSet<String>,
    /// Since when each pod has been in the check.
    pub checked_pods: BTreeMap<Uid, Instant>,
    node_ports: BTreeMap<HelperPort, LastPort>,
}

#[derive(Clone, Copy)]
pub(super) struct LastPort {
    pub number: u16,
    pub seen_at: Instant,
}

impl History {
    pub fn update(&mut self, snapshot: &Snapshot) {
        if !snapshot.settings.zero_downtime_enabled
            || self.tracks.is_empty() && !is_mentioned(snapshot)
        {
            return;
        }
        if !snapshot.objects.are_known() {
            return self
                .tracks
                .values_mut()
                .for_each(|track| track.trust.forget_faults());
        }
        let requests = Request::read_all(snapshot);
        let earlier = std::mem::take(&mut self.tracks);
        for request in &requests {
            let known = earlier.get(request.service.uid());
            let Some(subject) = Subject::of(snapshot, known, &requests, request) else {
                continue;
            };
            let mut track = known.cloned().unwrap_or_else(|| Track::new(snapshot.now));
            track.update(snapshot, &subject);
            self.tracks.insert(subject.uid().clone(), track);
        }
    }

    pub(super) fn of(&self, owner: &Uid) -> Option<&Track> {
        self.tracks.get(owner)
    }
}

fn is_mentioned(snapshot: &Snapshot) -> bool {
    snapshot.settings.service_defaults.zero_downtime
        || snapshot
            .objects
            .services
            .iter()
            .any(|one| one.labelled_as.is_some() || one.annotations.contains_key(ANNOTATION))
}

impl Track {
    fn new(now: Instant) -> Self {
        Self {
            trust: Trust::default(),
            selective_since: None,
            withdrawals: BTreeMap::new(),
            node_departed_at: now,
            staying_nodes: BTreeSet::new(),
            checked_nodes: BTreeSet::new(),
            checked_pods: BTreeMap::new(),
            node_ports: BTreeMap::new(),
        }
    }

    /// The NodePort that a listener uses, or else the one that the helper was last seen with.
    pub fn last_node_port(&self, port: HelperPort) -> Option<LastPort> {
        self.node_ports.get(&port).copied()
    }

    fn update(&mut self, snapshot: &Snapshot, subject: &Subject<'_>) {
        self.note_node_ports(subject, snapshot.now);
        self.note_check(snapshot, subject);
        if !subject.service.local_traffic {
            self.note_departures(snapshot, subject);
        }
        let may_drain =
            snapshot.now < self.node_departed_at + cluster_policy::longest_drain(snapshot);
        let drain = if may_drain {
            Drain::MayBeUnderWay
        } else {
            Drain::Over
        };
        let awaits_list = subject
            .roles()
            .iter()
            .any(|&role| helpers::awaits_listeners(snapshot, subject, Some(self), role));
        let faults = if snapshot.pod_watch_error.is_some() {
            Some(BTreeSet::from([Fault::Blind]))
        } else if subject.is_on && subject.pods_are_known && !awaits_list {
            Some(faults::find(snapshot, subject, drain))
        } else {
            None
        };
        self.trust.update(snapshot, subject, faults);
    }

    fn note_node_ports(&mut self, subject: &Subject<'_>, now: Instant) {
        self.node_ports
            .retain(|(_, port), _| subject.ports.contains_key(port));
        for role in Role::BOTH {
            for &port in subject.ports.keys() {
                let key = (role, port);
                let present = subject.node_port(role, port);
                let Some(number) = subject.used_ports.get(&key).copied().or(present) else {
                    continue;
                };
                let earlier = self.node_ports.get(&key).map(|last| last.seen_at);
                let seen_at = if present.is_some() {
                    now
                } else {
                    earlier.unwrap_or(now)
                };
                self.node_ports.insert(key, LastPort { number, seen_at });
            }
        }
    }

    fn note_check(&mut self, snapshot: &Snapshot, subject: &Subject<'_>) {
        let now = snapshot.now;
        let endpoints = subject.endpoints(Role::Check);
        let pods = endpoints
            .iter()
            .filter_map(|(_, endpoint)| endpoint.pod.as_ref());
        self.checked_pods = pods
            .map(|(_, uid)| {
                (
                    uid.clone(),
                    self.checked_pods.get(uid).copied().unwrap_or(now),
                )
            })
            .collect();

        let nodes: BTreeSet<String> = endpoints
            .iter()
            .map(|(_, endpoint)| endpoint.node.clone())
            .collect();
        self.withdrawals
            .retain(|_, at| now < *at + snapshot.settings.detection_time.0);
        self.withdrawals.extend(
            self.checked_nodes
                .difference(&nodes)
                .map(|node| (node.clone(), now)),
        );
        self.checked_nodes = nodes;

        let is_local = subject
            .helpers
            .get(&Role::Check)
            .is_some_and(|helper| helper.local_traffic);
        let is_selective = is_local && snapshot.objects.slices.synced;
        self.selective_since = is_selective.then(|| self.selective_since.unwrap_or(now));
    }

    fn note_departures(&mut self, snapshot: &Snapshot, subject: &Subject<'_>) {
        if self.staying_nodes.iter().any(|node| !subject.keeps(node)) {
            self.node_departed_at = snapshot.now;
        }
        let staying = snapshot
            .objects
            .nodes
            .iter()
            .filter(|node| !subject.excludes(node));
        self.staying_nodes = staying.map(|node| node.name().to_owned()).collect();
    }
}
