//! A new load balancer, whole in one request where Hetzner allows it.

use super::{access::filtered_server, blocker::Blocker, membership, wish};
use crate::{
    controllers::{firewall::Filters, fleet::Fleet, services::request::Request},
    model::{
        Reason,
        hetzner::write::{NewLoadBalancer, Write},
        kubernetes::{
            Notice,
            service::{FINALIZER, ServiceChange},
        },
        ledger::Mark,
    },
    plan::{Blame, Claim, Job, Planner, Remarks, Snapshot, Step},
};

/// Returns the Services that get a place on it.
pub fn plan<'a>(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    filters: &Filters<'_>,
    name: &str,
    requests: &[&'a Request<'a>],
) -> Vec<&'a Request<'a>> {
    let snapshot = planner.snapshot;
    for request in requests {
        request.warn_of_limits(planner, false);
    }
    let candidates: Vec<&Request<'_>> = requests
        .iter()
        .copied()
        .filter(|request| request.may_start())
        .collect();
    let Some(&lead) = candidates.first() else {
        return Vec::new();
    };
    if candidates.iter().any(|candidate| candidate.awaits_helpers) {
        return Vec::new();
    }
    let members = membership::admit(planner, name, lead.namespace(), &candidates, &[], &|_| {
        false
    });

    let mut remarks = Remarks::default();
    let mut whole = wish::design(planner, fleet, name, &members, &mut remarks);
    // The firewall can let it in only once it has an address, so its listeners come after that.
    if let Ok(new) = &mut whole
        && new
            .targets
            .iter()
            .any(|&one| filtered_server(filters, one).is_some())
    {
        new.listeners.clear();
    }
    planner.note(remarks);
    match whole.and_then(|whole| simplest_needed(snapshot, whole)) {
        Ok(write) => planner.submit(job(snapshot, fleet, name, lead, &members, write)),
        Err(blocker) => planner.note(blocker.remarks(snapshot, &members)),
    }
    members
}

/// Each refusal of the content leads to a simpler request. What it leaves out is added step by
/// step, so that the part at fault is named and blocks nothing else.
fn simplest_needed(snapshot: &Snapshot, whole: NewLoadBalancer) -> Result<Write, Blocker> {
    let untargeted = NewLoadBalancer {
        targets: Vec::new(),
        ..whole.clone()
    };
    let bare = NewLoadBalancer {
        listeners: Vec::new(),
        network: None,
        ..untargeted.clone()
    };
    // It has no listener yet, and its public interface is turned off before it gets one.
    let public = NewLoadBalancer {
        public: true,
        ..bare.clone()
    };
    let [whole, untargeted, bare, public] =
        [whole, untargeted, bare, public].map(|new| Write::CreateLoadBalancer(new.into()));
    let was_at_fault = |write: &Write| {
        let last = snapshot.writes.last(write);
        last.is_some_and(|last| last.outcome.blame() == Some(Blame::Content))
    };
    let write = [whole, untargeted, bare]
        .into_iter()
        .find(|write| !was_at_fault(write))
        .unwrap_or(public);
    match snapshot.obstacle(&write) {
        Some(obstacle) => Err(Blocker::Refused(obstacle)),
        None => Ok(write),
    }
}

fn job(
    snapshot: &Snapshot,
    fleet: &Fleet<'_>,
    name: &str,
    lead: &Request<'_>,
    members: &[&Request<'_>],
    write: Write,
) -> Job {
    let mut steps = Vec::new();
    let mut claims = Vec::new();
    for member in members {
        claims.push(Claim::Object(member.service.uid().clone()));
        // The finalizer comes first, so that no load balancer can outlive its Service unnoticed.
        if !member.service.has_finalizer() {
            steps.push(Step::service(
                member.service,
                ServiceChange::claim(member.service, FINALIZER),
            ));
        }
        let notice = if has_lost_one(snapshot, fleet, member) {
            let message =
                "The load balancer no longer exists. A new one is made, with new addresses";
            Notice::new(member.reference(), Reason::LoadBalancerDrift, message)
        } else {
            let message = format!("Creating load balancer {name:?}");
            Notice::new(member.reference(), Reason::EnsuringLoadBalancer, message)
        };
        steps.push(Step::Announce(notice));
    }
    if !snapshot.ledger.orders.contains_key(lead.uid()) {
        steps.push(Step::Record(Mark::Order(
            lead.uid().into(),
            Some(lead.reference().key()),
        )));
    }
    steps.push(Step::Hetzner(write));
    claims.push(Claim::Other("load balancer name", name.into()));
    Job::new(lead.reference().to_string(), claims, steps)
}

/// A Service that moves still has its own, and k3s's servicelb leaves the Nodes' addresses in the
/// status.
fn has_lost_one(snapshot: &Snapshot, fleet: &Fleet<'_>, request: &Request<'_>) -> bool {
    let service = request.service;
    let is_moving = snapshot
        .inventory
        .load_balancers
        .iter()
        .any(|balancer| request.is_served_by(balancer));
    let mut ips = service
        .ingress
        .iter()
        .filter_map(|entry| entry.ip.as_ref()?.parse().ok());
    let shows_a_node = ips.any(|ip| {
        fleet
            .machines
            .iter()
            .any(|machine| machine.node.has_address(ip))
    });
    service.has_finalizer() && !service.ingress.is_empty() && !is_moving && !shows_a_node
}
