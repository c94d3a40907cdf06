//! A load balancer's name and labels. A label that someone has stripped is not put back: that would
//! start a fight.

use super::Situation;
use crate::{
    Labels,
    controllers::load_balancers::record,
    model::{
        Reason,
        hetzner::{LoadBalancer, labels},
        ledger::{Origin, Record},
    },
    plan::{Planner, Remarks},
};

#[derive(PartialEq)]
pub struct Description {
    pub name: String,
    pub labels: Labels,
}

impl Description {
    pub fn of(balancer: &LoadBalancer) -> Self {
        Self {
            name: balancer.name.clone(),
            labels: balancer.labels.clone(),
        }
    }

    pub(super) fn in_use(
        planner: &Planner<'_>,
        situation: &Situation<'_>,
        remarks: &mut Remarks,
    ) -> Self {
        let balancer = situation.balancer();
        let membership = situation.membership;
        let mut wanted = Self::of(balancer);
        if membership.origin == Origin::Adopted {
            return wanted;
        }
        let holder = membership
            .members
            .iter()
            .find(|member| labels::has(&balancer.labels, labels::SERVICE_UID, member.uid()));
        let Some(lead) = holder.or(membership.members.first()) else {
            return wanted;
        };

        let is_orphaned = holder.is_none() && has_lost_its_holder(situation);
        let was_kept = labels::kept_for(&balancer.labels).is_some();
        if is_orphaned || was_kept || membership.is_taken_over {
            wanted.labels.remove(labels::NAMESPACE);
            wanted.labels.remove(labels::SERVICE);
            labels::own(&mut wanted.labels, &planner.cluster, lead.uid());
            if membership.origin != Origin::Created {
                wanted.labels.remove(labels::CLUSTER);
            }
        }
        if membership.origin == Origin::Created {
            mark_retained(&mut wanted.labels, &planner.cluster, situation);
        }
        if lead.is_valid()
            && let Some(name) = lead.asked_name()
        {
            wanted.name = name.into();
        }
        let mut all = planner.snapshot.inventory.load_balancers.iter();
        if all.any(|other| other.name == wanted.name && other.id != balancer.id) {
            let message = format!(
                "Load balancer {:?} keeps its name, because another is called {:?}. To move to \
                 that one and give up these addresses, recreate the Service",
                balancer.name, wanted.name
            );
            remarks.warn(lead.reference(), Reason::NameTaken, message);
            wanted.name.clone_from(&balancer.name);
        }
        wanted
    }

    /// For a load balancer that stays after its last Service.
    pub fn given_up(balancer: &LoadBalancer, record: &Record) -> Self {
        let mut wanted = Self::of(balancer);
        if record.origin != Origin::Adopted {
            wanted.labels.remove(labels::SERVICE_UID);
        }
        if record.origin == Origin::Created {
            wanted
                .labels
                .insert(labels::CLUSTER.into(), record.cluster.clone());
            labels::set_retained_by(&mut wanted.labels, None);
            let last = record.members.values().next().map(|member| &member.service);
            if let Some(service) = record.kept_for.as_ref().or(last) {
                labels::keep_for(&mut wanted.labels, service);
            }
        }
        wanted
    }
}

/// Whether the Service that its label names has left, rather than being someone else's.
fn has_lost_its_holder(situation: &Situation<'_>) -> bool {
    let Situation {
        group, membership, ..
    } = situation;
    let Some(uid) = group.balancer.labels.get(labels::SERVICE_UID) else {
        return false;
    };
    membership.origin == Origin::Created
        || group
            .record
            .is_some_and(|record| record.members.contains_key(uid))
        || membership.leavers.iter().any(|leaver| leaver.uid() == uid)
}

/// Labels it with a Service that wants it to stay. A switch from HCCM, or an upgrade, writes
/// nothing, so a missing label waits for the next change to one of its Services.
fn mark_retained(labels: &mut Labels, cluster: &str, situation: &Situation<'_>) {
    let Situation {
        group, membership, ..
    } = situation;
    let current = labels::retained_by(labels);
    let retainers = membership.members.iter().filter(|member| member.retains());
    let retainers: Vec<String> = retainers.map(|member| member.reference().key()).collect();
    let still_retains = current
        .clone()
        .filter(|service| retainers.contains(service));
    let wanted = record::kept_for(group, membership)
        .or(still_retains)
        .or(retainers.into_iter().next());

    let is_rewritten = *labels != group.balancer.labels;
    let has_changed = membership
        .users()
        .iter()
        .any(|user| user.is_leaving() || user.service.changed > user.service.first_seen);
    let is_stripped = !labels.contains_key(labels::SERVICE_UID);
    let may_add = !is_stripped && (is_rewritten || has_changed);
    if wanted != current && (current.is_some() || may_add) {
        labels::set_retained_by(labels, wanted.as_deref());
        labels.insert(labels::CLUSTER.into(), cluster.into());
    }
}
