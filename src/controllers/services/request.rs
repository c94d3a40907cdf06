//! What one Service asks for.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    config::annotations::{Annotations, CertificateType, HCCM_PREFIX},
    model::{
        Reason,
        hetzner::LoadBalancer,
        kubernetes::{
            Notice, ObjectRef,
            helper::{self, Role},
            service::{Service, ServicePort},
            store::Seen,
        },
        ledger::Record,
    },
    plan::{Planner, Snapshot},
};

pub struct Request<'a> {
    pub service: &'a Seen<Service>,
    /// The cluster's defaults, under the Service's valid annotations.
    pub annotations: Annotations,
    /// The ports that a load balancer can serve.
    pub ports: BTreeMap<u16, Port>,
    /// Set by zero-downtime mode: a new load balancer should wait a moment.
    pub awaits_helpers: bool,
    /// Set by zero-downtime mode: a Node may still get connections, so no target may go yet.
    pub is_draining: bool,
    /// What was amiss in it when it was read.
    pub warnings: Vec<Notice>,
    pub(super) is_leaving: bool,
    pub(super) given: BTreeSet<&'static str>,
    /// By the annotation's bare name.
    pub(super) problems: Vec<(&'static str, String)>,
}

pub struct Port {
    pub node_port: u16,
    /// The Service's annotations under this port's own.
    pub annotations: Annotations,
    pub has_own_certificates: bool,
    /// Set by zero-downtime mode: its listener is on helpers that it must leave.
    pub leaves_helpers: bool,
}

impl<'a> Request<'a> {
    pub fn reference(&self) -> &'a ObjectRef {
        &self.service.reference
    }

    pub fn uid(&self) -> &'a str {
        &self.service.uid().0
    }

    pub fn namespace(&self) -> &'a str {
        self.reference().namespace.as_deref().unwrap_or_default()
    }

    pub fn is_leaving(&self) -> bool {
        self.is_leaving
    }

    pub fn is_valid(&self) -> bool {
        self.problems.is_empty()
    }

    pub fn is_invalid_in(&self, name: &str) -> bool {
        self.problems.iter().any(|(invalid, _)| *invalid == name)
    }

    /// Whether the Service itself has the annotation, rather than a default.
    pub fn gives(&self, name: &str) -> bool {
        self.given.contains(name)
    }

    /// The bare names of the annotations that it has.
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        self.given.iter().copied()
    }

    pub fn asked_name(&self) -> Option<&str> {
        self.annotations.name.as_ref().map(|name| name.0.as_str())
    }

    pub fn default_name(&self) -> String {
        format!("a{}", self.uid().replace('-', ""))
            .chars()
            .take(32)
            .collect()
    }

    /// A mistyped wish to keep an address must not cost the address.
    pub fn retains(&self) -> bool {
        self.annotations.retain || self.is_invalid_in("hccmd/retain")
    }

    pub fn shares_with(&self, namespace: &str) -> bool {
        self.namespace() == namespace
            || self
                .annotations
                .share_with
                .iter()
                .any(|name| name.0 == "*" || name.0 == namespace)
    }

    pub fn takes_over_from(&self, owner: &str) -> bool {
        !self.is_leaving()
            && self
                .annotations
                .take_over_from
                .iter()
                .any(|name| name.0 == owner)
    }

    /// A mistyped wish for privacy must not open anything.
    pub fn wants_privacy(&self) -> bool {
        self.annotations.disable_public_network == Some(true)
            || self.is_invalid_in("disable-public-network")
    }

    /// Whether it asks for a filter by source, which Hetzner does not have.
    pub fn is_restricted(&self) -> bool {
        self.service.restricts_sources && !self.annotations.ignore_source_ranges
    }

    /// Whether its status has one of the load balancer's public addresses.
    pub fn shows(&self, balancer: &LoadBalancer) -> bool {
        [balancer.ipv4.ip, balancer.ipv6.ip]
            .into_iter()
            .flatten()
            .any(|ip| self.service.published(ip).is_some())
    }

    pub fn wants_managed_certificate(&self) -> bool {
        self.annotations.certificate_type == CertificateType::Managed
    }

    /// Whether the load balancer plainly works for this Service already, whatever its labels say.
    pub fn is_served_by(&self, balancer: &LoadBalancer) -> bool {
        let forwards = |port: &ServicePort| {
            balancer
                .listeners
                .get(&port.port)
                .is_some_and(|one| one.destination_port == port.node_port)
        };
        // NodePorts repeat across clusters, so any other address in the status outweighs them.
        let shows_private = balancer
            .attachment
            .as_ref()
            .is_some_and(|own| self.service.published(own.ip.into()).is_some());
        let shows_another =
            !shows_private && self.service.ingress.iter().any(|entry| entry.ip.is_some());
        let is_forwarded_to = !shows_another && self.service.ports.iter().any(forwards);
        self.service.has_finalizer() && (self.shows(balancer) || is_forwarded_to)
    }

    /// Every NodePort that leads to its pods, those of its helpers included.
    pub fn node_ports(&self, snapshot: &Snapshot) -> BTreeSet<u16> {
        let helper = |role| helper::find(&snapshot.objects.services, self.reference(), role);
        let services = Role::BOTH
            .into_iter()
            .filter_map(helper)
            .chain([self.service]);
        services
            .flat_map(|service| &service.ports)
            .map(|port| port.node_port)
            .collect()
    }

    /// The load balancer that serves it now.
    pub fn balancer<'s>(&self, snapshot: &'s Snapshot) -> Option<&'s LoadBalancer> {
        let all = &snapshot.inventory.load_balancers;
        let ledger = &snapshot.ledger;
        let is_asked =
            |record: &Record| record.members[self.uid()].name.as_deref() == self.asked_name();
        let asked = ledger
            .records_of(self.uid())
            .find(|(_, record)| is_asked(record));
        match asked.or_else(|| ledger.record_of(self.uid())) {
            Some((id, _)) => all.get(id),
            None => all.iter().find(|balancer| self.is_served_by(balancer)),
        }
        .map(AsRef::as_ref)
    }

    /// The Service whose annotation of this name counts for the load balancer that this one uses.
    pub fn decider<'r>(&'r self, snapshot: &Snapshot, all: &'r [Self], name: &str) -> &'r Self {
        let members = snapshot
            .ledger
            .record_of(self.uid())
            .map(|(_, record)| &record.members);
        all.iter()
            .find(|other| {
                other.gives(name)
                    && members.is_some_and(|members| members.contains_key(other.uid()))
            })
            .unwrap_or(self)
    }

    /// Whether it may get a load balancer, or join one.
    pub fn may_start(&self) -> bool {
        let can_be_reached = !self.ports.is_empty() && !self.service.is_ipv6_only;
        self.is_valid() && !self.is_restricted() && can_be_reached
    }

    /// Says what it asks for that no load balancer can do.
    pub fn warn_of_limits(&self, planner: &mut Planner<'_>, is_running: bool) {
        if self.is_restricted() {
            let effect = if is_running {
                "The load balancer is open to everyone, and gets no further listener"
            } else {
                "No load balancer is set up"
            };
            let message = format!(
                "{effect}: Hetzner cannot enforce loadBalancerSourceRanges. Remove them, or accept \
                 that with the annotation hccmd/ignore-source-ranges=true"
            );
            self.warn(planner, Reason::SourceRangesNotEnforced, message);
        }
        if self.service.is_ipv6_only {
            let effect = if is_running {
                "No connection arrives"
            } else {
                "No load balancer is set up"
            };
            let message = format!(
                "{effect}: the Service's NodePorts answer only over IPv6, and Hetzner reaches \
                 Nodes over IPv4. Set ipFamilyPolicy=PreferDualStack; clients can use IPv6 either way"
            );
            self.warn(planner, Reason::IPv6OnlyService, message);
        }
        let is_sticky = |port: &Port| port.annotations.sticky_sessions == Some(true);
        if self.service.has_session_affinity && !self.ports.values().any(is_sticky) {
            let message = format!(
                "sessionAffinity does not hold through the load balancer, which spreads a \
                 client's connections and hides its address. For HTTP, set \
                 {HCCM_PREFIX}http-sticky-sessions=true; otherwise set sessionAffinity=None"
            );
            self.warn(planner, Reason::SessionAffinityIgnored, message);
        }
        if self.ports.is_empty() {
            self.warn(
                planner,
                Reason::NoTCPPorts,
                "The Service has no port that a load balancer can serve",
            );
        }
    }

    pub fn warn(&self, planner: &mut Planner<'_>, reason: Reason, message: impl Into<String>) {
        planner.warn(self.reference(), reason, message);
    }
}
