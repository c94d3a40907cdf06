//! The steps around the writes to one load balancer: finalizers, fresh reads, the record and
//! Events.

use super::{drift::AtRest, wish::Situation};
use crate::{
    controllers::services::request::Request,
    model::{
        Reason,
        hetzner::{
            LoadBalancer,
            write::{Change, Write},
        },
        kubernetes::{
            Notice, ObjectRef, Uid,
            service::{FINALIZER, ServiceChange},
        },
        ledger::{Mark, Record},
    },
    plan::{Check, Claim, Job, Snapshot, Step},
    text::join,
};

pub fn build(
    snapshot: &Snapshot,
    at_rest: &AtRest,
    situation: &Situation<'_>,
    record: Option<Record>,
    writes: Vec<Write>,
) -> Job {
    let Situation {
        group, membership, ..
    } = *situation;
    let balancer = group.balancer;
    let departed = departed(snapshot, situation);
    let mut steps = Vec::new();
    for member in &membership.members {
        if !member.service.has_finalizer() {
            steps.push(Step::service(
                member.service,
                ServiceChange::claim(member.service, FINALIZER),
            ));
        }
    }

    let only_adds = writes.iter().all(|write| {
        matches!(
            write,
            Write::ChangeLoadBalancer(_, Change::AddListener(_) | Change::AddTarget(_))
        )
    });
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
        steps.extend(announce(
            &membership.leavers,
            Reason::DeletingLoadBalancer,
            &summary,
        ));
        if let Some(drift) = at_rest.drift(balancer, &writes) {
            steps.extend(announce(
                &membership.members,
                Reason::LoadBalancerDrift,
                &drift,
            ));
        }
        steps.extend(writes.into_iter().map(Step::Hetzner));
        steps.extend(announce(
            &membership.members,
            Reason::UpdatedLoadBalancer,
            &summary,
        ));
    }

    let users: Vec<&ObjectRef> = membership
        .members
        .iter()
        .map(|member| member.reference())
        .chain(&departed)
        .collect();
    let first_mover = membership
        .movers
        .first()
        .map(|(mover, _)| mover.reference());
    let subject = match users.first().copied().or(first_mover) {
        Some(service) => service.to_string(),
        None => format!("load balancer {:?}", balancer.name),
    };
    let claims = users.iter().map(|user| Claim::Object(user.uid.clone()));
    Job::new(
        subject,
        claims.chain([Claim::item::<LoadBalancer>(balancer.id)]),
        steps,
    )
}

/// The leavers, and the recorded Services that no longer exist.
fn departed(snapshot: &Snapshot, situation: &Situation<'_>) -> Vec<ObjectRef> {
    let leavers = situation.membership.leavers.iter();
    let mut departed: Vec<ObjectRef> = leavers.map(|leaver| leaver.reference().clone()).collect();
    for (uid, member) in situation
        .group
        .record
        .iter()
        .flat_map(|record| &record.members)
    {
        if !snapshot.has_service(&member.service, uid)
            && let Some((namespace, name)) = member.service.split_once('/')
        {
            departed.push(ObjectRef {
                namespace: Some(namespace.into()),
                name: name.into(),
                uid: Uid(uid.clone()),
            });
        }
    }
    departed
}

fn announce(requests: &[&Request<'_>], reason: Reason, message: &str) -> Vec<Step> {
    let notices = requests
        .iter()
        .map(|request| Notice::new(request.reference(), reason, message));
    notices.map(Step::Announce).collect()
}
