//! The steps around the writes to one load balancer: finalizers, fresh reads, the record and Events.

use super::{binding::Group, membership::Membership};
use crate::{
    controllers::services::request::Request,
    model::{
        Reason,
        hetzner::{
            LoadBalancer,
            write::{Change, Write},
        },
        kubernetes::{Notice, ObjectRef, Uid, service::ServiceChange},
        ledger::{Mark, Record},
    },
    plan::{Check, Claim, Job, Planner, Step},
    text::join,
};

pub fn build(
    planner: &Planner<'_>,
    group: &Group<'_>,
    membership: &Membership<'_>,
    record: Option<Record>,
    writes: Vec<Write>,
) -> Job {
    let balancer = group.balancer;
    let unclaimed = membership
        .members
        .iter()
        .filter(|member| !member.service.has_finalizer());
    let mut steps: Vec<Step> = unclaimed
        .map(|member| Step::service(member.service, ServiceChange::claim(member.service)))
        .collect();

    let only_adds = writes.iter().all(|write| {
        matches!(
            write,
            Write::ChangeLoadBalancer(_, Change::AddListener(_) | Change::AddTarget(_))
        )
    });
    let vanished = group
        .record
        .iter()
        .flat_map(|record| &record.members)
        .filter(|(uid, member)| !planner.snapshot.has_service(&member.service, uid));
    let vanished = vanished.filter_map(|(uid, member)| {
        let (namespace, name) = member.service.split_once('/')?;
        Some(ObjectRef {
            namespace: Some(namespace.into()),
            name: name.into(),
            uid: Uid(uid.clone()),
        })
    });
    let departed: Vec<ObjectRef> = membership
        .leavers
        .iter()
        .map(|leaver| leaver.reference().clone())
        .chain(vanished)
        .collect();
    if !only_adds {
        steps.extend(
            departed
                .iter()
                .map(|service| Step::Verify(Check::ServiceLeft(service.clone()))),
        );
    }
    if record.as_ref() != group.record {
        steps.push(Step::Record(Mark::LoadBalancer(balancer.id, record)));
    }
    // The public interface may have been turned on since the last list.
    let relies_on_privacy = membership
        .members
        .iter()
        .any(|member| member.wants_privacy());
    let adds_listener = writes
        .iter()
        .any(|write| matches!(write, Write::ChangeLoadBalancer(_, Change::AddListener(_))));
    if !only_adds || relies_on_privacy && adds_listener {
        steps.push(Step::Verify(Check::LoadBalancerUnchanged(balancer.clone())));
    }
    if !writes.is_empty() {
        let summary = join(&writes);
        let announce =
            |requests: &[&Request<'_>], notice: &dyn Fn(&ObjectRef) -> Notice| -> Vec<Step> {
                requests
                    .iter()
                    .map(|request| Step::Announce(notice(request.reference())))
                    .collect()
            };
        steps.extend(announce(&membership.leavers, &|to| {
            Notice::new(to, Reason::DeletingLoadBalancer, &summary)
        }));
        if let Some(lost) = drift(planner, balancer, &writes) {
            steps.extend(announce(&membership.members, &|to| {
                Notice::new(to, Reason::LoadBalancerDrift, &lost)
            }));
        }
        steps.extend(writes.into_iter().map(Step::Hetzner));
        steps.extend(announce(&membership.members, &|to| {
            Notice::new(to, Reason::UpdatedLoadBalancer, &summary)
        }));
    }

    let users = membership
        .members
        .iter()
        .map(|member| member.reference())
        .chain(&departed);
    let subject = users
        .clone()
        .chain(membership.movers.iter().map(|(mover, _)| mover.reference()))
        .next()
        .map_or_else(
            || format!("load balancer {:?}", balancer.name),
            ToString::to_string,
        );
    Job::new(
        subject,
        users
            .map(|user| Claim::Object(user.uid.clone()))
            .chain([Claim::LoadBalancer(balancer.id)]),
        steps,
    )
}

/// Names the writes that undo someone else's change.
fn drift(planner: &Planner<'_>, balancer: &LoadBalancer, writes: &[Write]) -> Option<String> {
    let before = planner.snapshot.at_rest.get(&balancer.id)?;
    let restores = |write: &&Write| match write {
        Write::ChangeLoadBalancer(_, Change::AddTarget(target)) => before.targets.contains(target),
        Write::ChangeLoadBalancer(
            _,
            Change::AddListener(listener) | Change::UpdateListener(listener),
        ) => {
            before.listeners.get(&listener.listen_port)
                != balancer.listeners.get(&listener.listen_port)
        }
        _ => false,
    };
    let undone = join(writes.iter().filter(restores));
    (!undone.is_empty())
        .then(|| format!("The load balancer was changed outside Kubernetes. Restoring: {undone}"))
}
