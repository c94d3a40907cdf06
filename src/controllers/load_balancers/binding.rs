//! Which load balancer each Service belongs to.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use super::{
    lookup::{Binding, Index},
    moves::{self, Mover},
    orders, reads,
};
use crate::{
    controllers::services::{request::Request, status},
    model::{
        Reason,
        hetzner::{LoadBalancer, LoadBalancerId, Presence, labels},
        ledger::{Mark, Record},
    },
    plan::{Claim, Job, Planner, Step},
};

/// A load balancer and the Services that point at it, oldest first.
pub struct Group<'a> {
    pub balancer: &'a Arc<LoadBalancer>,
    pub record: Option<&'a Record>,
    pub requests: Vec<&'a Request<'a>>,
    pub movers: Vec<Mover<'a>>,
}

#[derive(Default)]
pub struct Bindings<'a> {
    pub existing: Vec<Group<'a>>,
    /// By the name to create.
    pub new: BTreeMap<String, Vec<&'a Request<'a>>>,
    /// Leaving Services that have no load balancer.
    pub without: Vec<&'a Request<'a>>,
}

type Bound<'a> = BTreeMap<LoadBalancerId, Vec<&'a Request<'a>>>;

pub fn bind<'a, 's: 'a>(planner: &mut Planner<'s>, requests: &'a [Request<'a>]) -> Bindings<'a> {
    let snapshot = planner.snapshot;
    let records = &snapshot.ledger.load_balancers;
    let index = Index::new(planner);

    let mut bound: Bound<'_> = records.keys().map(|&id| (id, Vec::new())).collect();
    let mut unbound = Vec::new();
    let mut undecided = Vec::new();
    let mut in_doubt = BTreeSet::new();
    for request in requests {
        let search = reads::search(planner, request);
        planner.note(search.remarks);
        let binding = index.find(planner, request);
        if !search.is_over {
            undecided.push(request.uid());
            in_doubt.extend(binding.id());
            continue;
        }
        match binding {
            Binding::To(id) => bound.entry(id).or_default().push(request),
            Binding::ToOneOfSeveral(balancer) => {
                bound.entry(balancer.id).or_default().push(request);
                let message = format!(
                    "Several load balancers bear this Service's UID. {:?} is used; delete the \
                     others",
                    balancer.name
                );
                request.warn(planner, Reason::DuplicateLoadBalancer, message);
            }
            Binding::Awaits(id) => {
                bound.entry(id).or_default().push(request);
                let message = "Its adopted load balancer was deleted. Waiting for its owner to \
                               make one of that name again; to get a new one, change the name \
                               annotation";
                request.warn(planner, Reason::SyncLoadBalancerFailed, message);
                let since = request.service.changed;
                planner.poll(request.by_name(), since, Duration::from_secs(60));
                status::withdraw(planner, request, request.asked_name().unwrap_or_default());
            }
            Binding::Unknown => undecided.push(request.uid()),
            Binding::None => unbound.push(request),
        }
    }

    let mut bindings = Bindings::default();
    for request in unbound {
        let name = request
            .asked_name()
            .map_or_else(|| request.default_name(), str::to_owned);
        let renamed_to_it = bound
            .values_mut()
            .find(|group| group.iter().any(|other| other.asked_name() == Some(&name)));
        let next_read = |source| snapshot.wait_for_read(source, request.service.changed);
        if request.is_leaving() {
            // A creation may have landed after the last read.
            let own = planner.own::<LoadBalancer>();
            match next_read(own).or_else(|| orders::wait_for_unanswered(planner, request)) {
                Some(wait) => planner.wait(wait),
                None => bindings.without.push(request),
            }
        } else if let Some(group) = renamed_to_it {
            group.insert(
                group.partition_point(|other| other.service.created <= request.service.created),
                request,
            );
        } else if request.asked_name().is_some()
            && let Some(wait) = next_read(request.by_name())
        {
            planner.wait(wait);
        } else {
            bindings.new.entry(name).or_default().push(request);
        }
    }

    let mut movers = find_movers(planner, &index, requests, &bound);
    for (id, requests) in bound {
        let record = records.get(&id);
        let has_undecided_member = record.is_some_and(|record| {
            undecided
                .iter()
                .any(|&uid| record.members.contains_key(uid))
        });
        match snapshot.inventory.load_balancers.presence(id) {
            // Without one of its Services, it would look as if that Service had left.
            Presence::Listed(_) if has_undecided_member || in_doubt.contains(&id) => {}
            Presence::Listed(balancer) => {
                let movers = movers.remove(&id).unwrap_or_default();
                bindings.existing.push(Group {
                    balancer,
                    record,
                    requests,
                    movers,
                })
            }
            Presence::Unknown => planner.wait(snapshot.look_for::<LoadBalancer>(id)),
            Presence::Gone if requests.is_empty() => {
                let forget = vec![Step::Record(Mark::LoadBalancer(id, None))];
                planner.submit(Job::new(
                    format!("load balancer {id}"),
                    [Claim::item::<LoadBalancer>(id)],
                    forget,
                ));
            }
            Presence::Gone => {}
        }
    }
    bindings
}

/// By the load balancer that they are leaving.
fn find_movers<'a>(
    planner: &mut Planner<'_>,
    index: &Index<'_>,
    requests: &'a [Request<'a>],
    bound: &Bound<'a>,
) -> BTreeMap<LoadBalancerId, Vec<Mover<'a>>> {
    let places: BTreeMap<&str, LoadBalancerId> = bound
        .iter()
        .flat_map(|(&id, group)| group.iter().map(move |request| (request.uid(), id)))
        .collect();
    let mut movers = BTreeMap::<LoadBalancerId, Vec<Mover<'_>>>::new();
    for request in requests {
        let to = places.get(request.uid()).copied();
        let listings = index.listings(request);
        for left in listings
            .iter()
            .filter(|listing| Some(listing.balancer.id) != to)
        {
            if left.member.name.as_deref() != request.asked_name() {
                movers
                    .entry(left.balancer.id)
                    .or_default()
                    .push(Mover { request, to });
            }
        }
        let Some(current) = listings
            .iter()
            .find(|listing| Some(listing.balancer.id) == to)
        else {
            continue;
        };
        let labelled = index.labelled_for(request);
        if labelled
            .iter()
            .any(|balancer| balancer.id == current.balancer.id)
        {
            continue;
        }
        for made in labelled
            .iter()
            .filter(|balancer| !bound.contains_key(&balancer.id))
        {
            let is_for_a_move = planner.snapshot.ledger.orders.contains_key(request.uid())
                || made.name != request.default_name() && !request.shows(made);
            if is_for_a_move && labels::has(&made.labels, labels::CLUSTER, &planner.cluster) {
                moves::record_undone(planner, request, made, current.balancer.id);
            }
        }
    }
    movers
}
