//! Whether a write should be tried now, and what its object hears if not.

use std::time::{Duration, Instant};

use super::{
    cause_of,
    streak::{Extent, Streak},
};
use crate::{
    model::{
        Reason,
        hetzner::{
            labels,
            write::{Change, Write},
        },
        kubernetes::{Notice, ObjectRef, service::Service, store::Seen},
    },
    plan::{Attempt, Outcome, Outlook, Remarks, Snapshot, Wait, backoff::History},
};

/// After this many passing failures in a row, a write stops holding up the ones behind it.
const PATIENCE: u32 = 3;
/// A target or route that is not asked for again this long after its time is no longer wanted.
const UNWANTED_AFTER: Duration = Duration::from_secs(300);

/// Why a write should not be tried now.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub message: String,
    retry_at: Instant,
    /// Its own, or that of the write which last probed their common cause.
    last: Option<Attempt>,
}

impl Obstacle {
    fn retry(&self) -> Wait {
        Wait::Until(self.retry_at)
    }

    /// In plainer words than Hetzner's, which `status` still shows.
    pub fn saying(&self, message: &str) -> Self {
        Self {
            message: message.into(),
            ..self.clone()
        }
    }

    /// For a write that no object waits for, such as the removal of a departed Node's route.
    pub fn unattached(&self) -> Remarks {
        let outlook = Outlook {
            last: self.last.clone(),
            next: Some(self.retry_at),
        };
        Remarks {
            unattached: vec![outlook],
            ..self.retry().into()
        }
    }

    /// Tells an object that waits for the write.
    pub fn remarks(&self, object: &ObjectRef, reason: Reason) -> Remarks {
        let notice = Notice::new(object, reason, &self.message);
        Remarks::until(notice, self.retry(), self.last.clone())
    }
}

impl Snapshot {
    /// `None` unless its own recent attempts, or those of writes like it, speak against another.
    pub fn obstacle(&self, write: &Write) -> Option<Obstacle> {
        let last = self.writes.last(write);
        let own = last.filter(|last| !is_early_failure(last));
        let mut streaks = self.writes.streaks_over(write);
        streaks.retain(|streak| !self.was_edited_since(write, streak.at));
        let times = streaks.iter().map(|streak| streak.retry_at(last));
        let retry_at = times.chain(own.map(History::retry_at)).max()?;
        if retry_at <= self.now {
            return None;
        }

        // Words that name no target stay the same while Nodes come and go, and so are said once.
        let message = match (streaks.first(), own) {
            (Some(streak), _) if streak.extent == Extent::Token => read_only(streak),
            (
                Some(Streak {
                    extent: Extent::Limit(_, addition),
                    cause,
                    ..
                }),
                _,
            ) => format!(
                "Cannot {addition}: {cause}. Remove one that is not needed, or ask Hetzner to \
                 raise the limit"
            ),
            (_, Some(own)) if own.outcome != Outcome::Done || self.now < own.retry_at() => {
                format!("Cannot {write}: {}", cause_of(&own.outcome))
            }
            (streak, _) => format!(
                "Changes at Hetzner keep failing, and are tried one at a time: {}",
                streak?.cause
            ),
        };
        let of_others = streaks.iter().map(|streak| Attempt {
            what: streak.tried.clone(),
            answer: streak.cause.clone(),
            at: streak.at,
        });
        let of_its_own = own.map(|own| Attempt {
            what: write.to_string(),
            answer: cause_of(&own.outcome).into(),
            at: own.at,
        });
        let last = of_others.chain(of_its_own).max_by_key(|one| one.at);
        Some(Obstacle {
            message,
            retry_at,
            last,
        })
    }

    /// An edit is the operator's way to say "try again".
    fn was_edited_since(&self, write: &Write, time: Instant) -> bool {
        let is_edited = |service: &Seen<Service>| service.changed > time.max(service.first_seen);
        let services = &self.objects.services;
        match write {
            Write::CreateLoadBalancer(_)
            | Write::CreateCertificate { .. }
            | Write::CreateFloatingIp { .. } => self.orderer(write).is_some_and(is_edited),
            Write::ChangeLoadBalancer(id, _) | Write::DeleteLoadBalancer(id) => {
                let record = self.ledger.load_balancers.get(id);
                let members = record.iter().flat_map(|record| record.members.values());
                members
                    .filter_map(|member| services.get(&member.service))
                    .any(is_edited)
            }
            Write::ChangeFloatingIp(id, _) | Write::DeleteFloatingIp(id) => {
                let record = self.ledger.floating_ips.get(id);
                let members = record.iter().flat_map(|record| record.members.values());
                members.filter_map(|key| services.get(key)).any(is_edited)
            }
            _ => false,
        }
    }

    /// The Service that something new is for.
    fn orderer(&self, write: &Write) -> Option<&Seen<Service>> {
        let uid = write.new_labels()?.get(labels::SERVICE_UID)?;
        let mut services = self.objects.services.iter();
        services.find(|service| service.uid().0 == *uid)
    }

    /// A refusal holds its request for a day, which would add up where Nodes and Services come and
    /// go.
    pub(in crate::plan) fn forget_moot_refusals(&mut self) {
        let mut writes = std::mem::take(&mut self.writes);
        writes.forget_refusals(|write, history| self.is_moot(write, history));
        self.writes = writes;
    }

    fn is_moot(&self, write: &Write, history: &History) -> bool {
        let listed = &self.inventory.load_balancers;
        let is_abandoned = self.now > history.retry_at() + UNWANTED_AFTER;
        match write {
            Write::CreateLoadBalancer(new) => {
                let exists = listed.iter().any(|balancer| balancer.name == new.name);
                exists || self.orderer(write).is_none()
            }
            Write::CreateFloatingIp { name, .. } => {
                let exists = self
                    .inventory
                    .floating_ips
                    .iter()
                    .any(|ip| ip.name == *name);
                exists || self.orderer(write).is_none()
            }
            Write::CreateCertificate { .. } => self.orderer(write).is_none(),
            Write::ChangeLoadBalancer(_, Change::AddTarget(_) | Change::RemoveTarget(_))
                if is_abandoned =>
            {
                true
            }
            // A list alone may have missed it.
            Write::ChangeLoadBalancer(id, _) | Write::DeleteLoadBalancer(id) => {
                listed.get(*id).is_none() && !self.ledger.load_balancers.contains_key(id)
            }
            _ => is_abandoned,
        }
    }
}

fn is_early_failure(history: &History) -> bool {
    matches!(history.outcome, Outcome::Failed(_)) && history.count < PATIENCE
}

pub fn read_only(streak: &Streak) -> String {
    format!(
        "The token is read-only, so nothing can be changed. Give hccmd a Read & Write token of \
         this project, in hetzner.token_file or HCLOUD_TOKEN. {}",
        streak.cause
    )
}
