//! How each write is asked of the Cloud API.
//!
//! A body is the `hcloud` crate's type wherever that can hold it; `model::hetzner` says why the
//! rest are not.

use hcloud::models as api;
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::{
    config::annotations::Algorithm,
    model::Family,
    model::hetzner::{
        Application, FirewallId, FloatingIpId, LoadBalancerId, Route, Rule, Target, Transport,
        write::{Change, FirewallChange, FloatingChange, NewLoadBalancer, Placement, Write},
    },
};

pub struct Request {
    pub method: Method,
    pub path: String,
    pub body: Option<Json>,
}

impl Request {
    pub fn of(write: &Write) -> Self {
        match write {
            Write::CreateLoadBalancer(new) => {
                Self::post("/load_balancers".into(), new_load_balancer(new))
            }
            Write::ChangeLoadBalancer(id, change) => Self::of_change(*id, change),
            Write::DeleteLoadBalancer(id) => Self::delete(format!("/load_balancers/{id}")),
            Write::AddRoute(network, added) => Self::post(
                format!("/networks/{network}/actions/add_route"),
                route(added),
            ),
            Write::DeleteRoute(network, deleted) => Self::post(
                format!("/networks/{network}/actions/delete_route"),
                route(deleted),
            ),
            Write::CreateCertificate {
                name,
                domains,
                labels,
            } => {
                let body = api::CreateCertificateRequest {
                    r#type: Some(api::create_certificate_request::Type::Managed),
                    domain_names: Some(domains.clone()),
                    labels: Some(labels.clone().into_iter().collect()),
                    ..api::CreateCertificateRequest::new(name.clone())
                };
                Self::post("/certificates".into(), body)
            }
            Write::DescribeCertificate { id, name, labels } => {
                let body = api::ReplaceCertificateRequest {
                    name: Some(name.clone()),
                    labels: Some(labels.clone().into_iter().collect()),
                };
                Self::put(format!("/certificates/{id}"), body)
            }
            Write::RetryCertificate(id) => {
                Self::bare_post(format!("/certificates/{id}/actions/retry"))
            }
            Write::DeleteCertificate(id) => Self::delete(format!("/certificates/{id}")),
            Write::CreateFloatingIp {
                name,
                family,
                location,
                labels,
            } => {
                let family = match family {
                    Family::V4 => api::IpType::Ipv4,
                    Family::V6 => api::IpType::Ipv6,
                };
                let body = api::CreateFloatingIpRequest {
                    name: Some(name.clone()),
                    home_location: Some(location.clone()),
                    labels: Some(labels.clone().into_iter().collect()),
                    ..api::CreateFloatingIpRequest::new(family)
                };
                Self::post("/floating_ips".into(), body)
            }
            Write::ChangeFloatingIp(id, change) => Self::of_floating_change(*id, change),
            Write::DeleteFloatingIp(id) => Self::delete(format!("/floating_ips/{id}")),
            Write::SetAliases(server, network, ips) => {
                let ips = ips.iter().map(ToString::to_string).collect();
                let body = api::ChangeAliasIpsOfNetworkRequest::new(ips, network.0);
                Self::post(format!("/servers/{server}/actions/change_alias_ips"), body)
            }
            Write::CreateFirewall { name, labels } => {
                let body = api::CreateFirewallRequest {
                    labels: Some(labels.clone().into_iter().collect()),
                    ..api::CreateFirewallRequest::new(name.clone())
                };
                Self::post("/firewalls".into(), body)
            }
            Write::ChangeFirewall(id, change) => Self::of_firewall_change(*id, change),
            Write::DeleteFirewall(id) => Self::delete(format!("/firewalls/{id}")),
        }
    }

    fn of_firewall_change(id: FirewallId, change: &FirewallChange) -> Self {
        let action = |name: &str| format!("/firewalls/{id}/actions/{name}");
        let resources = |places: &[Application]| places.iter().map(firewall_resource).collect();
        match change {
            FirewallChange::Rules(rules) => {
                let body = api::SetRulesRequest::new(rules.iter().map(inbound_rule).collect());
                Self::post(action("set_rules"), body)
            }
            FirewallChange::Apply(places) => {
                let body = api::ApplyToResourcesRequest::new(resources(places));
                Self::post(action("apply_to_resources"), body)
            }
            FirewallChange::Remove(places) => {
                let body = api::RemoveFromResourcesRequest::new(resources(places));
                Self::post(action("remove_from_resources"), body)
            }
            FirewallChange::Label(labels) => {
                let body = api::ReplaceFirewallRequest {
                    labels: Some(labels.clone().into_iter().collect()),
                    ..Default::default()
                };
                Self::put(format!("/firewalls/{id}"), body)
            }
        }
    }

    fn of_floating_change(id: FloatingIpId, change: &FloatingChange) -> Self {
        let action = |name: &str| format!("/floating_ips/{id}/actions/{name}");
        match change {
            FloatingChange::Assign(server) => {
                let body = api::AssignFloatingIpToServerRequest::new(Some(server.0));
                Self::post(action("assign"), body)
            }
            FloatingChange::Unassign => Self::bare_post(action("unassign")),
            FloatingChange::Label(labels) => {
                let body = api::ReplaceFloatingIpRequest {
                    labels: Some(labels.clone().into_iter().collect()),
                    ..Default::default()
                };
                Self::put(format!("/floating_ips/{id}"), body)
            }
            FloatingChange::ReverseDns(ip, name) => {
                let body = api::DnsPtr::new(name.clone(), ip.to_string());
                Self::post(action("change_dns_ptr"), body)
            }
        }
    }

    fn of_change(id: LoadBalancerId, change: &Change) -> Self {
        let action = |name: &str| format!("/load_balancers/{id}/actions/{name}");
        match change {
            Change::Describe { name, labels } => {
                let body = api::ReplaceLoadBalancerRequest {
                    name: Some(name.clone()),
                    labels: Some(labels.clone().into_iter().collect()),
                };
                Self::put(format!("/load_balancers/{id}"), body)
            }
            Change::Type(name) => Self::post(
                action("change_type"),
                api::ChangeTypeOfLoadBalancerRequest::new(name.clone()),
            ),
            Change::Algorithm(algorithm) => {
                Self::post(action("change_algorithm"), api_algorithm(*algorithm))
            }
            Change::ReverseDns(ip, name) => {
                let body = api::DnsPtr::new(name.clone(), ip.to_string());
                Self::post(action("change_dns_ptr"), body)
            }
            Change::Attach {
                network,
                ip,
                subnet,
            } => {
                let body = api::AttachLoadBalancerToNetworkRequest {
                    network: network.0,
                    ip: ip.map(|ip| ip.to_string()),
                    ip_range: subnet.map(|subnet| subnet.to_string()),
                };
                Self::post(action("attach_to_network"), body)
            }
            Change::Detach(network) => Self::post(
                action("detach_from_network"),
                api::DetachLoadBalancerFromNetworkRequest::new(network.0),
            ),
            Change::PublicInterface(true) => Self::bare_post(action("enable_public_interface")),
            Change::PublicInterface(false) => Self::bare_post(action("disable_public_interface")),
            Change::AddListener(listener) => Self::post(action("add_service"), listener),
            Change::UpdateListener(listener) => Self::post(action("update_service"), listener),
            Change::RemoveListener(port) => Self::post(
                action("delete_service"),
                api::DeleteServiceRequest::new((*port).into()),
            ),
            Change::AddTarget(target) => Self::post(action("add_target"), added_target(target)),
            Change::RemoveTarget(target) => {
                let body = api::LoadBalancerAddTarget {
                    use_private_ip: None,
                    ..added_target(target)
                };
                Self::post(action("remove_target"), body)
            }
        }
    }

    fn post(path: String, body: impl Serialize) -> Self {
        Self {
            method: Method::POST,
            path,
            body: Some(json!(body)),
        }
    }

    fn bare_post(path: String) -> Self {
        Self {
            method: Method::POST,
            path,
            body: None,
        }
    }

    fn put(path: String, body: impl Serialize) -> Self {
        Self {
            method: Method::PUT,
            ..Self::post(path, body)
        }
    }

    fn delete(path: String) -> Self {
        Self {
            method: Method::DELETE,
            path,
            body: None,
        }
    }
}

/// Whether running workloads wait on it, as they do on a Node's route and targets.
pub fn is_urgent(write: &Write) -> bool {
    matches!(
        write,
        Write::AddRoute(..)
            | Write::SetAliases(..)
            | Write::ChangeFirewall(_, FirewallChange::Apply(_) | FirewallChange::Remove(_))
            | Write::ChangeFloatingIp(_, FloatingChange::Assign(_) | FloatingChange::Unassign)
            | Write::ChangeLoadBalancer(_, Change::AddTarget(_) | Change::RemoveTarget(_))
    )
}

/// Issuing takes minutes, and the certificate's own status tells how it went.
pub fn is_awaited(write: &Write) -> bool {
    !matches!(
        write,
        Write::CreateCertificate { .. } | Write::RetryCertificate(_)
    )
}

fn new_load_balancer(new: &NewLoadBalancer) -> Json {
    let mut request = api::CreateLoadBalancerRequest {
        labels: Some(new.labels.clone().into_iter().collect()),
        algorithm: new
            .algorithm
            .map(|algorithm| api_algorithm(algorithm).into()),
        public_interface: Some(new.public),
        network: new.network.map(|network| network.0),
        targets: Some(new.targets.iter().map(added_target).collect()),
        ..api::CreateLoadBalancerRequest::new(new.kind.clone(), new.name.clone())
    };
    match &new.placement {
        Placement::Location(name) => request.location = Some(name.clone()),
        Placement::NetworkZone(name) => request.network_zone = Some(name.clone()),
    }
    let mut body = json!(request);
    body["services"] = json!(new.listeners);
    for (family, id) in [("ipv4", new.ipv4), ("ipv6", new.ipv6)] {
        if let Some(id) = id {
            body["public_net"][family] = json!(id);
        }
    }
    body
}

fn api_algorithm(algorithm: Algorithm) -> api::LoadBalancerAlgorithm {
    use api::load_balancer_algorithm::Type;
    api::LoadBalancerAlgorithm::new(match algorithm {
        Algorithm::RoundRobin => Type::RoundRobin,
        Algorithm::LeastConnections => Type::LeastConnections,
    })
}

fn route(route: &Route) -> api::Route {
    api::Route::new(route.destination.to_string(), route.gateway.to_string())
}

fn inbound_rule(rule: &Rule) -> api::Rule {
    use api::rule::{Direction, Protocol};
    let protocol = match rule.ports.transport {
        Transport::Tcp => Protocol::Tcp,
        Transport::Udp => Protocol::Udp,
    };
    api::Rule {
        port: Some(Some(rule.ports.numbers())),
        source_ips: Some(rule.sources.iter().map(ToString::to_string).collect()),
        description: Some(Some(rule.description.clone())),
        ..api::Rule::new(Direction::In, protocol)
    }
}

fn firewall_resource(place: &Application) -> api::FirewallResource {
    use api::{FirewallResource as Resource, firewall_resource::Type};
    match place {
        Application::Server(id) => Resource {
            server: Some(Box::new(api::ResourceId::new(id.0))),
            ..Resource::new(Type::Server)
        },
        Application::Selector(selector) => Resource {
            label_selector: Some(Box::new(api::LabelSelector::new(selector.clone()))),
            ..Resource::new(Type::LabelSelector)
        },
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
