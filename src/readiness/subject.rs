//! One Service in zero-downtime mode, with everything around it.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::UNAVAILABLE;
use crate::{
    cluster::{
        Uid,
        helper::{Helping, Role},
        node::Node,
        pod::{Pod, Selection},
        service::Service,
        store::Seen,
    },
    hetzner::model::{Listener, LoadBalancer},
    load_balancer::{annotations::Annotations, request::Request, targets::exclusion},
    plan::{Planner, Source},
};

pub struct Subject<'a> {
    pub service: &'a Seen<Service>,
    /// False while it is being turned off: the helpers are kept current until the listeners have left them.
    pub is_on: bool,
    pub selection: Selection,
    pub pods: Vec<&'a Seen<Pod>>,
    pub pods_are_known: bool,
    /// From each served port to its target port.
    pub ports: BTreeMap<u16, &'a IntOrString>,
    pub helpers: BTreeMap<Role, &'a Seen<Service>>,
    pub balancer: Option<&'a LoadBalancer>,
    /// The Service's own, as they are at Hetzner.
    pub listeners: Vec<&'a Listener>,
    /// Without Hetzner's word, the helpers must be taken to be in use.
    listeners_are_known: bool,
    node_filter: Annotations,
}

impl<'a> Subject<'a> {
    pub fn of<'s: 'a>(planner: &mut Planner<'s>, requests: &[Request<'a>], index: usize) -> Option<Self> {
        let (snapshot, request) = (planner.snapshot, &requests[index]);
        let (service, is_asked) = (request.service, request.annotations.zero_downtime);
        let helper = |role: Role| {
            Some((role, snapshot.services.get(&snapshot.history.helper_key(service.uid(), role)?)?))
        };
        let helpers: BTreeMap<Role, &Seen<Service>> =
            [Role::Traffic, Role::Check].into_iter().filter_map(helper).collect();
        if !is_asked && helpers.is_empty() {
            return None;
        }
        if is_asked && service.selector.is_empty() {
            request.warn(planner, UNAVAILABLE, "hccmd/zero-downtime needs a Service with a selector");
        }
        let is_on = (is_asked || request.is_invalid_in("hccmd/zero-downtime"))
            && !request.is_leaving()
            && !service.selector.is_empty()
            && !request.ports.is_empty();

        let (recorded, balancer) = (snapshot.ledger.record_of(request.uid()), request.balancer(snapshot));
        let is_own = |listener: &&Listener| {
            recorded
                .is_none_or(|(_, record)| record.members[request.uid()].ports.contains(&listener.listen_port))
        };
        let selection = Selection { namespace: request.namespace().into(), labels: service.selector.clone() };
        let is_served = |port: &&crate::cluster::service::ServicePort| {
            port.protocol == "TCP" && request.ports.contains_key(&port.port)
        };
        let subject = Self {
            service,
            is_on,
            pods: snapshot.pods.iter().filter(|pod| selection.contains(pod)).collect(),
            pods_are_known: snapshot.slices.synced
                && snapshot.pod_scope.contains(&selection)
                && !selection.labels.is_empty(),
            selection,
            ports: service
                .ports
                .iter()
                .filter(is_served)
                .map(|port| (port.port, &port.target_port))
                .collect(),
            helpers,
            balancer,
            listeners: balancer
                .iter()
                .flat_map(|balancer| balancer.listeners.values())
                .filter(is_own)
                .collect(),
            listeners_are_known: snapshot.read_at.contains_key(&Source::LoadBalancers)
                && balancer.map_or(recorded.is_none(), |balancer| !balancer.unreadable),
            node_filter: request.decider(snapshot, requests, "node-selector").annotations.clone(),
        };
        // A repointed listener takes a moment to reach every part of the load balancer.
        let lingers = |planner: &mut Planner<'_>| {
            !request.is_leaving() && !planner.has_passed(service.changed + snapshot.settings.detection_time.0)
        };
        (is_on
            || subject.uses(Role::Check)
            || subject.uses(Role::Traffic)
            || !subject.helpers.is_empty() && lingers(planner))
        .then_some(subject)
    }

    pub fn uid(&self) -> &'a Uid {
        self.service.uid()
    }

    pub fn helping(&self, role: Role) -> Helping {
        Helping { owner: self.uid().clone(), role }
    }

    pub fn node_port(&self, role: Role, port: u16) -> Option<u16> {
        self.helpers
            .get(&role)?
            .ports
            .iter()
            .find(|own| own.port == port && own.node_port != 0)
            .map(|own| own.node_port)
    }

    /// Whether a listener may still point at the helper.
    pub fn uses(&self, role: Role) -> bool {
        let points_at_it = |listener: &&Listener| self.is_wired(listener, role);
        self.helpers.contains_key(&role)
            && (!self.listeners_are_known || self.listeners.iter().any(points_at_it))
    }

    pub fn is_wired(&self, listener: &Listener, role: Role) -> bool {
        let used = if role == Role::Check { listener.health_check.port } else { listener.destination_port };
        self.node_port(role, listener.listen_port) == Some(used)
    }

    /// Whether only Nodes with a pod may pass the check, rather than every Node that stays.
    pub fn follows_pods(&self) -> bool {
        self.service.local_traffic || self.uses(Role::Traffic)
    }

    pub fn excludes(&self, node: &Node) -> bool {
        node.is_foreign() || exclusion(node, &self.node_filter).is_some()
    }

    /// A named target port can have another number in each pod.
    pub fn pod_ports(&self, pod: &Pod) -> BTreeMap<u16, u16> {
        self.ports.iter().filter_map(|(&port, target)| Some((port, pod.port(target)?))).collect()
    }

    pub fn lingers(&self, pod: &Pod) -> Duration {
        pod.lingers(&Vec::from_iter(self.pod_ports(pod).into_values()))
    }
}
