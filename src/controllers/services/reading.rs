//! Parses and checks a Service's annotations and ports, before anything is written.

use std::collections::{BTreeMap, BTreeSet};

use super::request::{Port, Request};
use crate::{
    config::{
        Settings,
        annotation_key::{Key, Row},
        annotations::{Annotations, HCCM_PREFIX},
    },
    model::{
        Reason,
        kubernetes::{
            Notice, floating,
            service::{Service, ServicePort},
            store::Seen,
        },
    },
    plan::Snapshot,
    text::{clean, quoted},
};

/// A hundred long domains fit.
const MAX_VALUE_BYTES: usize = 32 << 10;
/// Each is an Event, and a part of every plan.
const MAX_WARNINGS_PER_REASON: usize = 20;

/// An annotation for one port.
struct Override<'a> {
    /// Its name or number.
    port: &'a str,
    row: Row,
    key: &'a str,
    text: &'a str,
}

impl Override<'_> {
    fn is_for(&self, port: &ServicePort) -> bool {
        port.name == self.port || self.port.parse() == Ok(port.port)
    }
}

impl<'a> Request<'a> {
    /// Every Service that wants a load balancer or is giving one up, oldest first.
    pub fn read_all(snapshot: &'a Snapshot) -> Vec<Self> {
        let services = snapshot
            .objects
            .services
            .iter()
            .filter(|service| service.wants_load_balancer || service.has_finalizer());
        let mut requests: Vec<Self> = services
            .map(|service| Self::read(&snapshot.settings, service))
            .collect();
        requests.sort_by_key(|request| request.service.created);
        requests
    }

    /// Every Service that wants Floating IPs or is giving them up, oldest first. None has `ports`.
    pub fn read_floating(snapshot: &'a Snapshot) -> Vec<Self> {
        let mut requests = Vec::new();
        for service in snapshot.objects.services.iter() {
            if service.floating.is_some() || service.has_floating_finalizer() {
                let is_leaving = service.floating.is_none();
                let mut request = Self::new(&snapshot.settings, service, is_leaving);
                request.read_annotations();
                request.note_problems();
                requests.push(request);
            }
        }
        requests.sort_by_key(|request| request.service.created);
        requests
    }

    fn new(settings: &Settings, service: &'a Seen<Service>, is_leaving: bool) -> Self {
        Self {
            service,
            annotations: settings.service_defaults.clone(),
            ports: BTreeMap::new(),
            awaits_helpers: false,
            is_draining: false,
            warnings: Vec::new(),
            given: BTreeSet::new(),
            problems: Vec::new(),
            is_leaving,
        }
    }

    fn read(settings: &Settings, service: &'a Seen<Service>) -> Self {
        let mut request = Self::new(settings, service, !service.wants_load_balancer);
        let overrides = request.read_annotations();
        for port in &service.ports {
            request.read_port(port, &overrides);
        }
        if request.wants_managed_certificate() && request.annotations.managed_domains.is_empty() {
            let name = "http-managed-certificate-domains";
            request.problems.push((
                name,
                format!("{HCCM_PREFIX}{name} must list the managed certificate's domains"),
            ));
        }
        if request.gives(floating::CLASS) {
            let message = format!(
                "{0} has no effect without loadBalancerClass {0}",
                floating::CLASS
            );
            request.note(Reason::UnknownAnnotation, message);
        }
        request.note_problems();
        request
    }

    fn note_problems(&mut self) {
        if !self.is_valid() {
            let problems: Vec<&str> = self
                .problems
                .iter()
                .map(|(_, problem)| problem.as_str())
                .collect();
            let message = format!("Not applied until corrected: {}", problems.join("; "));
            self.note(Reason::InvalidAnnotation, message);
        }
    }

    /// Returns those for single ports, in the order in which they apply.
    fn read_annotations(&mut self) -> Vec<Override<'a>> {
        let service = self.service;
        let mut overrides = Vec::new();
        for (key, text) in &service.annotations {
            match Key::of(key) {
                Key::Port(port, row) => overrides.push(Override {
                    port,
                    row,
                    key,
                    text,
                }),
                Key::Whole(row) => {
                    self.given.insert(row.about.name);
                    self.problems
                        .extend(apply(row, &mut self.annotations, key, text));
                }
                Key::Unused | Key::Unknown => {}
            }
        }
        for complaint in &service.unknown_annotations {
            self.note(Reason::UnknownAnnotation, complaint.clone());
        }
        for one in &overrides {
            if !service.ports.iter().any(|port| one.is_for(port)) {
                let message = format!(
                    "{} has no effect: the Service has no port {}",
                    one.key, one.port
                );
                self.note(Reason::UnknownAnnotation, message);
            }
        }
        // A port's number beats its name.
        overrides.sort_by_key(|one| one.port.parse::<u16>().is_ok());
        overrides
    }

    fn read_port(&mut self, port: &ServicePort, overrides: &[Override<'_>]) {
        if let Some((reason, cause)) = reason_to_skip(port) {
            return self.note(
                reason,
                format!("Port {}/{} is skipped: {cause}", port.port, port.protocol),
            );
        }
        let mut own = Port {
            node_port: port.node_port,
            annotations: self.annotations.clone(),
            has_own_certificates: false,
            leaves_helpers: false,
        };
        for one in overrides.iter().filter(|one| one.is_for(port)) {
            self.problems
                .extend(apply(one.row, &mut own.annotations, one.key, one.text));
            own.has_own_certificates |= one.row.about.name == "http-certificates";
        }
        self.ports.insert(port.port, own);
    }

    fn note(&mut self, reason: Reason, message: String) {
        let alike = self.warnings.iter().filter(|told| told.reason == reason);
        if !self.is_leaving() && alike.count() < MAX_WARNINGS_PER_REASON {
            self.warnings
                .push(Notice::new(self.reference(), reason, message));
        }
    }
}

fn reason_to_skip(port: &ServicePort) -> Option<(Reason, &'static str)> {
    if port.protocol != "TCP" {
        Some((
            Reason::UnsupportedProtocolConfigured,
            "Hetzner's load balancers carry only TCP",
        ))
    } else if port.node_port == 0 {
        Some((
            Reason::NodePortMissing,
            "it has no NodePort; set allocateLoadBalancerNodePorts to true",
        ))
    } else {
        None
    }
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
        (row.set)(annotations, text).map_err(|error| error.to_string())
    };
    result.err().map(|expected| {
        (
            row.about.name,
            format!("{key} is {}, {expected}", quoted(clean(text))),
        )
    })
}
