//! What is ours at Hetzner, where Hetzner cannot hold the mark.
//!
//! Routes, listeners and targets have no labels, Terraform strips the labels it did not set, and a
//! switch from HCCM must write nothing to Hetzner. This is a stored format: see `docs/stored-marks.md`.

mod store;

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr},
};

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub use store::LedgerStore;
use tracing::warn;

use crate::{
    Labels,
    hetzner::model::{LoadBalancerId, NetworkId, Route, ServerId, Target},
};

const FORMAT_KEY: &str = "hccmd/format";
const FORMAT: &str = "1";
const LOAD_BALANCER: &str = "hccmd/load-balancer.";
const KEPT: &str = "hccmd/kept.";
const ORDER: &str = "hccmd/order.";
const ROUTES: &str = "hccmd/routes.";
const DELETIONS: &str = "hccmd/node-deletions";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    pub load_balancers: BTreeMap<LoadBalancerId, Record>,
    /// Services, by UID, whose load balancer may exist and has no record yet. The value is `namespace/name`.
    pub orders: BTreeMap<String, String>,
    /// The Service, as `namespace/name`, that each kept load balancer waits for.
    pub kept: BTreeMap<LoadBalancerId, String>,
    pub routes: BTreeMap<NetworkId, Vec<RouteClaim>>,
    pub deletions: Deletions,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// Made for a Service, by us or by HCCM. All of it is ours.
    Created,
    /// Made by someone else, then run by HCCM. Annotations set its settings, but it is never deleted.
    Inherited,
    /// Made by someone else. Only what we add to it is ours.
    Adopted,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// `namespace/name`.
    pub service: String,
    /// The Service's `name` annotation, so that a change of it can be told from a rename at Hetzner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub ports: BTreeSet<u16>,
    /// Ports where the Service asked for PROXY, to be turned off when it no longer does.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub proxied: BTreeSet<u16>,
}

/// A target, whether reached publicly or privately.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum TargetKey {
    Server(ServerId),
    Ip(IpAddr),
}

impl From<Target> for TargetKey {
    fn from(target: Target) -> Self {
        match target {
            Target::Server { id, .. } => Self::Server(id),
            Target::Ip(ip) => Self::Ip(ip),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RouteClaim {
    pub destination: Ipv4Net,
    pub gateway: Ipv4Addr,
    pub node: String,
    pub cluster: String,
}

impl RouteClaim {
    pub fn route(&self) -> Route {
        Route { destination: self.destination, gateway: self.gateway }
    }
}

/// The new value of one entry.
#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    /// Also drops its members' orders.
    LoadBalancer(LoadBalancerId, Option<Record>),
    Order(String, Option<String>),
    Kept(LoadBalancerId, Option<String>),
    Routes(NetworkId, Vec<RouteClaim>),
    Deletions(Deletions),
}

impl Mark {
    pub fn apply(&self, annotations: &mut Labels) {
        fn json(value: Option<&impl Serialize>) -> Option<String> {
            serde_json::to_string(value?).ok()
        }
        let (key, value) = match self {
            Self::LoadBalancer(id, record) => {
                for uid in record.iter().flat_map(|record| record.members.keys()) {
                    annotations.remove(&format!("{ORDER}{uid}"));
                }
                (format!("{LOAD_BALANCER}{id}"), json(record.as_ref()))
            }
            Self::Order(uid, service) => (format!("{ORDER}{uid}"), service.clone()),
            Self::Kept(id, service) => (format!("{KEPT}{id}"), service.clone()),
            Self::Routes(id, claims) => {
                (format!("{ROUTES}{id}"), json(Some(claims).filter(|all| !all.is_empty())))
            }
            Self::Deletions(deletions) => (DELETIONS.into(), json(Some(deletions))),
        };
        annotations.insert(FORMAT_KEY.into(), FORMAT.into());
        match value {
            Some(value) => annotations.insert(key, value),
            None => annotations.remove(&key),
        };
    }
}

impl Ledger {
    /// A damaged entry is skipped, which only makes us claim less.
    pub fn parse(annotations: &Labels) -> Result<Self, String> {
        fn entry<T: DeserializeOwned>(key: &str, json: &str) -> Option<T> {
            serde_json::from_str(json)
                .inspect_err(|error| warn!("ignoring the ledger's entry {key}: {error}"))
                .ok()
        }
        if let Some(other) = annotations.get(FORMAT_KEY).filter(|format| *format != FORMAT) {
            return Err(format!(
                "it has format {other:?} and this release reads {FORMAT}; upgrade hccmd on this host"
            ));
        }
        let mut ledger = Self::default();
        for (key, json) in annotations {
            let id = |prefix: &str| key.strip_prefix(prefix).and_then(|id| id.parse::<i64>().ok());
            if let Some(id) = id(LOAD_BALANCER) {
                ledger.load_balancers.extend(entry(key, json).map(|record| (LoadBalancerId(id), record)));
            } else if let Some(id) = id(KEPT) {
                ledger.kept.insert(LoadBalancerId(id), json.clone());
            } else if let Some(id) = id(ROUTES) {
                ledger.routes.extend(entry(key, json).map(|claims| (NetworkId(id), claims)));
            } else if let Some(uid) = key.strip_prefix(ORDER) {
                ledger.orders.insert(uid.into(), json.clone());
            } else if key == DELETIONS {
                ledger.deletions = entry(key, json).unwrap_or_default();
            }
        }
        Ok(ledger)
    }

    /// The load balancer that lists this Service.
    pub fn record_of(&self, service: &str) -> Option<(LoadBalancerId, &Record)> {
        self.load_balancers
            .iter()
            .find(|(_, record)| record.members.contains_key(service))
            .map(|(&id, record)| (id, record))
    }

    /// Every cluster name in use here.
    pub fn clusters(&self) -> impl Iterator<Item = &String> {
        let routes = self.routes.values().flatten().map(|claim| &claim.cluster);
        self.load_balancers.values().map(|record| &record.cluster).chain(routes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::labels;

    #[test]
    fn format_1_is_read_whole_and_written_back_unchanged() {
        let stored = labels([
            ("hccmd/format", "1"),
            (
                "hccmd/load-balancer.7",
                r#"{"cluster":"prod","origin":"adopted","namespace":"web","members":{"u-1":{"service":"web/shop","name":"edge","ports":[80,443],"proxied":[443]}},"targets":[12,"203.0.113.9"],"kept_for":"web/old"}"#,
            ),
            (
                "hccmd/routes.3",
                r#"[{"destination":"10.244.1.0/24","gateway":"10.0.0.2","node":"a","cluster":"prod"}]"#,
            ),
            ("hccmd/order.u-3", "web/new"),
            ("hccmd/kept.8", "web/away"),
            ("hccmd/node-deletions", r#"{"u-2":1798000000}"#),
        ]);
        let ledger = Ledger::parse(&stored).unwrap();
        let mut written = Labels::new();
        Mark::LoadBalancer(LoadBalancerId(7), ledger.load_balancers.into_values().next()).apply(&mut written);
        Mark::Routes(NetworkId(3), ledger.routes[&NetworkId(3)].clone()).apply(&mut written);
        Mark::Order("u-3".into(), ledger.orders.get("u-3").cloned()).apply(&mut written);
        Mark::Kept(LoadBalancerId(8), ledger.kept.into_values().next()).apply(&mut written);
        Mark::Deletions(ledger.deletions).apply(&mut written);
        assert_eq!(written, stored);
    }

    #[test]
    fn a_newer_format_is_refused_and_a_damaged_entry_skipped() {
        assert!(Ledger::parse(&labels([("hccmd/format", "2")])).unwrap_err().contains("upgrade hccmd"));
        assert_eq!(Ledger::parse(&labels([("hccmd/load-balancer.7", "{")])), Ok(Ledger::default()));
    }
}
