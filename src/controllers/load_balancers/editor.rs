//! Collects the changes to one load balancer, leaving out those that Hetzner has just refused.

use crate::{
    controllers::services::request::Request,
    model::{
        Reason,
        hetzner::{
            LoadBalancer,
            write::{Change, Write},
        },
    },
    plan::{Outcome, Planner},
};

pub struct Editor<'e, 'a> {
    pub planner: &'e mut Planner<'a>,
    pub balancer: &'e LoadBalancer,
    /// The Services that hear of trouble.
    audience: &'e [&'e Request<'e>],
    pub changes: Vec<Change>,
    pub was_hindered: bool,
}

impl<'e, 'a> Editor<'e, 'a> {
    pub fn new(
        planner: &'e mut Planner<'a>,
        balancer: &'e LoadBalancer,
        audience: &'e [&'e Request<'e>],
    ) -> Self {
        Self {
            planner,
            balancer,
            audience,
            changes: Vec::new(),
            was_hindered: false,
        }
    }

    /// Returns whether the change will be made.
    pub fn change(&mut self, change: Change) -> bool {
        let is_possible = self.can(&change);
        if is_possible {
            self.changes.push(change);
        }
        is_possible
    }

    /// Whether the change could be made now. Tells the Services if not.
    pub fn can(&mut self, change: &Change) -> bool {
        let Some(obstacle) = self.planner.obstacle(&self.write(change)) else {
            return true;
        };
        self.warn(Reason::SyncLoadBalancerFailed, obstacle);
        self.was_hindered = true;
        false
    }

    /// Whether its last attempt was refused, however long ago.
    pub fn was_refused(&self, change: &Change) -> bool {
        let last = self.planner.snapshot.writes.last(&self.write(change));
        last.is_some_and(|history| matches!(history.outcome, Outcome::Refused { .. }))
    }

    pub fn warn(&mut self, reason: Reason, message: impl Into<String>) {
        warn_all(self.planner, self.audience, reason, message);
    }

    fn write(&self, change: &Change) -> Write {
        Write::ChangeLoadBalancer(self.balancer.id, change.clone())
    }
}

pub fn warn_all(
    planner: &mut Planner<'_>,
    requests: &[&Request<'_>],
    reason: Reason,
    message: impl Into<String>,
) {
    let message = message.into();
    requests
        .iter()
        .for_each(|request| request.warn(planner, reason, &message));
}
