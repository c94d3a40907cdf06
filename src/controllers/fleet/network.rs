//! Which private network is the cluster's.

use std::{collections::BTreeSet, time::Duration};

use super::Fleet;
use crate::{
    model::hetzner::{Network, NetworkId},
    plan::{Planner, Snapshot, Source},
    text::{join, quoted},
};

const SETTING: &str = "hetzner.network (HCLOUD_NETWORK)";

/// The network that the settings name, by ID or by name.
pub fn named_in(snapshot: &Snapshot) -> Option<&Network> {
    let name = &snapshot.settings.network.as_ref()?.0;
    let networks = &snapshot.inventory.networks;
    let by_id = name.parse().ok().and_then(|id| networks.get(NetworkId(id)));
    by_id
        .or_else(|| networks.iter().find(|network| network.name == *name))
        .map(AsRef::as_ref)
}

/// A private address means something only in the cluster's network.
pub fn is_awaited(snapshot: &Snapshot) -> bool {
    snapshot.settings.network.is_some()
        && named_in(snapshot).is_none()
        && !snapshot.was_tried(&Source::all::<Network>())
}

pub enum ClusterNetwork<'a> {
    Named(&'a Network),
    /// Not named, and the only one that fits the Nodes' servers.
    Discovered(NetworkId),
    /// Not named, and none or several fit. The text says what to do about it.
    Undecided(String),
    /// Named, but not to be had. The text says why.
    Missing(String),
    Pending,
}

impl<'a> ClusterNetwork<'a> {
    pub fn id(&self) -> Option<NetworkId> {
        match self {
            Self::Named(network) => Some(network.id),
            Self::Discovered(id) => Some(*id),
            _ => None,
        }
    }

    pub fn choose(planner: &mut Planner<'a>, fleet: &Fleet<'_>) -> Self {
        match &planner.snapshot.settings.network {
            Some(name) => Self::named(planner, &name.0),
            None => Self::discovered(planner, fleet),
        }
    }

    fn named(planner: &mut Planner<'a>, name: &str) -> Self {
        let snapshot = planner.snapshot;
        if let Some(network) = named_in(snapshot) {
            planner.keep_fresh(Source::item::<Network>(network.id));
            return Self::Named(network);
        }
        planner.keep_fresh(Source::all::<Network>());
        if !snapshot.was_read(&Source::all::<Network>()) {
            return snapshot
                .read_failure(&Source::all::<Network>())
                .map_or(Self::Pending, Self::Missing);
        }
        if let Some(since) = snapshot
            .objects
            .nodes
            .iter()
            .map(|node| node.first_seen)
            .min()
        {
            planner.poll(Source::all::<Network>(), since, Duration::from_secs(60));
        }
        let known = join(
            snapshot
                .inventory
                .networks
                .iter()
                .take(10)
                .map(|network| quoted(&network.name)),
        );
        Self::Missing(format!(
            "The project has no network {}, only [{known}]. Correct {SETTING}",
            quoted(name)
        ))
    }

    fn discovered(planner: &mut Planner<'a>, fleet: &Fleet<'_>) -> Self {
        let attached = || {
            fleet
                .servers()
                .filter(|server| !server.attachments.is_empty())
        };
        let any: BTreeSet<NetworkId> = attached()
            .flat_map(|server| &server.attachments)
            .map(|one| one.network)
            .collect();
        let common: Vec<NetworkId> = any
            .iter()
            .copied()
            .filter(|&id| attached().all(|server| server.ip_in(id).is_some()))
            .collect();
        let mut candidates = if common.is_empty() {
            Vec::from_iter(any)
        } else {
            common
        };
        if candidates.len() > 1 {
            planner.keep_fresh(Source::Metadata);
            if !planner.snapshot.was_read(&Source::Metadata) {
                return Self::Pending;
            }
            let own = &planner.snapshot.host.networks;
            if candidates.iter().any(|id| own.contains(id)) {
                candidates.retain(|id| own.contains(id));
            }
        }
        match candidates.as_slice() {
            [id] => Self::Discovered(*id),
            [] => Self::Undecided(format!(
                "No Node's server is in a private network. Attach them to one, and name it in \
                 {SETTING}"
            )),
            several => Self::Undecided(format!(
                "The Nodes' servers are in several networks ({}). {SETTING} decides",
                join(several)
            )),
        }
    }
}
