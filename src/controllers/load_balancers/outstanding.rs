//! Claims on listeners and targets that never showed. An action may yet add them: one that
//! outlasted our wait, or an earlier process's.

use std::{collections::BTreeSet, time::Duration};

use super::binding::Group;
use crate::{
    model::{
        hetzner::{
            LoadBalancer, Target,
            write::{Change, Write},
        },
        ledger::{Member, Record, TargetKey},
    },
    plan::{Outcome, Snapshot, Source, Wait},
};

const LONGEST_PERIOD: Duration = Duration::from_secs(60);

pub struct Outstanding<'a> {
    actions: Source,
    earlier: &'a Record,
    ports: BTreeSet<u16>,
    targets: Vec<TargetKey>,
}

impl<'a> Outstanding<'a> {
    /// What the `next` record would stop claiming without our having seen it.
    pub fn find(snapshot: &Snapshot, group: &Group<'a>, next: &Record) -> Option<Self> {
        let balancer = group.balancer;
        let earlier = group.record?;
        let has_just_made = |change: Change| {
            let last = snapshot
                .writes
                .last(&Write::ChangeLoadBalancer(balancer.id, change));
            last.is_some_and(|history| history.outcome == Outcome::Done)
        };
        let was_port_seen = |port: u16| {
            balancer.listeners.contains_key(&port) || has_just_made(Change::RemoveListener(port))
        };
        let was_target_seen = |target: Target| {
            balancer.targets.contains(&target) || has_just_made(Change::RemoveTarget(target))
        };

        let mut ports = &claimed_ports(earlier) - &claimed_ports(next);
        ports.retain(|&port| !was_port_seen(port));
        let dropped = earlier.targets.difference(&next.targets).copied();
        let targets: Vec<TargetKey> = dropped
            .filter(|key| !key.ways().any(was_target_seen))
            .collect();
        if ports.is_empty() && targets.is_empty() {
            return None;
        }
        Some(Self {
            actions: Source::actions::<LoadBalancer>(balancer.id),
            earlier,
            ports,
            targets,
        })
    }

    pub fn next_read(&self, snapshot: &Snapshot) -> Wait {
        let period = LONGEST_PERIOD.min(snapshot.settings.drift_period.0);
        snapshot.next_refresh_within(self.actions.clone(), period)
    }

    pub fn may_appear(&self, snapshot: &Snapshot) -> bool {
        !snapshot.idle.contains(&self.actions)
    }

    pub fn claim_in(self, next: &mut Record) {
        for (uid, member) in &self.earlier.members {
            for &port in member.ports.intersection(&self.ports) {
                let departed = Member {
                    ports: BTreeSet::new(),
                    ..member.clone()
                };
                next.members
                    .entry(uid.clone())
                    .or_insert(departed)
                    .ports
                    .insert(port);
            }
        }
        next.targets.extend(self.targets);
    }
}

fn claimed_ports(record: &Record) -> BTreeSet<u16> {
    record
        .members
        .values()
        .flat_map(|member| member.ports.iter().copied())
        .collect()
}
