//! Settles the orders of Services that were removed by force before their load balancer had a
//! record.

use crate::{
    model::{
        hetzner::{LoadBalancerId, labels},
        kubernetes::Uid,
        ledger::{Mark, Member, Record},
    },
    plan::{Claim, Job, Planner, Step},
};

/// Returns the load balancers that are getting one, and must be left alone until then.
pub fn settle(planner: &mut Planner<'_>) -> Vec<LoadBalancerId> {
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
        let mark = match made {
            Some(made) => {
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
            [Claim::Object(Uid(uid.clone()))],
            vec![Step::Record(mark)],
        ));
    }
    recovering
}
