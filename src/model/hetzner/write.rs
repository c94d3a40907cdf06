//! Every change that we can ask of the Cloud API, as a value.

use std::{
    collections::BTreeSet,
    fmt,
    net::{IpAddr, Ipv4Addr},
};

use ipnet::Ipv4Net;

use super::{
    Application, CertificateId, Firewall, FirewallId, FloatingIpId, Kind, Listener, LoadBalancerId,
    NetworkId, PrimaryIpId, Route, Rule, ServerId, Target,
};
use crate::{
    Labels,
    config::annotations::Algorithm,
    model::Family,
    text::{join, value::Value},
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
    CreateFloatingIp {
        name: String,
        family: Family,
        location: String,
        labels: Labels,
    },
    ChangeFloatingIp(FloatingIpId, FloatingChange),
    DeleteFloatingIp(FloatingIpId),
    /// The whole list.
    SetAliases(ServerId, NetworkId, Vec<Ipv4Addr>),
    /// Without rules, and applied to nothing.
    CreateFirewall {
        name: String,
        labels: Labels,
    },
    ChangeFirewall(FirewallId, FirewallChange),
    DeleteFirewall(FirewallId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FirewallChange {
    /// In place of all that it has.
    Rules(BTreeSet<Rule>),
    Apply(Vec<Application>),
    Remove(Vec<Application>),
    Label(Labels),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FloatingChange {
    Assign(ServerId),
    Unassign,
    Label(Labels),
    ReverseDns(IpAddr, String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewLoadBalancer {
    pub name: String,
    pub kind: String,
    pub placement: Placement,
    pub labels: Labels,
    pub algorithm: Option<Algorithm>,
    pub public: bool,
    /// The Primary IPs to take. Without one, it gets an address that goes with it.
    pub ipv4: Option<PrimaryIpId>,
    pub ipv6: Option<PrimaryIpId>,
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
    Algorithm(Algorithm),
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
    /// Hetzner deletes no firewall that is applied.
    pub fn removal_of(firewall: &Firewall) -> Vec<Self> {
        let mut writes = Vec::new();
        if !firewall.applied_to.is_empty() {
            let places = firewall.applied_to.iter().cloned().collect();
            writes.push(Self::ChangeFirewall(
                firewall.id,
                FirewallChange::Remove(places),
            ));
        }
        writes.push(Self::DeleteFirewall(firewall.id));
        writes
    }

    /// The kind of item that it changes, and which one unless it is new.
    pub fn place(&self) -> (Kind, Option<i64>) {
        match self {
            Self::CreateLoadBalancer(_) => (Kind::LoadBalancer, None),
            Self::ChangeLoadBalancer(id, _) | Self::DeleteLoadBalancer(id) => {
                (Kind::LoadBalancer, Some(id.0))
            }
            Self::AddRoute(id, _) | Self::DeleteRoute(id, _) => (Kind::Network, Some(id.0)),
            Self::CreateCertificate { .. } => (Kind::Certificate, None),
            Self::DescribeCertificate { id, .. }
            | Self::RetryCertificate(id)
            | Self::DeleteCertificate(id) => (Kind::Certificate, Some(id.0)),
            Self::CreateFloatingIp { .. } => (Kind::FloatingIp, None),
            Self::ChangeFloatingIp(id, _) | Self::DeleteFloatingIp(id) => {
                (Kind::FloatingIp, Some(id.0))
            }
            Self::SetAliases(id, ..) => (Kind::Server, Some(id.0)),
            Self::CreateFirewall { .. } => (Kind::Firewall, None),
            Self::ChangeFirewall(id, _) | Self::DeleteFirewall(id) => (Kind::Firewall, Some(id.0)),
        }
    }

    /// The name of the item that it creates.
    pub fn new_name(&self) -> Option<&str> {
        match self {
            Self::CreateLoadBalancer(new) => Some(&new.name),
            Self::CreateCertificate { name, .. }
            | Self::CreateFloatingIp { name, .. }
            | Self::CreateFirewall { name, .. } => Some(name),
            _ => None,
        }
    }

    /// The labels of the item that it creates.
    pub fn new_labels(&self) -> Option<&Labels> {
        match self {
            Self::CreateLoadBalancer(new) => Some(&new.labels),
            Self::CreateCertificate { labels, .. } | Self::CreateFloatingIp { labels, .. } => {
                Some(labels)
            }
            _ => None,
        }
    }

    pub fn deletes_item(&self) -> bool {
        matches!(
            self,
            Self::DeleteLoadBalancer(_)
                | Self::DeleteCertificate(_)
                | Self::DeleteFloatingIp(_)
                | Self::DeleteFirewall(_)
        )
    }

    /// What it adds that Hetzner has a limit on, in words that follow "cannot".
    pub fn addition(&self) -> Option<&'static str> {
        match self {
            Self::CreateLoadBalancer(_) => Some("create a load balancer"),
            Self::CreateCertificate { .. } => Some("order a certificate"),
            Self::CreateFloatingIp { .. } => Some("create a Floating IP"),
            Self::CreateFirewall { .. } => Some("create a firewall"),
            Self::AddRoute(..) => Some("add a route"),
            Self::ChangeLoadBalancer(_, Change::AddListener(_)) => Some("add a listener"),
            Self::ChangeLoadBalancer(_, Change::AddTarget(_)) => Some("add a target"),
            _ => None,
        }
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
                )?;
                let mut taken = new.ipv4.into_iter().chain(new.ipv6);
                taken.try_for_each(|id| write!(f, ", Primary IP {id}"))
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
            Self::CreateFloatingIp {
                name,
                family,
                location,
                ..
            } => {
                write!(f, "create the Floating {family} {name:?} in {location}")
            }
            Self::ChangeFloatingIp(id, FloatingChange::Assign(server)) => {
                write!(f, "assign Floating IP {id} to server {server}")
            }
            Self::ChangeFloatingIp(id, FloatingChange::Unassign) => {
                write!(f, "unassign Floating IP {id}")
            }
            Self::ChangeFloatingIp(id, FloatingChange::Label(labels)) => {
                write!(f, "give Floating IP {id} the labels [{}]", listed(labels))
            }
            Self::ChangeFloatingIp(_, FloatingChange::ReverseDns(ip, name)) => {
                write!(f, "point reverse DNS of {ip} at {name}")
            }
            Self::DeleteFloatingIp(id) => write!(f, "delete Floating IP {id}"),
            Self::SetAliases(server, _, ips) => {
                write!(f, "give server {server} the alias IPs [{}]", join(ips))
            }
            Self::CreateFirewall { name, .. } => write!(f, "create the firewall {name:?}"),
            Self::ChangeFirewall(id, FirewallChange::Rules(rules)) => {
                write!(f, "give firewall {id} the rules [{}]", join(rules))
            }
            Self::ChangeFirewall(id, FirewallChange::Apply(places)) => {
                write!(f, "add firewall {id} to {}", join(places))
            }
            Self::ChangeFirewall(id, FirewallChange::Remove(places)) => {
                write!(f, "remove firewall {id} from {}", join(places))
            }
            Self::ChangeFirewall(id, FirewallChange::Label(labels)) => {
                write!(f, "give firewall {id} the labels [{}]", listed(labels))
            }
            Self::DeleteFirewall(id) => write!(f, "delete firewall {id}"),
        }
    }
}

fn described(name: &str, labels: &Labels) -> String {
    format!("{name:?} with labels [{}]", listed(labels))
}

fn listed(labels: &Labels) -> String {
    join(labels.iter().map(|(key, value)| format!("{key}={value}")))
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Describe { name, labels } => write!(f, "name it {}", described(name, labels)),
            Self::Type(name) => write!(f, "change type to {name}"),
            Self::Algorithm(algorithm) => write!(f, "change algorithm to {}", algorithm.show()),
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
