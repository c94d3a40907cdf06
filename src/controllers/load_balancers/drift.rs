//! Tells someone else's change to a load balancer from a new wish.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use crate::{
    model::hetzner::{
        LoadBalancer, LoadBalancerId,
        write::{Change, Write},
    },
    plan::{Claim, Plan, Snapshot},
    text::join,
};

/// Each load balancer as it was when it last needed no change, unless we have changed it since.
#[derive(Default)]
pub struct AtRest(BTreeMap<LoadBalancerId, Arc<LoadBalancer>>);

impl AtRest {
    /// `is_held` says whether a running job has a claim.
    pub fn note_plan(
        &mut self,
        snapshot: &Snapshot,
        plan: &Plan,
        is_held: impl Fn(&Claim) -> bool,
    ) {
        let writing = plan.jobs.iter().filter(|job| job.writes_to().is_some());
        let planned: HashSet<&Claim> = writing.flat_map(|job| &job.claims).collect();
        let balancers = &snapshot.inventory.load_balancers;
        self.0.retain(|&id, _| balancers.get(id).is_some());
        for balancer in balancers.iter() {
            let claim = Claim::item::<LoadBalancer>(balancer.id);
            if is_held(&claim) {
                self.0.remove(&balancer.id);
            } else if !planned.contains(&claim) {
                self.0.insert(balancer.id, balancer.clone());
            }
        }
    }

    /// Names the writes that undo someone else's change.
    pub fn drift(&self, balancer: &LoadBalancer, writes: &[Write]) -> Option<String> {
        let before = self.0.get(&balancer.id)?;
        let restores = |write: &Write| {
            let Write::ChangeLoadBalancer(_, change) = write else {
                return false;
            };
            match change {
                Change::AddTarget(target) => before.targets.contains(target),
                Change::AddListener(listener) | Change::UpdateListener(listener) => {
                    before.listeners.get(&listener.listen_port)
                        != balancer.listeners.get(&listener.listen_port)
                }
                Change::Algorithm(_) => before.algorithm != balancer.algorithm,
                Change::Type(_) => before.kind.name != balancer.kind.name,
                Change::PublicInterface(_) => before.public_enabled != balancer.public_enabled,
                Change::ReverseDns(ip, name) => before.has_reverse_dns(*ip, name),
                Change::Attach { .. } => before.attachment != balancer.attachment,
                _ => false,
            }
        };
        let undone = join(writes.iter().filter(|write| restores(write)));
        (!undone.is_empty()).then(|| {
            format!("The load balancer was changed outside Kubernetes. Restoring: {undone}")
        })
    }
}
