//! Which load balancers are read, and how often.

use std::{collections::BTreeSet, time::Duration};

use super::binding::Group;
use crate::{
    controllers::services::request::Request,
    model::{
        Reason,
        hetzner::{Kind, LoadBalancer, LoadBalancerId, Server, Target, labels},
    },
    plan::{Planner, Priority, Remarks, Snapshot, Source, Wait},
};

const IDLE_PERIOD: Duration = Duration::from_secs(3600);
/// So many UIDs keep a selector under 1,000 characters.
const UIDS_PER_READ: usize = 25;

pub fn keep_own_fresh(planner: &mut Planner<'_>, requests: &[Request<'_>]) {
    let snapshot = planner.snapshot;
    let ledger = &snapshot.ledger;
    let period = |is_in_use: bool| {
        if is_in_use {
            snapshot.settings.drift_period.0
        } else {
            IDLE_PERIOD
        }
    };
    let has_any =
        !requests.is_empty() || !ledger.load_balancers.is_empty() || !ledger.kept.is_empty();
    planner.wait(snapshot.next_overview::<LoadBalancer>(period(has_any)));
    let mut known = snapshot.inventory.load_balancers.iter();
    let has_own = known.any(|balancer| is_own(planner, balancer)) || !ledger.orders.is_empty();
    planner.keep_fresh_within(planner.own::<LoadBalancer>(), period(has_any && has_own));
}

fn is_own(planner: &Planner<'_>, balancer: &LoadBalancer) -> bool {
    labels::has(&balancer.labels, labels::CLUSTER, &planner.cluster)
}

/// For those in use that lack the cluster's label: HCCM's by its label, and adopted ones by ID.
pub fn keep_others_fresh(planner: &mut Planner<'_>, groups: &[Group<'_>]) {
    let snapshot = planner.snapshot;
    if !snapshot.is_large(Kind::LoadBalancer) {
        return;
    }
    let ledger = &snapshot.ledger;
    let mut in_use: BTreeSet<LoadBalancerId> = groups.iter().map(|one| one.balancer.id).collect();
    in_use.extend(ledger.load_balancers.keys().chain(ledger.kept.keys()));
    let mut labelled = Vec::new();
    for id in in_use {
        let source = Source::item::<LoadBalancer>(id);
        planner.rely_on(source.clone());
        let balancer = snapshot.inventory.load_balancers.get(id);
        let Some(balancer) = balancer.filter(|balancer| !is_own(planner, balancer)) else {
            continue;
        };
        let uid = balancer.labels.get(labels::SERVICE_UID);
        match (uid, snapshot.read_time(&source)) {
            (Some(uid), Some(last)) if !uid.is_empty() => labelled.push((uid.as_str(), last)),
            _ => planner.keep_fresh(source),
        }
    }
    for some in labelled.chunks(UIDS_PER_READ) {
        let uids: Vec<&str> = some.iter().map(|(uid, _)| *uid).collect();
        let source = Source::labelled::<LoadBalancer>(labels::SERVICE_UID, &uids);
        let oldest = some.iter().map(|(_, last)| *last).min();
        let due = oldest.unwrap_or(snapshot.now) + snapshot.settings.drift_period.0;
        planner.wait(Wait::Read(source, Priority::Routine, due));
    }
}

/// How far the reads are that must come before a Service is given a load balancer.
pub struct Search {
    pub is_over: bool,
    pub remarks: Remarks,
}

pub fn search(planner: &Planner<'_>, request: &Request<'_>) -> Search {
    let snapshot = planner.snapshot;
    let mut search = Search {
        is_over: true,
        remarks: Remarks::default(),
    };
    let mut lookups = request.past_lookups(snapshot);
    if let Some(by_name) = request.name_lookup(snapshot) {
        // Another may take the name, or give it up.
        let period = snapshot.settings.refresh_period.0;
        let refresh = snapshot.next_refresh_within(by_name.source.clone(), period);
        search.remarks.wait(refresh);
        lookups.push(by_name);
    }
    if request.is_unplaced(snapshot) {
        // What was kept for it bears a cluster's label.
        let earlier = request.annotations.take_over_from.iter();
        let clusters = earlier.map(|name| &name.0).chain([&planner.cluster]);
        let labelled = clusters.map(|name| Source::of_cluster::<LoadBalancer>(name));
        lookups.extend(labelled.map(|source| request.lately(snapshot, source)));
    }
    for lookup in lookups {
        let Some(wait) = snapshot.wait_for_read(lookup.source.clone(), lookup.since) else {
            search.remarks.wait(Wait::Reliance(lookup.source));
            continue;
        };
        search.is_over = false;
        search.remarks.wait(wait);
        if let Some(failure) = snapshot.read_failure(&lookup.source) {
            let reason = Reason::SyncLoadBalancerFailed;
            search.remarks.warn(request.reference(), reason, failure);
        }
    }
    search
}

/// A target is removed only once its server has been seen. In a large project, that of a Node which
/// is gone must be asked for.
pub fn of_target(snapshot: &Snapshot, target: Target) -> Option<Wait> {
    let Target::Server { id, .. } = target else {
        return None;
    };
    if !snapshot.is_large(Kind::Server) {
        return None;
    }
    Some(if snapshot.inventory.servers.is_unknown(id) {
        snapshot.look_for::<Server>(id)
    } else {
        Wait::Reliance(Source::item::<Server>(id))
    })
}
