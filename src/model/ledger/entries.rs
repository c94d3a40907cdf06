//! The ledger's entries that are stored as JSON.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr},
};

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use crate::model::hetzner::{FirewallId, LoadBalancerId, Route, ServerId, Target};

/// Node UID to Unix time.
pub type Deletions = BTreeMap<String, i64>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub cluster: String,
    pub origin: Origin,
    /// The namespace that decides who may join.
    pub namespace: String,
    /// By Service UID.
    pub members: BTreeMap<String, Member>,
    /// The targets that we added. Empty where the whole load balancer is ours.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub targets: BTreeSet<TargetKey>,
    /// A departed Service, as `namespace/name`, that asked for the load balancer to be kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_for: Option<String>,
}

impl Record {
    /// For a load balancer that was made for one Service.
    pub fn created_for(cluster: &str, uid: &str, member: Member) -> Self {
        Self {
            cluster: cluster.into(),
            origin: Origin::Created,
            namespace: member.service.split('/').next().unwrap_or_default().into(),
            members: [(uid.to_owned(), member)].into(),
            targets: BTreeSet::new(),
            kept_for: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// Made for a Service, by us or by HCCM. All of it is ours.
    Created,
    /// Made by someone else, then run by HCCM. Annotations set its settings, but it is never
    /// deleted.
    Inherited,
    /// Made by someone else. Only what we add to it is ours.
    Adopted,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// `namespace/name`.
    pub service: String,
    /// The Service's `name` annotation, so that a change of it can be told from a rename at
    /// Hetzner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub ports: BTreeSet<u16>,
    /// Ports where the Service asked for PROXY, to be turned off when it no longer does.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub proxied: BTreeSet<u16>,
    /// The load balancer that the Service left for this one, so that the move can be undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub came_from: Option<LoadBalancerId>,
}

/// A target, whether reached publicly or privately.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum TargetKey {
    Server(ServerId),
    Ip(IpAddr),
}

impl TargetKey {
    /// Every target that has this key.
    pub fn ways(self) -> impl Iterator<Item = Target> {
        let ways = match self {
            Self::Server(id) => [false, true]
                .map(|private| Target::Server { id, private })
                .to_vec(),
            Self::Ip(ip) => vec![Target::Ip(ip)],
        };
        ways.into_iter()
    }
}

impl From<Target> for TargetKey {
    fn from(target: Target) -> Self {
        match target {
            Target::Server { id, .. } => Self::Server(id),
            Target::Ip(ip) => Self::Ip(ip),
        }
    }
}

/// Who uses a Floating IP. Whether it is ours to delete is in its labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FloatingRecord {
    pub cluster: String,
    /// The namespace that decides who may join.
    pub namespace: String,
    /// From each Service's UID to its `namespace/name`.
    pub members: BTreeMap<String, String>,
    /// The cluster's server that holds it, and the one that is about to. Either may lose its Node.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub holders: BTreeSet<ServerId>,
}

/// That the cluster has a firewall, so that one which has none need not look.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FirewallRecord {
    pub cluster: String,
    /// `None` while it is being made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<FirewallId>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RouteClaim {
    pub destination: Ipv4Net,
    pub gateway: Ipv4Addr,
    pub node: String,
    pub cluster: String,
    /// The server that held the gateway. An older release did not note it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<ServerId>,
}

impl RouteClaim {
    pub fn route(&self) -> Route {
        Route {
            destination: self.destination,
            gateway: self.gateway,
        }
    }
}
