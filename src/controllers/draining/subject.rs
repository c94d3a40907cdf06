//! One Service in zero-downtime mode, with everything around it.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::{history::Track, trust::Standing};
use crate::{
    config::{Protocol, annotations::Annotations},
    controllers::services::{eligibility::exclusion, request::Request},
    model::{
        hetzner::{Health, Listener, LoadBalancer, Target},
        kubernetes::{
            ObjectRef, Uid,
            helper::{self, Helping, Role, helper_name, is_slice_name},
            node::Node,
            pod::{Pod, Selection},
            service::Service,
            slice::{Endpoint, Slice},
            store::Seen,
        },
    },
    plan::{Snapshot, Source},
};

pub const ANNOTATION: &str = "hccmd/zero-downtime";

/// One helper's side of one of the Service's ports.
pub type HelperPort = (Role, u16);

pub struct Subject<'a> {
    pub service: &'a Seen<Service>,
    /// False while it is being turned off: the helpers are kept current until the listeners have
    /// left them.
    pub is_on: bool,
    pub selection: Selection,
    pub pods: Vec<&'a Seen<Pod>>,
    pub pods_are_known: bool,
    /// From each served port to its target port.
    pub ports: BTreeMap<u16, &'a IntOrString>,
    pub helpers: BTreeMap<Role, &'a Seen<Service>>,
    pub balancer: Option<&'a LoadBalancer>,
    /// What shows its load balancer.
    pub source: Source,
    /// Whether anything that serves it has been read.
    pub is_looked_up: bool,
    /// The Service's own, as they are at Hetzner.
    pub listeners: Vec<&'a Listener>,
    /// Without Hetzner's word, the helpers must be taken to be in use.
    pub listeners_are_known: bool,
    /// The helpers' NodePorts that listeners use, even if a helper has lost them.
    pub used_ports: BTreeMap<HelperPort, u16>,
    /// What is remembered of its helpers.
    pub track: Option<&'a Track>,
    slices: BTreeMap<Role, Vec<&'a Seen<Slice>>>,
    snapshot: &'a Snapshot,
    node_filter: Annotations,
}

impl<'a> Subject<'a> {
    /// `None` if it neither asks for the mode nor has anything left of it.
    pub fn of(
        snapshot: &'a Snapshot,
        track: Option<&'a Track>,
        requests: &[Request<'a>],
        request: &Request<'a>,
    ) -> Option<Self> {
        let service = request.service;
        let is_asked = request.annotations.zero_downtime;
        let helper = |role| {
            Some((
                role,
                helper::find(&snapshot.objects.services, &service.reference, role)?,
            ))
        };
        let helpers: BTreeMap<Role, &Seen<Service>> =
            Role::BOTH.into_iter().filter_map(helper).collect();
        if !is_asked && helpers.is_empty() && track.is_none() {
            return None;
        }
        let is_on = (is_asked || request.is_invalid_in(ANNOTATION))
            && !request.is_leaving()
            && !service.selector.is_empty()
            && !request.ports.is_empty();

        let balancer = request.balancer(snapshot);
        let recorded = snapshot
            .ledger
            .record_of(request.uid())
            .and_then(|(_, record)| record.members.get(request.uid()));
        let is_own = |listener: &Listener| {
            recorded.is_none_or(|member| member.ports.contains(&listener.listen_port))
        };
        let selection = Selection {
            namespace: request.namespace().into(),
            labels: service.selector.clone(),
        };
        let served = service
            .ports
            .iter()
            .filter(|port| port.protocol == "TCP" && request.ports.contains_key(&port.port));
        let recorded_id = snapshot.ledger.record_of(request.uid()).map(|(id, _)| id);
        let source = match balancer.map(|balancer| balancer.id).or(recorded_id) {
            Some(id) => Source::item::<LoadBalancer>(id),
            None => request.by_name(),
        };
        let is_looked_up = match recorded_id {
            Some(_) => snapshot.was_read(&source),
            None => request.is_looked_up(snapshot),
        };
        let mut subject = Self {
            service,
            is_on,
            pods: snapshot
                .objects
                .pods
                .iter()
                .filter(|pod| selection.contains(pod))
                .collect(),
            pods_are_known: snapshot.objects.slices.synced
                && snapshot.pod_scope.contains(&selection)
                && !selection.labels.is_empty(),
            selection,
            ports: served.map(|port| (port.port, &port.target_port)).collect(),
            helpers,
            balancer,
            listeners: balancer
                .iter()
                .flat_map(|one| one.listeners.values())
                .filter(|listener| is_own(listener))
                .collect(),
            source,
            is_looked_up,
            listeners_are_known: is_looked_up
                && balancer.map_or(recorded.is_none(), |balancer| !balancer.unreadable),
            used_ports: BTreeMap::new(),
            track,
            slices: BTreeMap::new(),
            snapshot,
            node_filter: request
                .decider(snapshot, requests, "node-selector")
                .annotations
                .clone(),
        };
        subject.slices = Role::BOTH
            .map(|role| (role, subject.find_slices(role)))
            .into();
        subject.used_ports = subject.find_used_ports(request);
        let has_anything_left = !subject.helpers.is_empty() || !subject.used_ports.is_empty();
        (is_asked || has_anything_left).then_some(subject)
    }

    fn find_used_ports(&self, request: &Request<'_>) -> BTreeMap<HelperPort, u16> {
        let mut used = BTreeMap::new();
        for listener in &self.listeners {
            for role in Role::BOTH {
                let port = listener.listen_port;
                let pointed_at = port_for(listener, role);
                let present = self.node_port(role, port);
                let remembered = self
                    .track
                    .and_then(|track| track.last_node_port((role, port)));
                let was_lost = match remembered {
                    Some(remembered) => remembered.number == pointed_at,
                    None => {
                        self.is_on && present.is_none() && looks_rewired(request, listener, role)
                    }
                };
                if present == Some(pointed_at) || was_lost && !self.is_taken(pointed_at) {
                    used.insert((role, port), pointed_at);
                }
            }
        }
        used
    }

    /// Only Services of type LoadBalancer and helpers are known, so a free-looking one can still be
    /// refused.
    pub fn is_taken(&self, node_port: u16) -> bool {
        self.snapshot
            .objects
            .services
            .iter()
            .flat_map(|other| &other.ports)
            .any(|port| port.node_port == node_port)
    }

    pub fn uid(&self) -> &'a Uid {
        self.service.uid()
    }

    pub fn standing(&self) -> &'a Standing {
        self.track
            .map_or(&Standing::CatchingUp, |track| &track.trust.standing)
    }

    /// Since when the pod has been in the Service's check, if it is.
    pub fn published_at(&self, pod: &Uid) -> Option<Instant> {
        self.track?.checked_pods.get(pod).copied()
    }

    pub fn helping(&self, role: Role) -> Helping {
        Helping {
            owner: self.uid().clone(),
            role,
        }
    }

    pub fn helper_name(&self, role: Role) -> String {
        helper_name(self.service.name(), role)
    }

    /// The helpers that its listeners are to use.
    pub fn roles(&self) -> &'static [Role] {
        if self.service.local_traffic {
            &Role::BOTH
        } else {
            &[Role::Check]
        }
    }

    pub fn slices(&self, role: Role) -> impl Iterator<Item = &'a Seen<Slice>> {
        self.slices.get(&role).into_iter().flatten().copied()
    }

    /// Those that we named, and any other of ours that kube-proxy would add to the helper.
    fn find_slices(&self, role: Role) -> Vec<&'a Seen<Slice>> {
        let owner = &self.service.reference;
        let helper = self.helpers.get(&role);
        let belongs = |slice: &Seen<Slice>| {
            let feeds_helper = helper.is_some_and(|helper| slice.service == helper.name())
                && slice.reference.namespace == owner.namespace;
            feeds_helper || slice.helping.role == role && is_slice_of(owner, slice)
        };
        self.snapshot
            .objects
            .slices
            .iter()
            .filter(|slice| belongs(slice))
            .collect()
    }

    /// What kube-proxy has for the helper, each with its slice.
    pub fn endpoints(&self, role: Role) -> Vec<(&'a Slice, &'a Endpoint)> {
        let Some(helper) = self.helpers.get(&role) else {
            return Vec::new();
        };
        let feeding = self
            .slices(role)
            .filter(|slice| slice.service == helper.name());
        feeding
            .flat_map(|slice| {
                slice
                    .endpoints
                    .iter()
                    .map(|endpoint| (&slice.object, endpoint))
            })
            .collect()
    }

    pub fn node_port(&self, role: Role, port: u16) -> Option<u16> {
        let own = self
            .helpers
            .get(&role)?
            .ports
            .iter()
            .find(|own| own.port == port && own.node_port != 0)?;
        Some(own.node_port)
    }

    /// Whether a listener may still point at the helper.
    pub fn uses(&self, role: Role) -> bool {
        self.used_ports.keys().any(|&(used, _)| used == role)
            || !self.listeners_are_known && self.helpers.contains_key(&role)
    }

    pub fn uses_helpers(&self) -> bool {
        Role::BOTH.into_iter().any(|role| self.uses(role))
    }

    pub fn is_wired(&self, listener: &Listener, role: Role) -> bool {
        self.node_port(role, listener.listen_port) == Some(port_for(listener, role))
    }

    /// Whether only Nodes with a pod may pass the check, rather than every Node that stays.
    pub fn follows_pods(&self) -> bool {
        self.service.local_traffic || self.uses(Role::Traffic)
    }

    pub fn excludes(&self, node: &Node) -> bool {
        node.is_foreign() || exclusion(node, &self.node_filter).is_some()
    }

    pub fn node(&self, name: &str) -> Option<&'a Seen<Node>> {
        self.snapshot.objects.nodes.get(name)
    }

    /// Whether the Node exists, and is not leaving the load balancer.
    pub fn keeps(&self, node: &str) -> bool {
        self.node(node).is_some_and(|node| !self.excludes(node))
    }

    /// A lost Node's pods go on saying that their containers are ready.
    pub fn is_on_ready_node(&self, pod: &Pod) -> bool {
        self.node(&pod.node).is_some_and(|node| node.ready)
    }

    /// Whether the Service itself would send it traffic, but for our gate.
    pub fn serves(&self, pod: &Pod) -> bool {
        pod.is_serving || self.service.publishes_unready
    }

    /// What each target last showed on one listener.
    pub fn health(&self, port: u16) -> impl Iterator<Item = (Target, &'a Health)> + use<'a> {
        let targets = self
            .balancer
            .into_iter()
            .flat_map(|balancer| &balancer.health);
        targets.filter_map(move |(&target, all)| {
            Some((target, all.iter().find(|one| one.listen_port == port)?))
        })
    }

    /// A named target port can have another number in each pod.
    pub fn pod_ports(&self, pod: &Pod) -> BTreeMap<u16, u16> {
        self.ports
            .iter()
            .filter_map(|(&port, target)| Some((port, pod.port(target)?)))
            .collect()
    }

    pub fn lingers(&self, pod: &Pod) -> Duration {
        pod.lingers(&Vec::from_iter(self.pod_ports(pod).into_values()))
    }
}

/// Labels are copied with their object, so the namespace and the name must be right too.
pub fn is_slice_of(owner: &ObjectRef, slice: &Seen<Slice>) -> bool {
    slice.helping.owner == owner.uid
        && slice.reference.namespace == owner.namespace
        && is_slice_name(&helper_name(&owner.name, slice.helping.role), slice.name())
}

pub fn port_for(listener: &Listener, role: Role) -> u16 {
    match role {
        Role::Traffic => listener.destination_port,
        Role::Check => listener.health_check.port,
    }
}

/// Whether only a helper explains where a listener points. After a restart nothing else tells.
fn looks_rewired(request: &Request<'_>, listener: &Listener, role: Role) -> bool {
    let Some(own) = request.ports.get(&listener.listen_port) else {
        return false;
    };
    let check = &listener.health_check;
    let is_annotated = own
        .annotations
        .check_port
        .is_some_and(|port| u16::try_from(port.0) == Ok(check.port));
    let has_our_check = check.protocol == Protocol::Tcp
        && check.interval == super::wiring::CHECK_INTERVAL
        && check.port != listener.destination_port
        && !is_annotated;
    has_our_check && port_for(listener, role) != own.node_port
}
