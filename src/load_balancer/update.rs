//! An existing load balancer: kept in line while Services use it, and given up after the last.

use std::collections::BTreeSet;

use super::{
    SYNC_FAILED, attachment,
    binding::Group,
    editor::{Editor, warn_all},
    kept, labels,
    listeners::{Holder, Ports},
    membership::Membership,
    record,
    request::Request,
    settings,
    sizing::Need,
    status,
    targets::{Reach, Targets},
};
use crate::{
    cluster::{
        ObjectRef, Uid,
        events::Notice,
        ledger::{Mark, Origin, Record, TargetKey},
        service::ServiceChange,
    },
    config::text::join,
    hetzner::{
        model::{Listener, LoadBalancer, Target},
        write::{Change, Write},
    },
    node::fleet::Fleet,
    plan::{Check, Claim, Job, Planner, Step},
};

pub fn plan<'a>(planner: &mut Planner<'_>, fleet: &Fleet<'_>, group: Group<'a>) {
    let balancer = group.balancer;
    if balancer.unreadable {
        let message = format!(
            "Hetzner describes load balancer {:?} in a form that this release cannot read. Upgrade hccmd",
            balancer.name
        );
        return warn_all(planner, &group.requests, SYNC_FAILED, message);
    }
    let Some(membership) = Membership::decide(planner, &group) else { return };
    let users: Vec<&Request<'_>> = membership.members.iter().chain(&membership.leavers).copied().collect();
    let mut ports = Ports::of_existing(balancer, membership.origin, group.record, &users);
    ports.assign(planner, balancer, group.record, &membership.members);
    let is_node = |target: Target| fleet.machines.iter().any(|machine| machine.is_behind(target));
    let is_ours = |target: Target| record::owns(&group, membership.origin, || is_node(target), target);
    let mut claimed: BTreeSet<TargetKey> =
        balancer.targets.iter().copied().filter(|&target| is_ours(target)).map(Into::into).collect();

    let cluster = planner.cluster.clone();
    let mut editor = Editor::new(planner, balancer, &users);
    if !membership.members.is_empty() {
        claimed.extend(serve(&mut editor, fleet, &group, &membership, &ports, &is_ours));
    }
    let record = record::next(&cluster, &group, &membership, &ports, claimed);
    let may_delete = record.origin == Origin::Created && record.kept_for.is_none() && !balancer.protected;
    let is_deleted = membership.members.is_empty() && !membership.leavers.is_empty() && may_delete;
    if membership.members.is_empty() && !is_deleted {
        give_up(&mut editor, &record, &ports, &is_ours);
    }
    let Editor { changes, was_hindered, .. } = editor;
    let mut writes: Vec<Write> =
        changes.into_iter().map(|change| Write::ChangeLoadBalancer(balancer.id, change)).collect();
    if is_deleted {
        match planner.obstacle(&Write::DeleteLoadBalancer(balancer.id)) {
            Some(obstacle) => warn_all(planner, &users, "DeleteLoadBalancerFailed", obstacle),
            None => writes.push(Write::DeleteLoadBalancer(balancer.id)),
        }
    }

    let is_settled = writes.is_empty();
    let is_over = users.is_empty() && is_settled && !was_hindered && kept::is_noted(planner, balancer);
    let record = Some(record).filter(|_| !is_over);
    let job = job(planner, &group, &membership, record.clone(), writes);
    planner.submit(job);
    if is_settled && !is_deleted {
        membership.members.iter().for_each(|member| report(planner, member, balancer, &ports));
        let has_listener = |request: &Request<'_>| {
            ports.holders.values().any(|holder| *holder == Holder::Service(request.uid()))
        };
        let is_clean =
            |leaver: &&&Request<'_>| !(has_listener(leaver) || was_hindered && membership.members.is_empty());
        // The ledger must hold a leaver's wish to retain before the leaver is gone.
        if record.as_ref() == group.record {
            membership
                .leavers
                .iter()
                .filter(is_clean)
                .for_each(|leaver| status::release(planner, leaver, true));
        }
    }
}

/// Returns the targets that are wanted.
fn serve(
    editor: &mut Editor<'_, '_>,
    fleet: &Fleet<'_>,
    group: &Group<'_>,
    membership: &Membership<'_>,
    ports: &Ports<'_>,
    is_ours: &dyn Fn(Target) -> bool,
) -> Vec<TargetKey> {
    let (balancer, members, origin) = (editor.balancer, membership.members.as_slice(), membership.origin);
    let mut wanted = settings::merge(editor.planner, members);
    // One invalid value holds back the valid ones beside it. Targets still come and go with the Nodes.
    let is_held = members.iter().any(|member| !member.is_valid());
    if is_held {
        let ways = balancer.targets.iter().filter_map(|target| match target {
            Target::Server { private, .. } => Some(*private),
            Target::Ip(_) => None,
        });
        wanted.use_private_ip =
            ways.min().map_or(wanted.use_private_ip, |all_private| all_private.then_some(true));
    }
    let turns_private = wanted.disable_public_network == Some(true) && origin != Origin::Adopted && !is_held;
    let reach = Reach {
        wanted: &wanted,
        public: balancer.public_enabled && !turns_private,
        network: balancer.network(),
    };

    settings::describe(editor, membership, group.record);
    settings::remark(editor, &wanted, members);
    if !is_held {
        attachment::edit(editor, fleet, &reach, origin);
    }
    // Targets are judged once the network is as it should be.
    let mut targets = if editor.changes.is_empty() {
        Targets::choose(editor.planner, fleet, &reach, members)
    } else {
        Targets::default()
    };
    targets.leave_out_covered(balancer, is_ours);
    let others = balancer.other_targets + balancer.targets.iter().filter(|&&target| !is_ours(target)).count();
    if is_held {
        targets.hold(balancer, fleet, !members.iter().any(|member| member.is_invalid_in("node-selector")));
    } else if editor.changes.is_empty() {
        settings::edit(
            editor,
            &wanted,
            origin,
            Need { listeners: ports.count(), targets: targets.wanted.len() + others },
        );
    }
    // A new one that is to be private must not be reachable for a moment.
    if turns_private && balancer.public_enabled && balancer.listeners.is_empty() && editor.changes.is_empty()
    {
        editor.change(Change::PublicInterface(false));
    }
    // The limits and addresses below depend on those changes, so the next plan goes on from here.
    if !editor.changes.is_empty() {
        return Vec::new();
    }
    targets.limit(editor.planner, balancer.kind.max_targets.saturating_sub(others), balancer, members);
    ports.edit(editor);
    targets.edit(editor, is_ours, members);
    let is_switched = targets
        .wanted
        .keys()
        .all(|target| balancer.targets.contains(target) || editor.was_refused(&Change::AddTarget(*target)));
    if turns_private && balancer.public_enabled && is_switched && editor.changes.is_empty() {
        editor.change(Change::PublicInterface(false));
    }
    targets.wanted.into_keys().map(Into::into).collect()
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
        editor.change(Change::Describe { name: balancer.name.clone(), labels: wanted });
    }
}

fn report(planner: &mut Planner<'_>, member: &Request<'_>, balancer: &LoadBalancer, ports: &Ports<'_>) {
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
        && !ports.wanted.values().any(|wanted| wanted.owner.uid() == member.uid())
    {
        status::withdraw(planner, member);
    }
}

fn job(
    planner: &Planner<'_>,
    group: &Group<'_>,
    membership: &Membership<'_>,
    record: Option<Record>,
    writes: Vec<Write>,
) -> Job {
    let balancer = group.balancer;
    let unclaimed = membership.members.iter().filter(|member| !member.service.has_finalizer());
    let mut steps: Vec<Step> =
        unclaimed.map(|member| Step::service(member.service, ServiceChange::claim(member.service))).collect();

    let only_adds = writes.iter().all(|write| {
        matches!(write, Write::ChangeLoadBalancer(_, Change::AddListener(_) | Change::AddTarget(_)))
    });
    let vanished = group
        .record
        .iter()
        .flat_map(|record| &record.members)
        .filter(|(uid, member)| !planner.snapshot.has_service(&member.service, uid));
    let vanished = vanished.filter_map(|(uid, member)| {
        let (namespace, name) = member.service.split_once('/')?;
        Some(ObjectRef { namespace: Some(namespace.into()), name: name.into(), uid: Uid(uid.clone()) })
    });
    let departed: Vec<ObjectRef> =
        membership.leavers.iter().map(|leaver| leaver.reference().clone()).chain(vanished).collect();
    if !only_adds {
        steps.extend(departed.iter().map(|service| Step::Verify(Check::ServiceLeft(service.clone()))));
    }
    if record.as_ref() != group.record {
        steps.push(Step::Record(Mark::LoadBalancer(balancer.id, record)));
    }
    if !only_adds {
        steps.push(Step::Verify(Check::LoadBalancerUnchanged(balancer.clone())));
    }
    if !writes.is_empty() {
        let summary = join(&writes);
        let announce = |requests: &[&Request<'_>], notice: &dyn Fn(&ObjectRef) -> Notice| -> Vec<Step> {
            requests.iter().map(|request| Step::Announce(notice(request.reference()))).collect()
        };
        steps.extend(announce(&membership.leavers, &|to| {
            Notice::normal(to, "DeletingLoadBalancer", &summary)
        }));
        if let Some(lost) = drift(planner, balancer, &writes) {
            steps
                .extend(announce(&membership.members, &|to| Notice::warning(to, "LoadBalancerDrift", &lost)));
        }
        steps.extend(writes.into_iter().map(Step::Hetzner));
        steps
            .extend(announce(&membership.members, &|to| Notice::normal(to, "UpdatedLoadBalancer", &summary)));
    }

    let users = membership.members.iter().map(|member| member.reference()).chain(&departed);
    let subject = users
        .clone()
        .next()
        .map_or_else(|| format!("load balancer {:?}", balancer.name), ToString::to_string);
    Job::new(
        subject,
        users.map(|user| Claim::Object(user.uid.clone())).chain([Claim::LoadBalancer(balancer.id)]),
        steps,
    )
}

/// Names the writes that undo someone else's change.
fn drift(planner: &Planner<'_>, balancer: &LoadBalancer, writes: &[Write]) -> Option<String> {
    let before = planner.snapshot.at_rest.get(&balancer.id)?;
    let restores = |write: &&Write| match write {
        Write::ChangeLoadBalancer(_, Change::AddTarget(target)) => before.targets.contains(target),
        Write::ChangeLoadBalancer(_, Change::AddListener(listener) | Change::UpdateListener(listener)) => {
            before.listeners.get(&listener.listen_port) != balancer.listeners.get(&listener.listen_port)
        }
        _ => false,
    };
    let undone = join(writes.iter().filter(restores));
    (!undone.is_empty())
        .then(|| format!("The load balancer was changed outside Kubernetes. Restoring: {undone}"))
}
