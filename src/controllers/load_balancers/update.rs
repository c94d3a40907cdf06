//! An existing load balancer: kept in line while Services use it, and given up after the last.

use super::{
    Served,
    access::Access,
    binding::Group,
    drift::AtRest,
    job, kept,
    membership::Membership,
    moves::Progress,
    outstanding::Outstanding,
    phases::Order,
    reads, record,
    release::release,
    wish::{Holder, Ports, Situation, Wish},
};
use crate::{
    controllers::{
        firewall::Filters,
        fleet::Fleet,
        services::{
            request::Request,
            status::{self, Fate},
        },
    },
    model::{
        Reason,
        hetzner::{Listener, LoadBalancer, write::Write},
        ledger::Origin,
    },
    plan::Planner,
};

/// What is to become of a load balancer.
#[derive(Clone, Copy, PartialEq)]
enum Course {
    Serve,
    GiveUp,
    Delete,
}

pub fn plan<'a>(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    at_rest: &AtRest,
    filters: &Filters<'_>,
    group: &Group<'a>,
) -> Served<'a> {
    if group.balancer.unreadable {
        let message = format!(
            "Hetzner describes load balancer {:?} in a form that this release cannot read. Upgrade \
             hccmd",
            group.balancer.name
        );
        for request in &group.requests {
            request.warn(planner, Reason::SyncLoadBalancerFailed, &message);
        }
        return Served::default();
    }
    let Some(membership) = Membership::decide(planner, fleet, group) else {
        return Served::default();
    };
    let situation = Situation {
        fleet,
        group,
        membership: &membership,
    };
    let wish = Wish::of(planner, &situation);
    for target in situation.own_targets() {
        if !wish.targets.known.contains(&target.into())
            && let Some(wait) = reads::of_target(planner.snapshot, target)
        {
            planner.wait(wait);
        }
    }
    let access = Access::of(planner.snapshot, filters, group.balancer, &wish);
    bring_in_line(planner, at_rest, &situation, &wish, &access);
    let needs = Vec::from_iter(access.need());
    planner.note(wish.remarks);
    Served {
        requests: membership.members,
        needs,
    }
}

fn bring_in_line(
    planner: &mut Planner<'_>,
    at_rest: &AtRest,
    situation: &Situation<'_>,
    wish: &Wish<'_>,
    access: &Access<'_>,
) {
    let snapshot = planner.snapshot;
    let Situation {
        group, membership, ..
    } = *situation;
    let balancer = situation.balancer();
    let users = membership.users();
    let served = if membership.members.is_empty() {
        membership.movers_at(Progress::Lingers)
    } else {
        membership.members.clone()
    };

    let claimed = situation
        .own_targets()
        .chain(wish.targets.wanted.keys().copied());
    let mut record = record::next(
        planner,
        group,
        membership,
        &wish.ports,
        claimed.map(Into::into).collect(),
    );
    let may_delete =
        record.origin == Origin::Created && record.kept_for.is_none() && !balancer.protected;
    let course = if !served.is_empty() {
        Course::Serve
    } else if may_delete && !users.is_empty() {
        Course::Delete
    } else {
        Course::GiveUp
    };

    // Where all is ours and stays so, whatever appears late is removed without a claim.
    let needs_claims = record.origin != Origin::Created || course == Course::GiveUp;
    let mut awaits_action = false;
    if needs_claims && let Some(outstanding) = Outstanding::find(snapshot, group, &record) {
        planner.wait(outstanding.next_read(snapshot));
        awaits_action = outstanding.may_appear(snapshot);
        if awaits_action {
            outstanding.claim_in(&mut record);
        }
    }

    let order = match course {
        Course::Serve => Order::to_serve(snapshot, situation, wish, access, &served),
        Course::GiveUp => Order::to_give_up(snapshot, situation, wish, access, &record),
        Course::Delete => {
            let writes = Vec::from_iter(deletion(planner, balancer, &users));
            return planner.submit(job::build(
                snapshot,
                at_rest,
                situation,
                Some(record),
                writes,
            ));
        }
    };
    planner.note(order.remarks);
    for blocker in &order.blockers {
        planner.note(blocker.remarks(snapshot, &users));
    }
    let is_settled = order.changes.is_empty();
    let is_given_up = course == Course::GiveUp && is_settled && order.blockers.is_empty();
    let is_over = is_given_up
        && !awaits_action
        && membership.leavers.is_empty()
        && kept::is_noted(planner, balancer);
    let record = if is_over { None } else { Some(record) };
    // The ledger must hold a leaver's wish to retain before the leaver is gone.
    let is_recorded = record.as_ref() == group.record;
    let writes = order
        .changes
        .into_iter()
        .map(|change| Write::ChangeLoadBalancer(balancer.id, change));
    planner.submit(job::build(
        snapshot,
        at_rest,
        situation,
        record,
        writes.collect(),
    ));
    if !is_settled {
        return;
    }

    for member in &membership.members {
        report(planner, member, balancer, &wish.ports);
    }
    let lets_leavers_go = is_recorded && (is_given_up || course == Course::Serve);
    for leaver in &membership.leavers {
        if lets_leavers_go && !wish.ports.has_listener(leaver.uid()) {
            release(planner, leaver, Fate::Stays);
        }
    }
}

/// Tells the Services instead, if Hetzner has just refused it.
fn deletion(
    planner: &mut Planner<'_>,
    balancer: &LoadBalancer,
    users: &[&Request<'_>],
) -> Option<Write> {
    let write = Write::DeleteLoadBalancer(balancer.id);
    let Some(obstacle) = planner.snapshot.obstacle(&write) else {
        return Some(write);
    };
    for user in users {
        planner.note(obstacle.remarks(user.reference(), Reason::DeleteLoadBalancerFailed));
    }
    None
}

fn report(
    planner: &mut Planner<'_>,
    member: &Request<'_>,
    balancer: &LoadBalancer,
    ports: &Ports<'_>,
) {
    if !member.is_valid() {
        return;
    }
    let own: Vec<&Listener> = ports
        .held_by(Holder::Service(member.uid()))
        .filter_map(|port| balancer.listeners.get(&port))
        .collect();
    let gets_a_port = ports
        .wanted
        .values()
        .any(|wanted| wanted.owner.uid() == member.uid());
    if !own.is_empty() {
        status::publish(planner, member, balancer, &own);
    } else if !member.ports.is_empty() && !gets_a_port {
        status::withdraw(planner, member, &balancer.name);
    }
}
