//! When the helpers came to say what they say.
//!
//! It is not stored: after a restart every wait starts over, which errs on the safe side.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use crate::{
    cluster::{
        Uid,
        helper::{Helping, Role},
    },
    plan::Snapshot,
};

#[derive(Default)]
pub struct History {
    helpers: BTreeMap<Helping, String>,
    filled: BTreeMap<Helping, Instant>,
    checks: BTreeMap<Uid, Check>,
}

struct Check {
    pods: BTreeMap<Uid, Instant>,
    nodes: BTreeSet<String>,
    last_withdrawal: Instant,
}

impl History {
    pub fn update(&mut self, snapshot: &Snapshot) {
        let Snapshot { services, slices, now, .. } = snapshot;
        let now = *now;
        self.helpers = services
            .iter()
            .filter_map(|service| Some((service.helping.clone()?, service.reference.key())))
            .collect();
        let filled_at =
            |helping: &Helping| (helping.clone(), self.filled.get(helping).copied().unwrap_or(now));
        self.filled = slices
            .iter()
            .filter(|slice| self.helpers.contains_key(&slice.helping))
            .map(|slice| filled_at(&slice.helping))
            .collect();

        let mut checks = BTreeMap::new();
        for slice in slices.iter().filter(|slice| slice.helping.role == Role::Check) {
            let before = self.checks.get(&slice.helping.owner);
            let last_withdrawal = before.map_or(now, |before| before.last_withdrawal);
            let check = checks.entry(slice.helping.owner.clone()).or_insert(Check {
                pods: BTreeMap::new(),
                nodes: BTreeSet::new(),
                last_withdrawal,
            });
            for endpoint in &slice.endpoints {
                check.nodes.insert(endpoint.node.clone());
                let since =
                    |pod: &Uid| before.and_then(|before| before.pods.get(pod).copied()).unwrap_or(now);
                check.pods.extend(endpoint.pod.as_ref().map(|(_, uid)| (uid.clone(), since(uid))));
            }
        }
        for (owner, check) in &mut checks {
            if self.checks.get(owner).is_some_and(|before| !before.nodes.is_subset(&check.nodes)) {
                check.last_withdrawal = now;
            }
        }
        self.checks = checks;
    }

    /// The helper Service, as `namespace/name`.
    pub fn helper_key(&self, owner: &Uid, role: Role) -> Option<String> {
        self.helpers.get(&Helping { owner: owner.clone(), role }).cloned()
    }

    /// Since when the helper has had a slice.
    pub fn filled_at(&self, helping: &Helping) -> Option<Instant> {
        self.filled.get(helping).copied()
    }

    /// Since when the pod has been in the Service's check, if it is.
    pub fn published_at(&self, owner: &Uid, pod: &Uid) -> Option<Instant> {
        self.checks.get(owner)?.pods.get(pod).copied()
    }

    /// When a Node last stopped passing the Service's check.
    pub fn last_withdrawal(&self, owner: &Uid) -> Option<Instant> {
        self.checks.get(owner).map(|check| check.last_withdrawal)
    }
}
