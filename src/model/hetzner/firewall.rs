//! A Cloud firewall.

use std::{collections::BTreeSet, fmt};

use hcloud::models::{LabelSelector, ResourceId};
use ipnet::IpNet;
use serde::Deserialize;

use super::{Description, FirewallId, Item, ServerId, labels, or_default};
use crate::{
    Labels,
    text::{join, quoted},
};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub struct Firewall {
    pub id: FirewallId,
    pub name: String,
    pub labels: Labels,
    pub rules: BTreeSet<Rule>,
    /// The rules that are outbound, or for neither TCP nor UDP. We make none.
    pub other_rules: usize,
    pub applied_to: BTreeSet<Application>,
    /// What its label selectors resolve to.
    pub selected: BTreeSet<ServerId>,
}

/// An inbound rule, in the form that Hetzner normalises it to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rule {
    pub ports: PortRange,
    pub sources: BTreeSet<IpNet>,
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PortRange {
    pub transport: Transport,
    pub first: u16,
    pub last: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Transport {
    Tcp,
    Udp,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Application {
    Server(ServerId),
    Selector(String),
}

impl Firewall {
    pub fn applies_to(&self, id: ServerId) -> bool {
        self.applied_to.contains(&Application::Server(id)) || self.selected.contains(&id)
    }

    pub fn admits(&self, ports: PortRange, source: IpNet) -> bool {
        self.rules.iter().any(|rule| {
            rule.ports.contains(ports) && rule.sources.iter().any(|own| own.contains(&source))
        })
    }

    /// The cluster whose hccmd made it. Such a one lets in nothing but Services.
    pub fn maker(&self) -> Option<&str> {
        let cluster = self.labels.get(labels::CLUSTER)?;
        let is_marked = self.labels.contains_key(labels::FIREWALL);
        is_marked.then_some(cluster)
    }
}

impl PortRange {
    pub const fn one(transport: Transport, port: u16) -> Self {
        Self {
            transport,
            first: port,
            last: port,
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.transport == other.transport && self.first <= other.first && other.last <= self.last
    }

    /// Hetzner's spelling.
    pub fn numbers(self) -> String {
        if self.first == self.last {
            self.first.to_string()
        } else {
            format!("{}-{}", self.first, self.last)
        }
    }
}

impl Transport {
    /// From Hetzner's spelling, or Kubernetes's.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "tcp" | "TCP" => Some(Self::Tcp),
            "udp" | "UDP" => Some(Self::Udp),
            _ => None,
        }
    }
}

impl Item for Firewall {
    type Id = FirewallId;
    const ABOUT: Description = Description {
        refresh_period: |settings| settings.drift_period.0,
        ..Description::cloud("firewall", "firewall")
    };

    fn id(&self) -> FirewallId {
        self.id
    }
}

impl fmt::Display for Firewall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "firewall {} ({})", quoted(&self.name), self.id)
    }
}

impl fmt::Display for PortRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let transport = match self.transport {
            Transport::Tcp => "TCP",
            Transport::Udp => "UDP",
        };
        write!(f, "{}/{transport}", self.numbers())
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.sources.len() {
            ..=2 => {
                let sources = join(&self.sources).replace(", ", " and ");
                write!(f, "{} from {sources}", self.ports)
            }
            count => write!(f, "{} from {count} ranges", self.ports),
        }
    }
}

impl fmt::Display for Application {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server(id) => write!(f, "server {id}"),
            Self::Selector(selector) => write!(f, "the servers labelled {}", quoted(selector)),
        }
    }
}

#[derive(Deserialize)]
struct Wire {
    id: FirewallId,
    name: String,
    #[serde(default, deserialize_with = "or_default")]
    labels: Labels,
    rules: Vec<RuleWire>,
    applied_to: Vec<ApplicationWire>,
}

#[derive(Deserialize)]
struct RuleWire {
    direction: String,
    protocol: String,
    /// One port, a range such as `30000-32767`, or `any`.
    port: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    source_ips: BTreeSet<IpNet>,
    #[serde(default, deserialize_with = "or_default")]
    description: String,
}

#[derive(Deserialize)]
struct ApplicationWire {
    server: Option<ResourceId>,
    label_selector: Option<LabelSelector>,
    #[serde(default, deserialize_with = "or_default")]
    applied_to_resources: Vec<ApplicationWire>,
}

impl RuleWire {
    fn inbound(self) -> Option<Rule> {
        if self.direction != "in" {
            return None;
        }
        let (first, last) = match self.port.as_deref() {
            None | Some("any") => ("1", "65535"),
            Some(ports) => ports.split_once('-').unwrap_or((ports, ports)),
        };
        Some(Rule {
            ports: PortRange {
                transport: Transport::named(&self.protocol)?,
                first: first.parse().ok()?,
                last: last.parse().ok()?,
            },
            sources: self.source_ips,
            description: self.description,
        })
    }
}

impl From<Wire> for Firewall {
    fn from(wire: Wire) -> Self {
        let mut firewall = Self {
            id: wire.id,
            name: wire.name,
            labels: wire.labels,
            ..Self::default()
        };
        for rule in wire.rules {
            match rule.inbound() {
                Some(rule) => _ = firewall.rules.insert(rule),
                None => firewall.other_rules += 1,
            }
        }
        for one in wire.applied_to {
            let resolved = one.applied_to_resources.into_iter();
            let selected = resolved.filter_map(|resource| Some(ServerId(resource.server?.id)));
            firewall.selected.extend(selected);
            let server = one.server.map(|own| Application::Server(ServerId(own.id)));
            let selector = one.label_selector.map(|own| own.selector);
            let application = selector.map(Application::Selector).or(server);
            firewall.applied_to.extend(application);
        }
        firewall
    }
}
