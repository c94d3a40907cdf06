//! Collects one phase's changes. One that Hetzner has just refused becomes a blocker instead.

use super::Answer;
use crate::{
    controllers::load_balancers::{access::Access, blocker::Blocker},
    model::hetzner::{
        LoadBalancer,
        write::{Change, Write},
    },
    plan::{Blame, Snapshot},
};

pub struct Draft<'a> {
    pub snapshot: &'a Snapshot,
    pub balancer: &'a LoadBalancer,
    access: &'a Access<'a>,
    changes: Vec<Change>,
    blockers: Vec<Blocker>,
}

impl<'a> Draft<'a> {
    pub fn new(snapshot: &'a Snapshot, balancer: &'a LoadBalancer, access: &'a Access<'a>) -> Self {
        Self {
            snapshot,
            balancer,
            access,
            changes: Vec::new(),
            blockers: Vec::new(),
        }
    }

    /// Why the change cannot be made now.
    pub fn blocker(&self, change: &Change) -> Option<Blocker> {
        if self.access.holds_up(change) {
            return Some(Blocker::PortShut);
        }
        self.snapshot
            .obstacle(&self.write(change))
            .map(Blocker::Refused)
    }

    pub fn is_possible(&self, change: &Change) -> bool {
        self.blocker(change).is_none()
    }

    /// Whether its last attempt was refused for its own sake, however long ago.
    pub fn was_refused(&self, change: &Change) -> bool {
        let last = self.snapshot.writes.last(&self.write(change));
        let blame = last.and_then(|history| history.outcome.blame());
        blame.is_some_and(|blame| blame != Blame::Token)
    }

    pub fn add(&mut self, change: Change) {
        match self.blocker(&change) {
            Some(blocker) => self.block(blocker),
            None => self.changes.push(change),
        }
    }

    /// For what must go before its successor can come: both changes or neither, so that nothing is
    /// removed in vain.
    pub fn replace(&mut self, removal: Change, addition: Change) {
        match self.blocker(&addition).or_else(|| self.blocker(&removal)) {
            Some(blocker) => self.block(blocker),
            None => self.changes.extend([removal, addition]),
        }
    }

    pub fn block(&mut self, blocker: Blocker) {
        self.blockers.push(blocker);
    }

    pub fn finish(self) -> Answer {
        if !self.changes.is_empty() {
            Answer::Steps(self.changes, self.blockers)
        } else if !self.blockers.is_empty() {
            Answer::Blocked(self.blockers)
        } else {
            Answer::Done
        }
    }

    fn write(&self, change: &Change) -> Write {
        Write::ChangeLoadBalancer(self.balancer.id, change.clone())
    }
}
