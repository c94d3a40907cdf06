//! Holds back the jobs whose marks the ledger cannot take, and says so. A change must never go
//! ahead of its claim.

use std::collections::BTreeSet;

use super::{Claim, Job, Snapshot, Step, Wait};
use crate::model::{
    kubernetes::ObjectRef,
    ledger::{CAPACITY, Mark, NAME},
};

/// New load balancers leave this much to those that exist, to routes and to deletions.
const RESERVE: usize = 8 << 10;
/// What an order will grow to, once its load balancer has a record.
const RECORD_SIZE: usize = 300;

pub struct Room {
    used: usize,
}

pub struct Hindrance {
    pub message: String,
    pub retry: Retry,
}

/// A refused write is tried again now and then.
pub enum Retry {
    Now,
    After(Wait),
    OnceThereIsRoom,
}

fn marks(job: &Job) -> impl Iterator<Item = &Mark> {
    job.steps.iter().filter_map(|step| match step {
        Step::Record(mark) => Some(mark),
        _ => None,
    })
}

impl Room {
    pub fn new(snapshot: &Snapshot) -> Self {
        Self {
            used: snapshot.ledger.sizes.values().sum(),
        }
    }

    /// Sets room aside for the job's marks, or says why they cannot be written.
    pub fn reserve(&mut self, snapshot: &Snapshot, job: &Job) -> Result<(), Hindrance> {
        if marks(job).next().is_none() {
            return Ok(());
        }
        let lease = format!("the Lease {}/{NAME}", snapshot.settings.lease_namespace.0);
        let is_order = marks(job).any(|mark| matches!(mark, Mark::Order(_, Some(_))));
        let (growth, limit) = if is_order {
            (RECORD_SIZE, CAPACITY - RESERVE)
        } else {
            (
                marks(job).map(|mark| snapshot.ledger.growth(mark)).sum(),
                CAPACITY,
            )
        };
        if growth > 0 && self.used + growth > limit {
            let message = format!(
                "The ledger, {lease}, is full: Kubernetes allows 256 KiB of annotations. Delete \
                 Services or kept load balancers that are not needed, or annotations of that Lease \
                 that are not hccmd's"
            );
            return Err(Hindrance {
                message,
                retry: Retry::OnceThereIsRoom,
            });
        }
        self.used += growth;
        match &snapshot.ledger.refusal {
            Some((cause, retry_at)) => Err(Hindrance {
                message: format!("Cannot write the ledger, {lease}: {cause}"),
                retry: snapshot
                    .wait_until(*retry_at)
                    .map_or(Retry::Now, Retry::After),
            }),
            None => Ok(()),
        }
    }
}

/// The Services and Nodes that wait for a job.
pub fn waiting_for<'a>(snapshot: &'a Snapshot, job: &Job) -> Vec<&'a ObjectRef> {
    let mut unrouted = BTreeSet::new();
    for mark in marks(job) {
        if let Mark::Routes(network, claims) = mark {
            let recorded = snapshot
                .ledger
                .routes
                .get(network)
                .map_or([].as_slice(), Vec::as_slice);
            unrouted.extend(
                claims
                    .iter()
                    .filter(|claim| !recorded.contains(claim))
                    .map(|claim| &claim.node),
            );
        }
    }
    let is_claimed = |object: &ObjectRef| {
        job.claims
            .iter()
            .any(|claim| matches!(claim, Claim::Object(uid) if *uid == object.uid))
    };
    let services = snapshot
        .objects
        .services
        .iter()
        .map(|service| &service.reference)
        .filter(|one| is_claimed(one));
    let nodes = snapshot.objects.nodes.iter().map(|node| &node.reference);
    services
        .chain(nodes.filter(|node| is_claimed(node) || unrouted.contains(&node.name)))
        .collect()
}
