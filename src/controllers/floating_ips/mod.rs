//! Floating IPs for Services of class `hccmd/floating-ip`.
//!
//! An address is published first. The agents then hold it, and only then is it assigned to one of
//! their Nodes.

mod admission;
mod binding;
mod create;
mod departure;
mod holder;
mod node_labels;
mod orders;
mod status;
mod upkeep;
mod wish;

use std::{collections::BTreeMap, time::Duration};

use self::holder::Holders;
use crate::{
    controllers::{
        firewall::{Arrivals, Filters},
        fleet::{
            Fleet,
            project::{self, Project},
        },
        services::request::Request,
    },
    model::{Reason, hetzner::FloatingIp, kubernetes::backends::ServiceNames, probe::Targets},
    plan::{Planner, Source},
};

pub use self::{
    admission::Facts,
    binding::{Bindings, Group},
    holder::unfitness,
    orders::Orders,
};

/// For a Service that waits for someone to make or free an address.
const LONGEST_POLL: Duration = Duration::from_secs(60);

pub(super) fn plan(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    filters: &Filters<'_>,
    orders: &Orders,
) -> Arrivals {
    let mut arrivals = Arrivals::new();
    let snapshot = planner.snapshot;
    let requests = Request::read_floating(snapshot);
    planner.watch_backends(with_policy_local(&requests));
    if requests.is_empty() && snapshot.ledger.floating_ips.is_empty() {
        planner.probe(Targets::new());
        node_labels::plan(planner, fleet, &BTreeMap::new());
        return arrivals;
    }
    planner.keep_fresh(Source::all::<FloatingIp>());
    for request in &requests {
        wish::warn_of_mistakes(planner, request);
    }
    tell_of_standstill(planner, fleet, &requests);
    if fleet.is_halted() || !snapshot.was_read(&Source::all::<FloatingIp>()) {
        for request in &requests {
            status::withhold(planner, request);
        }
        return arrivals;
    }

    let cluster = planner.cluster.clone();
    let facts = Facts {
        snapshot,
        cluster: &cluster,
        fleet,
        requests: &requests,
    };
    let mut bindings = Bindings::of(&facts);
    planner.note(std::mem::take(&mut bindings.remarks));
    upkeep::settle_unlisted(planner);
    let mut holders = Holders::new(&facts);
    for group in bindings.groups.values() {
        upkeep::plan(planner, &facts, &mut holders, group);
    }
    for &(request, family) in &bindings.lacking {
        create::plan(planner, fleet, request, family);
    }
    for request in &requests {
        let families = status::plan(planner, &facts, &bindings, filters, orders, request);
        arrivals.insert(request.service.uid().clone(), families);
    }
    node_labels::plan(planner, fleet, &bindings.groups);
    planner.probe(holders.probed);
    arrivals
}

fn with_policy_local(requests: &[Request<'_>]) -> ServiceNames {
    let local = requests
        .iter()
        .filter(|request| request.service.local_traffic && !request.is_leaving());
    local.map(|request| request.service.name().into()).collect()
}

fn tell_of_standstill(planner: &mut Planner<'_>, fleet: &Fleet<'_>, requests: &[Request<'_>]) {
    let snapshot = planner.snapshot;
    let cause = if fleet.project == Project::Doubted {
        Some(project::doubt(snapshot))
    } else {
        snapshot.read_failure(&Source::all::<FloatingIp>())
    };
    let Some(cause) = cause else { return };
    for request in requests {
        if request.is_leaving() || request.service.ingress.is_empty() {
            request.warn(planner, Reason::FloatingIPFailed, &cause);
        }
    }
}
