//! An existing load balancer: kept in line while Services use it, and given up after the last.

use std::collections::BTreeSet;

use super::{
    binding::Group,
    editor::{Editor, warn_all},
    job, kept,
    listeners::{Holder, Ports},
    membership::Membership,
    moves::Progress,
    record, release,
    serve::Serving,
};
use crate::{
    controllers::{
        fleet::Fleet,
        services::{request::Request, status},
    },
    model::{
        Reason,
        hetzner::{
            Listener, LoadBalancer, Target, labels,
            write::{Change, Write},
        },
        ledger::{Origin, Record, TargetKey},
    },
    plan::Planner,
};

pub fn plan<'a>(planner: &mut Planner<'_>, fleet: &Fleet<'_>, group: Group<'a>) {
    let balancer = group.balancer;
    if balancer.unreadable {
        let message = format!(
            "Hetzner describes load balancer {:?} in a form that this release cannot read. Upgrade hccmd",
            balancer.name
        );
        return warn_all(
            planner,
            &group.requests,
            Reason::SyncLoadBalancerFailed,
            message,
        );
    }
    let Some(membership) = Membership::decide(planner, fleet, &group) else {
        return;
    };
    let users = membership.users();
    let lingering = membership.movers_at(Progress::Lingers);
    let mut ports = Ports::of_existing(
        &planner.cluster,
        balancer,
        membership.origin,
        group.record,
        &users,
    );
    lingering
        .iter()
        .for_each(|mover| ports.freeze(planner, balancer, mover));
    ports.assign(planner, balancer, group.record, &membership.members);
    let is_node = |target: Target| {
        fleet
            .machines
            .iter()
            .any(|machine| machine.is_behind(target))
    };
    let is_ours =
        |target: Target| record::owns(&group, membership.origin, || is_node(target), target);
    let mut claimed: BTreeSet<TargetKey> = balancer
        .targets
        .iter()
        .copied()
        .filter(|&target| is_ours(target))
        .map(Into::into)
        .collect();

    let mut editor = Editor::new(planner, balancer, &users);
    let serving = Serving {
        fleet,
        group: &group,
        membership: &membership,
        ports: &ports,
        is_ours: &is_ours,
    };
    if !membership.members.is_empty() {
        claimed.extend(serving.members(&mut editor));
    } else if !lingering.is_empty() {
        claimed.extend(serving.movers(&mut editor, &lingering));
    }
    let mut record = record::next(editor.planner, &group, &membership, &ports, claimed);
    let is_unused = membership.members.is_empty() && lingering.is_empty();
    let may_delete =
        record.origin == Origin::Created && record.kept_for.is_none() && !balancer.protected;
    let is_deleted = is_unused && !users.is_empty() && may_delete;
    // Where all is ours and stays so, whatever appears late is removed without a claim.
    let needs_claims = record.origin != Origin::Created || is_unused && !is_deleted;
    let awaits_action =
        needs_claims && record::keep_outstanding(editor.planner, &group, &mut record);
    if is_unused && !is_deleted {
        give_up(&mut editor, &record, &ports, &is_ours);
    }
    let Editor {
        changes,
        was_hindered,
        ..
    } = editor;
    let mut writes: Vec<Write> = changes
        .into_iter()
        .map(|change| Write::ChangeLoadBalancer(balancer.id, change))
        .collect();
    if is_deleted {
        match planner.obstacle(&Write::DeleteLoadBalancer(balancer.id)) {
            Some(obstacle) => warn_all(planner, &users, Reason::DeleteLoadBalancerFailed, obstacle),
            None => writes.push(Write::DeleteLoadBalancer(balancer.id)),
        }
    }

    let is_settled = writes.is_empty() && !is_deleted;
    let is_given_up = is_unused && is_settled && !was_hindered;
    let is_over = is_given_up
        && !awaits_action
        && membership.leavers.is_empty()
        && kept::is_noted(planner, balancer);
    let record = if is_over { None } else { Some(record) };
    // The ledger must hold a leaver's wish to retain before the leaver is gone.
    let is_recorded = record.as_ref() == group.record;
    planner.submit(job::build(planner, &group, &membership, record, writes));
    if !is_settled {
        return;
    }
    membership
        .members
        .iter()
        .for_each(|member| report(planner, member, balancer, &ports));
    if is_recorded && (is_given_up || !is_unused) {
        for leaver in membership
            .leavers
            .iter()
            .filter(|leaver| !ports.has_listener(leaver.uid()))
        {
            release(planner, leaver, true);
        }
    }
}

/// Takes back what is ours from a load balancer that stays. Listeners go first: their NodePorts can be
/// given to any other Service from now on.
fn give_up(
    editor: &mut Editor<'_, '_>,
    record: &Record,
    ports: &Ports<'_>,
    is_ours: &dyn Fn(Target) -> bool,
) {
    let balancer = editor.balancer;
    ports.edit(editor);
    let mut wanted = balancer.labels.clone();
    if record.origin != Origin::Adopted {
        wanted.remove(labels::SERVICE_UID);
    }
    if record.origin == Origin::Created {
        let last = record.members.values().next().map(|member| &member.service);
        wanted.insert(labels::CLUSTER.into(), record.cluster.clone());
        labels::set_retained_by(&mut wanted, None);
        record
            .kept_for
            .as_ref()
            .or(last)
            .into_iter()
            .for_each(|service| labels::keep_for(&mut wanted, service));
    } else {
        for &target in balancer.targets.iter().filter(|&&target| is_ours(target)) {
            editor.change(Change::RemoveTarget(target));
        }
    }
    if wanted != balancer.labels {
        editor.change(Change::Describe {
            name: balancer.name.clone(),
            labels: wanted,
        });
    }
}

fn report(
    planner: &mut Planner<'_>,
    member: &Request<'_>,
    balancer: &LoadBalancer,
    ports: &Ports<'_>,
) {
    let is_own = |listener: &&Listener| {
        ports.holders.get(&listener.listen_port) == Some(&Holder::Service(member.uid()))
    };
    let own: Vec<&Listener> = balancer.listeners.values().filter(is_own).collect();
    if !member.is_valid() {
        return;
    }
    if !own.is_empty() {
        status::publish(planner, member, balancer, &own);
    } else if !member.ports.is_empty()
        && !ports
            .wanted
            .values()
            .any(|wanted| wanted.owner.uid() == member.uid())
    {
        status::withdraw(planner, member, &balancer.name);
    }
}
