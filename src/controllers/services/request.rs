//! What one Service asks for, parsed and checked before anything is written.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    config::{
        annotations::{Annotation, Annotations, CertificateType, HCCM_PREFIX, OWN_PREFIX, Scope},
        table::Entry,
    },
    model::{
        Reason,
        hetzner::LoadBalancer,
        kubernetes::{
            ObjectRef,
            helper::{self, Role},
            service::{Service, ServicePort},
            store::Seen,
        },
        ledger::Record,
    },
    plan::{Planner, Snapshot},
    text::{clean, join, nearest, quoted},
};

const PORT_PREFIX: &str = "hccmd/port.";
/// A hundred long domains fit.
const MAX_VALUE_BYTES: usize = 32 << 10;
/// HCCM documents these, but neither reads nor writes them.
const UNUSED: [&str; 3] = ["id", "ipv4", "ipv6"];

type Row = &'static Entry<Annotations, Annotation>;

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
    given: BTreeSet<&'static str>,
    /// By the annotation's bare name.
    problems: Vec<(&'static str, String)>,
}

pub struct Port {
    pub node_port: u16,
    /// The Service's annotations under this port's own.
    pub annotations: Annotations,
    pub has_own_certificates: bool,
}

impl<'a> Request<'a> {
    /// Every Service that wants a load balancer or is giving one up, oldest first.
    pub fn read_all(planner: &mut Planner<'a>) -> Vec<Self> {
        let services = planner
            .snapshot
            .services
            .iter()
            .filter(|service| service.wants_load_balancer || service.has_finalizer());
        let mut requests: Vec<Self> = services
            .map(|service| Self::read(planner, service))
            .collect();
        requests.sort_by_key(|request| request.service.created);
        requests
    }

    fn read(planner: &mut Planner<'_>, service: &'a Seen<Service>) -> Self {
        let annotations = planner.snapshot.settings.service_defaults.clone();
        let mut request = Self {
            service,
            annotations,
            ports: BTreeMap::new(),
            awaits_helpers: false,
            is_draining: false,
            given: BTreeSet::new(),
            problems: Vec::new(),
        };
        let mut overrides = Vec::new();
        for (key, text) in &service.annotations {
            if let Some((port, row)) = port_setting(key) {
                overrides.push((port, row, key, text));
            } else if let Some(row) = Annotations::TABLE
                .iter()
                .find(|row| is_key_of(&row.about, key))
            {
                request.given.insert(row.about.name);
                request
                    .problems
                    .extend(apply(row, &mut request.annotations, key, text));
            } else if !key
                .strip_prefix(HCCM_PREFIX)
                .is_some_and(|name| UNUSED.contains(&name))
            {
                request.warn_unless_leaving(planner, Reason::UnknownAnnotation, unknown(key));
            }
        }
        // A port's number beats its name.
        overrides.sort_by_key(|(port, ..)| port.parse::<u16>().is_ok());
        let names =
            |port: &ServicePort, name: &str| port.name == name || name.parse() == Ok(port.port);
        for (name, _, key, _) in overrides
            .iter()
            .filter(|(name, ..)| !service.ports.iter().any(|port| names(port, name)))
        {
            request.warn_unless_leaving(
                planner,
                Reason::UnknownAnnotation,
                format!("{key} has no effect: the Service has no port {name}"),
            );
        }
        for port in &service.ports {
            if !request.can_serve(planner, port) {
                continue;
            }
            let mut own = Port {
                node_port: port.node_port,
                annotations: request.annotations.clone(),
                has_own_certificates: false,
            };
            for (_, row, key, text) in overrides.iter().filter(|(name, ..)| names(port, name)) {
                request
                    .problems
                    .extend(apply(row, &mut own.annotations, key, text));
                own.has_own_certificates |= row.about.name == "http-certificates";
            }
            request.ports.insert(port.port, own);
        }
        if request.wants_managed_certificate() && request.annotations.managed_domains.is_empty() {
            let name = "http-managed-certificate-domains";
            request.problems.push((
                name,
                format!("{HCCM_PREFIX}{name} must list the managed certificate's domains"),
            ));
        }
        if !request.is_valid() {
            let problems = request
                .problems
                .iter()
                .map(|(_, problem)| problem.as_str())
                .collect::<Vec<&str>>()
                .join("; ");
            request.warn_unless_leaving(
                planner,
                Reason::InvalidAnnotation,
                format!("Not applied until corrected: {problems}"),
            );
        }
        request
    }

    fn can_serve(&self, planner: &mut Planner<'_>, port: &ServicePort) -> bool {
        let (reason, cause) = if port.protocol != "TCP" {
            (
                Reason::UnsupportedProtocolConfigured,
                "Hetzner's load balancers carry only TCP",
            )
        } else if port.node_port == 0 {
            (
                Reason::NodePortMissing,
                "it has no NodePort; set allocateLoadBalancerNodePorts to true",
            )
        } else {
            return true;
        };
        self.warn_unless_leaving(
            planner,
            reason,
            format!("Port {}/{} is skipped: {cause}", port.port, port.protocol),
        );
        false
    }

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
        !self.service.wants_load_balancer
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
        let helper = |role| helper::find(&snapshot.services, self.reference(), role);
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
        self.is_valid() && !self.is_restricted() && !self.ports.is_empty()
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
                "{effect}: Hetzner cannot enforce loadBalancerSourceRanges. Remove them, or accept that with the \
                 annotation hccmd/ignore-source-ranges=true"
            );
            self.warn(planner, Reason::SourceRangesNotEnforced, message);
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

    fn warn_unless_leaving(&self, planner: &mut Planner<'_>, reason: Reason, message: String) {
        if !self.is_leaving() {
            self.warn(planner, reason, message);
        }
    }
}

fn is_key_of(annotation: &Annotation, key: &str) -> bool {
    if annotation.name.starts_with(OWN_PREFIX) {
        key == annotation.name
    } else {
        key.strip_prefix(HCCM_PREFIX) == Some(annotation.name)
    }
}

fn port_rows() -> impl Iterator<Item = Row> {
    Annotations::TABLE
        .iter()
        .filter(|row| row.about.scope == Scope::Port)
}

fn port_setting(key: &str) -> Option<(&str, Row)> {
    let (port, name) = key.strip_prefix(PORT_PREFIX)?.split_once('.')?;
    Some((port, port_rows().find(|row| row.about.name == name)?))
}

fn apply(
    row: Row,
    annotations: &mut Annotations,
    key: &str,
    text: &str,
) -> Option<(&'static str, String)> {
    let result = if text.len() > MAX_VALUE_BYTES {
        Err("the limit is 32 KiB".into())
    } else {
        (row.set)(annotations, text)
    };
    result.err().map(|expected| {
        (
            row.about.name,
            format!("{key} is {}, {expected}", quoted(clean(text))),
        )
    })
}

fn unknown(key: &str) -> String {
    let best = match key
        .strip_prefix(PORT_PREFIX)
        .and_then(|rest| rest.split_once('.'))
    {
        Some((port, _)) => nearest(
            key,
            port_rows().map(|row| format!("{PORT_PREFIX}{port}.{}", row.about.name)),
        ),
        None => nearest(key, Annotations::TABLE.iter().map(|row| row.about.key())),
    };
    format!(
        "{key} is not a known annotation and has no effect. Did you mean {}?",
        join(best)
    )
}
