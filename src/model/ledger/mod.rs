//! What is ours at Hetzner, where Hetzner cannot hold the mark.
//!
//! Routes, listeners and targets have no labels, Terraform strips the labels it did not set, and a
//! switch from HCCM must write nothing to Hetzner. This is a stored format: see
//! `docs/stored-marks.md`.

mod entries;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use serde::Serialize;
use tracing::warn;

use crate::{
    Labels,
    model::hetzner::{FloatingIpId, LoadBalancerId, NetworkId, ServerId},
};

pub use self::entries::{
    Deletions, FirewallRecord, FloatingRecord, Member, Origin, Record, RouteClaim, TargetKey,
};

pub const NAME: &str = "hccmd-ledger";
/// What Kubernetes allows for the keys and values of one object's annotations.
pub const CAPACITY: usize = 256 << 10;
pub const TOKEN_DIGEST: &str = "hccmd/token-digest";

const FORMAT_KEY: &str = "hccmd/format";
const FORMAT: u32 = 1;
const LOAD_BALANCER: &str = "hccmd/load-balancer.";
const FLOATING_IP: &str = "hccmd/floating-ip.";
const FIREWALL: &str = "hccmd/firewall";
const KEPT: &str = "hccmd/kept.";
const ORDER: &str = "hccmd/order.";
const ROUTES: &str = "hccmd/routes.";
const DELETIONS: &str = "hccmd/node-deletions";
const SERVERS: &str = "hccmd/servers";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    pub load_balancers: BTreeMap<LoadBalancerId, Record>,
    /// Services, by UID, whose load balancer may exist and has no record yet. The value is
    /// `namespace/name`.
    pub orders: BTreeMap<String, String>,
    /// The Service, as `namespace/name`, that each kept load balancer waits for.
    pub kept: BTreeMap<LoadBalancerId, String>,
    pub floating_ips: BTreeMap<FloatingIpId, FloatingRecord>,
    pub firewall: Option<FirewallRecord>,
    pub routes: BTreeMap<NetworkId, Vec<RouteClaim>>,
    pub deletions: Deletions,
    /// Stands for a token that is known to be of the cluster's project.
    pub token_digest: Option<String>,
    /// A few servers of Nodes whose provider ID does not name them.
    pub servers: BTreeSet<ServerId>,
    /// The bytes that each annotation takes, those of others included.
    pub sizes: BTreeMap<String, usize>,
    /// Why it cannot be written, and when to try again.
    pub refusal: Option<(String, Instant)>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("it has format \"{0}\" and this release reads {FORMAT}; upgrade hccmd on this host")]
pub struct LaterFormat(u32);

/// The new value of one entry.
#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    /// Also drops its members' orders.
    LoadBalancer(LoadBalancerId, Option<Record>),
    Order(String, Option<String>),
    Kept(LoadBalancerId, Option<String>),
    FloatingIp(FloatingIpId, Option<FloatingRecord>),
    Firewall(Option<FirewallRecord>),
    Routes(NetworkId, Vec<RouteClaim>),
    Deletions(Deletions),
    Project {
        token_digest: Option<String>,
        servers: BTreeSet<ServerId>,
    },
}

impl Mark {
    /// The annotations that it sets. `None` removes one.
    fn annotations(&self) -> Vec<(String, Option<String>)> {
        fn json(value: &impl Serialize) -> Option<String> {
            serde_json::to_string(value)
                .ok()
                .filter(|json| json != "[]")
        }
        let mut annotations = vec![(FORMAT_KEY.to_owned(), Some(FORMAT.to_string()))];
        match self {
            Self::LoadBalancer(id, record) => {
                let members = record.iter().flat_map(|record| record.members.keys());
                annotations.extend(members.map(|uid| (format!("{ORDER}{uid}"), None)));
                annotations.push((
                    format!("{LOAD_BALANCER}{id}"),
                    record.as_ref().and_then(json),
                ));
            }
            Self::Order(uid, service) => {
                annotations.push((format!("{ORDER}{uid}"), service.clone()))
            }
            Self::Kept(id, service) => annotations.push((format!("{KEPT}{id}"), service.clone())),
            Self::FloatingIp(id, record) => {
                annotations.push((format!("{FLOATING_IP}{id}"), record.as_ref().and_then(json)))
            }
            Self::Firewall(record) => {
                annotations.push((FIREWALL.into(), record.as_ref().and_then(json)))
            }
            Self::Routes(id, claims) => annotations.push((format!("{ROUTES}{id}"), json(claims))),
            Self::Deletions(deletions) => annotations.push((DELETIONS.into(), json(deletions))),
            Self::Project {
                token_digest,
                servers,
            } => {
                annotations.push((TOKEN_DIGEST.into(), token_digest.clone()));
                annotations.push((SERVERS.into(), json(servers)));
            }
        }
        annotations
    }

    pub fn apply(&self, annotations: &mut Labels) {
        for (key, value) in self.annotations() {
            match value {
                Some(value) => annotations.insert(key, value),
                None => annotations.remove(&key),
            };
        }
    }
}

impl Ledger {
    /// A damaged entry is skipped, and is made again from what the labels prove.
    pub fn parse(annotations: &Labels) -> Result<Self, LaterFormat> {
        let format = annotations
            .get(FORMAT_KEY)
            .and_then(|text| text.parse::<u32>().ok());
        if let Some(later) = format.filter(|&format| format > FORMAT) {
            return Err(LaterFormat(later));
        }
        let mut ledger = Self::default();
        for (key, value) in annotations {
            ledger.sizes.insert(key.clone(), key.len() + value.len());
            if let Err(damage) = ledger.read_entry(key, value) {
                warn!("ignoring the ledger's entry {key}: {damage}");
            }
        }
        Ok(ledger)
    }

    fn read_entry(&mut self, key: &str, value: &str) -> Result<(), Box<dyn std::error::Error>> {
        let id = |prefix: &str| {
            key.strip_prefix(prefix)
                .and_then(|id| id.parse::<i64>().ok())
        };
        let service = || {
            value
                .contains('/')
                .then(|| value.to_owned())
                .ok_or("it names no Service")
        };
        if let Some(id) = id(LOAD_BALANCER) {
            self.load_balancers
                .insert(LoadBalancerId(id), serde_json::from_str(value)?);
        } else if let Some(id) = id(FLOATING_IP) {
            self.floating_ips
                .insert(FloatingIpId(id), serde_json::from_str(value)?);
        } else if let Some(id) = id(KEPT) {
            self.kept.insert(LoadBalancerId(id), service()?);
        } else if let Some(id) = id(ROUTES) {
            self.routes
                .insert(NetworkId(id), serde_json::from_str(value)?);
        } else if let Some(uid) = key.strip_prefix(ORDER) {
            self.orders.insert(uid.into(), service()?);
        } else if key == FIREWALL {
            self.firewall = Some(serde_json::from_str(value)?);
        } else if key == DELETIONS {
            self.deletions = serde_json::from_str(value)?;
        } else if key == SERVERS {
            self.servers = serde_json::from_str(value)?;
        } else if key == TOKEN_DIGEST {
            self.token_digest = Some(value.trim().into());
        } else if key == FORMAT_KEY {
            value.parse::<u32>()?;
        }
        Ok(())
    }

    /// The load balancers that list this Service. There are two while it moves.
    pub fn records_of<'a>(
        &'a self,
        service: &str,
    ) -> impl Iterator<Item = (LoadBalancerId, &'a Record)> {
        let listing = self
            .load_balancers
            .iter()
            .filter(move |(_, record)| record.members.contains_key(service));
        listing.map(|(&id, record)| (id, record))
    }

    /// The load balancer that lists this Service; during a move, the one that it moves to.
    pub fn record_of(&self, service: &str) -> Option<(LoadBalancerId, &Record)> {
        self.records_of(service)
            .min_by_key(|(_, record)| record.members[service].came_from.is_none())
    }

    /// Every cluster name in use here.
    pub fn clusters(&self) -> impl Iterator<Item = &String> {
        let routes = self.routes.values().flatten().map(|claim| &claim.cluster);
        let floating = self.floating_ips.values().map(|record| &record.cluster);
        self.load_balancers
            .values()
            .map(|record| &record.cluster)
            .chain(floating)
            .chain(routes)
            .chain(self.firewall.iter().map(|record| &record.cluster))
    }

    /// The bytes that a mark would add.
    pub fn growth(&self, mark: &Mark) -> usize {
        let mut added = 0;
        let mut replaced = 0;
        for (key, value) in mark.annotations() {
            added += value.map_or(0, |value| key.len() + value.len());
            replaced += self.sizes.get(&key).copied().unwrap_or(0);
        }
        added.saturating_sub(replaced)
    }
}

/// What was `found`, with what damage took from it put back from what is `known`. Where the Lease
/// `was_lost`, to a deletion or a restore, everything that is known is newer.
pub fn mend(known: &Labels, found: &Labels, was_lost: bool) -> Labels {
    let is_whole = |key: &str, value: &str| Ledger::default().read_entry(key, value).is_ok();
    let was_wiped = !found.contains_key(FORMAT_KEY);
    let mut mended = found.clone();
    for (key, value) in known.iter().filter(|(key, _)| key.starts_with("hccmd/")) {
        let needs_mending = match found.get(key) {
            Some(other) if other == value => false,
            Some(other) if !is_whole(key, other) => true,
            Some(_) => was_lost && key != FORMAT_KEY,
            None => was_lost || was_wiped,
        };
        if needs_mending && is_whole(key, value) {
            mended.insert(key.clone(), value.clone());
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;
    use fixtures::labels;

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
        Mark::LoadBalancer(
            LoadBalancerId(7),
            ledger.load_balancers.into_values().next(),
        )
        .apply(&mut written);
        Mark::Routes(NetworkId(3), ledger.routes[&NetworkId(3)].clone()).apply(&mut written);
        Mark::Order("u-3".into(), ledger.orders.get("u-3").cloned()).apply(&mut written);
        Mark::Kept(LoadBalancerId(8), ledger.kept.into_values().next()).apply(&mut written);
        Mark::Deletions(ledger.deletions).apply(&mut written);
        assert_eq!(written, stored);
    }

    #[test]
    fn a_newer_format_is_refused_and_a_damaged_entry_skipped() {
        assert!(
            Ledger::parse(&labels([("hccmd/format", "2")]))
                .unwrap_err()
                .to_string()
                .contains("upgrade hccmd")
        );
        let damaged = labels([
            ("hccmd/format", "?"),
            ("hccmd/load-balancer.7", "{"),
            ("hccmd/kept.8", ""),
        ]);
        let ledger = Ledger::parse(&damaged).unwrap();
        assert!(ledger.load_balancers.is_empty() && ledger.kept.is_empty());
    }

    #[test]
    fn damage_and_loss_are_mended_and_an_edit_stands() {
        let known = labels([
            ("hccmd/format", "1"),
            ("hccmd/kept.7", "a/b"),
            ("hccmd/kept.8", "a/c"),
        ]);
        assert_eq!(mend(&known, &Labels::new(), false), known);

        let edited = labels([("hccmd/format", "1"), ("hccmd/kept.7", "a/z")]);
        assert_eq!(mend(&known, &edited, false), edited);
        assert_eq!(mend(&known, &edited, true), known);

        let damaged = labels([
            ("hccmd/format", "x"),
            ("hccmd/kept.7", ""),
            ("hccmd/kept.8", "a/c"),
        ]);
        assert_eq!(mend(&known, &damaged, false), known);
        let later = labels([("hccmd/format", "2")]);
        assert_eq!(mend(&known, &later, true)["hccmd/format"], "2");
    }
}
