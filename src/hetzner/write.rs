//! Every change that we can ask of the Cloud API, as a value.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr},
};

use hcloud::models as api;
use ipnet::Ipv4Net;
use reqwest::Method;
use serde_json::{Value as Json, json};

use super::model::{CertificateId, Listener, LoadBalancerId, NetworkId, Protocol, Route, Target};
use crate::{
    Labels,
    config::{text::join, value::Value},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Write {
    CreateLoadBalancer(Box<NewLoadBalancer>),
    ChangeLoadBalancer(LoadBalancerId, Change),
    DeleteLoadBalancer(LoadBalancerId),
    AddRoute(NetworkId, Route),
    DeleteRoute(NetworkId, Route),
    CreateCertificate {
        name: String,
        domains: Vec<String>,
        labels: Labels,
    },
    DescribeCertificate {
        id: CertificateId,
        name: String,
        labels: Labels,
    },
    RetryCertificate(CertificateId),
    DeleteCertificate(CertificateId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewLoadBalancer {
    pub name: String,
    pub kind: String,
    pub placement: Placement,
    pub labels: Labels,
    pub algorithm: Option<String>,
    pub public: bool,
    pub network: Option<NetworkId>,
    pub listeners: Vec<Listener>,
    pub targets: Vec<Target>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    Location(String),
    NetworkZone(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Describe {
        name: String,
        labels: Labels,
    },
    Type(String),
    Algorithm(String),
    ReverseDns(IpAddr, String),
    Attach {
        network: NetworkId,
        ip: Option<Ipv4Addr>,
        subnet: Option<Ipv4Net>,
    },
    Detach(NetworkId),
    PublicInterface(bool),
    AddListener(Box<Listener>),
    UpdateListener(Box<Listener>),
    RemoveListener(u16),
    AddTarget(Target),
    RemoveTarget(Target),
}

impl Write {
    pub fn request(&self) -> (Method, String, Option<Json>) {
        let route = |network: &NetworkId, action: &str, route: &Route| {
            let body = api::Route::new(route.destination.to_string(), route.gateway.to_string());
            (
                Method::POST,
                format!("/networks/{network}/actions/{action}"),
                Some(json!(body)),
            )
        };
        match self {
            Self::CreateLoadBalancer(new) => {
                (Method::POST, "/load_balancers".into(), Some(new.body()))
            }
            Self::ChangeLoadBalancer(id, change) => match change.action() {
                (None, body) => (Method::PUT, format!("/load_balancers/{id}"), Some(body)),
                (Some(action), body) => (
                    Method::POST,
                    format!("/load_balancers/{id}/actions/{action}"),
                    Some(body),
                ),
            },
            Self::DeleteLoadBalancer(id) => (Method::DELETE, format!("/load_balancers/{id}"), None),
            Self::AddRoute(network, added) => route(network, "add_route", added),
            Self::DeleteRoute(network, deleted) => route(network, "delete_route", deleted),
            Self::CreateCertificate {
                name,
                domains,
                labels,
            } => {
                let body = json!({"type": "managed", "name": name, "domain_names": domains, "labels": labels});
                (Method::POST, "/certificates".into(), Some(body))
            }
            Self::DescribeCertificate { id, name, labels } => (
                Method::PUT,
                format!("/certificates/{id}"),
                Some(json!({"name": name, "labels": labels})),
            ),
            Self::RetryCertificate(id) => (
                Method::POST,
                format!("/certificates/{id}/actions/retry"),
                Some(json!({})),
            ),
            Self::DeleteCertificate(id) => (Method::DELETE, format!("/certificates/{id}"), None),
        }
    }

    /// Whether running workloads wait on it, as they do on a Node's route and targets.
    pub(super) fn is_urgent(&self) -> bool {
        matches!(
            self,
            Self::AddRoute(..)
                | Self::ChangeLoadBalancer(_, Change::AddTarget(_) | Change::RemoveTarget(_))
        )
    }

    /// Issuing takes minutes, and the certificate's own status tells how it went.
    pub(super) fn is_awaited(&self) -> bool {
        !matches!(
            self,
            Self::CreateCertificate { .. } | Self::RetryCertificate(_)
        )
    }
}

impl NewLoadBalancer {
    fn body(&self) -> Json {
        let mut body = json!({
            "name": self.name,
            "load_balancer_type": self.kind,
            "labels": self.labels,
            "public_interface": self.public,
            "services": self.listeners,
            "targets": self.targets.iter().map(added_target).collect::<Vec<api::LoadBalancerAddTarget>>(),
        });
        match &self.placement {
            Placement::Location(name) => body["location"] = json!(name),
            Placement::NetworkZone(name) => body["network_zone"] = json!(name),
        }
        if let Some(algorithm) = &self.algorithm {
            body["algorithm"] = json!({"type": algorithm});
        }
        if let Some(network) = self.network {
            body["network"] = json!(network);
        }
        body
    }
}

fn added_target(target: &Target) -> api::LoadBalancerAddTarget {
    use api::{LoadBalancerAddTarget as Added, load_balancer_add_target::Type};
    match *target {
        Target::Server { id, private } => Added {
            server: Some(Box::new(api::ResourceId::new(id.0))),
            use_private_ip: Some(private),
            ..Added::new(Type::Server)
        },
        Target::Ip(ip) => Added {
            ip: Some(Box::new(api::LoadBalancerTargetIp::new(ip.to_string()))),
            ..Added::new(Type::Ip)
        },
    }
}

impl Change {
    /// The action's name, or none for a PUT, and the body.
    fn action(&self) -> (Option<&'static str>, Json) {
        let (action, body) = match self {
            Self::Describe { name, labels } => {
                return (None, json!({"name": name, "labels": labels}));
            }
            Self::Type(name) => (
                "change_type",
                json!(api::ChangeTypeOfLoadBalancerRequest::new(name.clone())),
            ),
            Self::Algorithm(name) => ("change_algorithm", json!({"type": name})),
            Self::ReverseDns(ip, name) => ("change_dns_ptr", json!({"ip": ip, "dns_ptr": name})),
            Self::Attach {
                network,
                ip,
                subnet,
            } => {
                let (ip, ip_range) = (
                    ip.map(|ip| ip.to_string()),
                    subnet.map(|subnet| subnet.to_string()),
                );
                (
                    "attach_to_network",
                    json!(api::AttachLoadBalancerToNetworkRequest {
                        network: network.0,
                        ip,
                        ip_range
                    }),
                )
            }
            Self::Detach(network) => (
                "detach_from_network",
                json!(api::DetachLoadBalancerFromNetworkRequest::new(network.0)),
            ),
            Self::PublicInterface(true) => ("enable_public_interface", json!({})),
            Self::PublicInterface(false) => ("disable_public_interface", json!({})),
            Self::AddListener(listener) => ("add_service", json!(listener)),
            Self::UpdateListener(listener) => ("update_service", json!(listener)),
            Self::RemoveListener(port) => (
                "delete_service",
                json!(api::DeleteServiceRequest::new((*port).into())),
            ),
            Self::AddTarget(target) => ("add_target", json!(added_target(target))),
            Self::RemoveTarget(target) => (
                "remove_target",
                json!(api::LoadBalancerAddTarget {
                    use_private_ip: None,
                    ..added_target(target)
                }),
            ),
        };
        (Some(action), body)
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CreateLoadBalancer(new) => {
                let (Placement::Location(place) | Placement::NetworkZone(place)) = &new.placement;
                let ports = join(new.listeners.iter().map(|listener| listener.listen_port));
                write!(
                    f,
                    "create {} {:?} in {place}, ports [{ports}], {} targets",
                    new.kind,
                    new.name,
                    new.targets.len()
                )
            }
            Self::ChangeLoadBalancer(_, change) => change.fmt(f),
            Self::DeleteLoadBalancer(id) => {
                write!(f, "delete load balancer {id} and its addresses")
            }
            Self::AddRoute(_, route) => write!(f, "add route {route}"),
            Self::DeleteRoute(_, route) => write!(f, "delete route {route}"),
            Self::CreateCertificate { name, domains, .. } => {
                write!(f, "order certificate {name:?} for {}", join(domains))
            }
            Self::DescribeCertificate { id, name, labels } => {
                write!(f, "name certificate {id} {}", described(name, labels))
            }
            Self::RetryCertificate(id) => write!(f, "retry issuing certificate {id}"),
            Self::DeleteCertificate(id) => write!(f, "delete certificate {id}"),
        }
    }
}

fn described(name: &str, labels: &Labels) -> String {
    format!(
        "{name:?} with labels [{}]",
        join(labels.iter().map(|(key, value)| format!("{key}={value}")))
    )
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Describe { name, labels } => write!(f, "name it {}", described(name, labels)),
            Self::Type(name) => write!(f, "change type to {name}"),
            Self::Algorithm(name) => write!(f, "change algorithm to {name}"),
            Self::ReverseDns(ip, name) => write!(f, "point reverse DNS of {ip} at {name}"),
            Self::Attach {
                network,
                ip: Some(ip),
                ..
            } => write!(f, "attach to network {network} as {ip}"),
            Self::Attach { network, .. } => write!(f, "attach to network {network}"),
            Self::Detach(network) => write!(f, "detach from network {network}"),
            Self::PublicInterface(on) => {
                write!(
                    f,
                    "turn the public interface {}",
                    if *on { "on" } else { "off" }
                )
            }
            Self::AddListener(listener) => write!(f, "add listener {listener}"),
            Self::UpdateListener(listener) => write!(f, "update listener {listener}"),
            Self::RemoveListener(port) => write!(f, "remove listener {port}"),
            Self::AddTarget(target) => write!(f, "add target {target}"),
            Self::RemoveTarget(target) => write!(f, "remove target {target}"),
        }
    }
}

impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let check = &self.health_check;
        write!(
            f,
            "{} to port {} ({}",
            self.listen_port,
            self.destination_port,
            self.protocol.show()
        )?;
        if let Some(http) = self
            .http
            .as_ref()
            .filter(|_| self.protocol == Protocol::Https)
        {
            write!(f, ", certificates [{}]", join(&http.certificates))?;
        }
        for (_, word) in [
            (self.proxyprotocol, "PROXY"),
            (self.redirects(), "redirect"),
        ]
        .iter()
        .filter(|flag| flag.0)
        {
            write!(f, ", {word}")?;
        }
        write!(
            f,
            ", {} check of {} every {}s)",
            check.protocol.show(),
            check.port,
            check.interval
        )
    }
}
