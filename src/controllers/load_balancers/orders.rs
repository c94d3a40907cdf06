//! The orders of Services that leave before their load balancer has a record.

use super::binding::Group;
use crate::{
    controllers::services::request::Request,
    model::{
        hetzner::{LoadBalancer, LoadBalancerId, labels, write::Write},
        kubernetes::Uid,
        ledger::{Mark, Member, Record},
    },
    plan::{Claim, Job, Planner, Step, Wait},
};

/// The finalizer stays while a load balancer that was ordered may yet show.
pub fn wait_for_unanswered(planner: &Planner<'_>, request: &Request<'_>) -> Option<Wait> {
    let snapshot = planner.snapshot;
    if !snapshot.ledger.orders.contains_key(request.uid()) {
        return None;
    }
    let is_its_creation = |write: &Write| match write {
        Write::CreateLoadBalancer(new) => {
            labels::has(&new.labels, labels::SERVICE_UID, request.uid())
        }
        _ => false,
    };
    let list = planner.own::<LoadBalancer>();
    let failed_at = snapshot.writes.failed_at(is_its_creation)?;
    snapshot.search(list, failed_at.max(request.service.changed))
}

/// For Services that were removed by force. Returns the load balancers that are getting a record,
/// and must be left alone until then.
pub fn settle(planner: &mut Planner<'_>, groups: &[Group<'_>]) -> Vec<LoadBalancerId> {
    let snapshot = planner.snapshot;
    let ledger = &snapshot.ledger;
    let mut recovering = Vec::new();
    for (uid, service) in &ledger.orders {
        if snapshot.has_service(service, uid) {
            continue;
        }
        let made = snapshot.inventory.load_balancers.iter().find(|one| {
            !ledger.load_balancers.contains_key(&one.id)
                && labels::has(&one.labels, labels::SERVICE_UID, uid)
        });
        let mut claims = vec![Claim::Object(Uid(uid.clone()))];
        let mark = match made {
            Some(made) => {
                // These wait for the record, and are told if it cannot be written.
                let waiting = groups
                    .iter()
                    .filter(|group| group.balancer.id == made.id)
                    .flat_map(|group| &group.requests);
                claims.extend(waiting.map(|request| Claim::Object(request.service.uid().clone())));
                recovering.push(made.id);
                let cluster = made.labels.get(labels::CLUSTER).unwrap_or(&planner.cluster);
                let member = Member {
                    service: service.clone(),
                    ..Member::default()
                };
                Mark::LoadBalancer(made.id, Some(Record::created_for(cluster, uid, member)))
            }
            None => Mark::Order(uid.clone(), None),
        };
        planner.submit(Job::new(
            format!("service/{service}"),
            claims,
            vec![Step::Record(mark)],
        ));
    }
    recovering
}
