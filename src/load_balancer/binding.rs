//! Which load balancer each Service belongs to.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use super::{SYNC_FAILED, kept, labels, request::Request, status};
use crate::{
    cluster::ledger::{Mark, Origin, Record},
    hetzner::{
        inventory::Presence,
        model::{LoadBalancer, LoadBalancerId},
    },
    node::{fleet::Fleet, project::Project},
    plan::{Claim, Job, Planner, Source, Step},
};

/// A load balancer and the Services that point at it, oldest first.
pub struct Group<'a> {
    pub balancer: &'a Arc<LoadBalancer>,
    pub record: Option<&'a Record>,
    pub requests: Vec<&'a Request<'a>>,
}

#[derive(Default)]
pub struct Bindings<'a> {
    pub existing: Vec<Group<'a>>,
    /// By the name to create.
    pub new: BTreeMap<String, Vec<&'a Request<'a>>>,
    /// Leaving Services that have no load balancer.
    pub without: Vec<&'a Request<'a>>,
}

enum Binding {
    To(LoadBalancerId),
    /// Its load balancer is gone, and is not ours to make again.
    Awaits(LoadBalancerId),
    Unknown,
    None,
}

pub fn bind<'a, 's: 'a>(
    planner: &mut Planner<'s>,
    fleet: &Fleet<'_>,
    requests: &'a [Request<'a>],
) -> Bindings<'a> {
    let snapshot = planner.snapshot;
    let (balancers, records) = (&snapshot.inventory.load_balancers, &snapshot.ledger.load_balancers);
    // With no server to vouch for the token, losing every load balancer at once means the wrong project.
    let is_credible = fleet.project == Project::Confirmed
        || records.is_empty()
        || records.keys().any(|&id| balancers.get(id).is_some());
    let index = Index::new(planner);

    let mut bound: BTreeMap<LoadBalancerId, Vec<&Request<'_>>> =
        records.keys().map(|&id| (id, Vec::new())).collect();
    let (mut unbound, mut undecided) = (Vec::new(), Vec::new());
    for request in requests {
        match index.find(planner, request) {
            Binding::To(id) => bound.entry(id).or_default().push(request),
            Binding::Awaits(id) => {
                bound.entry(id).or_default().push(request);
                let message = "Its adopted load balancer was deleted. Waiting for its owner to make one of that name again; \
                               to get a new one, change the name annotation";
                request.warn(planner, SYNC_FAILED, message);
                planner.poll(Source::LoadBalancers, request.service.changed, Duration::from_secs(60));
                status::withdraw(planner, request);
            }
            Binding::Unknown => undecided.push(request.uid()),
            Binding::None => unbound.push(request),
        }
    }

    let mut bindings = Bindings::default();
    for request in unbound {
        let name = request.asked_name().map_or_else(|| request.default_name(), str::to_owned);
        let renamed_to_it =
            bound.values_mut().find(|group| group.iter().any(|other| other.asked_name() == Some(&name)));
        if request.is_leaving() {
            // A creation may have landed after the last list.
            if planner.read_since(Source::LoadBalancers, request.service.changed) {
                bindings.without.push(request);
            }
        } else if let Some(group) = renamed_to_it {
            group.insert(
                group.partition_point(|other| other.service.created <= request.service.created),
                request,
            );
        } else if !is_credible && !request.service.ingress.is_empty() {
            let message = "None of this cluster's load balancers is visible to the token, so none is made again. Check the \
                           token's project; if the load balancer is really gone, recreate the Service";
            request.warn(planner, SYNC_FAILED, message);
        } else if request.asked_name().is_none()
            || planner.read_since(Source::LoadBalancers, request.service.changed)
        {
            bindings.new.entry(name).or_default().push(request);
        }
    }
    for (id, requests) in bound {
        let lists = |uid: &&str| records.get(&id).is_some_and(|record| record.members.contains_key(*uid));
        match balancers.presence(id) {
            // Without one of its Services, it would look as if that Service had left.
            Presence::Listed(_) if undecided.iter().any(lists) => {}
            Presence::Listed(balancer) => {
                bindings.existing.push(Group { balancer, record: records.get(&id), requests })
            }
            Presence::Unknown => planner.read_now(Source::LoadBalancer(id)),
            Presence::Gone if requests.is_empty() && (is_credible || !is_awaited(planner, id)) => {
                let forget = vec![Step::Record(Mark::LoadBalancer(id, None))];
                planner.submit(Job::new(format!("load balancer {id}"), [Claim::LoadBalancer(id)], forget));
            }
            Presence::Gone => {}
        }
    }
    bindings
}

/// Whether a Service that the record lists still exists.
fn is_awaited(planner: &Planner<'_>, id: LoadBalancerId) -> bool {
    let members =
        planner.snapshot.ledger.load_balancers.get(&id).into_iter().flat_map(|record| &record.members);
    members.into_iter().any(|(uid, member)| planner.snapshot.has_service(&member.service, uid))
}

struct Index<'a> {
    records: HashMap<&'a str, Vec<(LoadBalancerId, &'a Record)>>,
    by_uid: HashMap<&'a str, Vec<&'a LoadBalancer>>,
    by_name: HashMap<&'a str, LoadBalancerId>,
    kept: HashMap<String, Vec<&'a LoadBalancer>>,
    /// About to be kept for a Service that is gone, and not yet labelled so.
    abandoned: HashMap<&'a str, LoadBalancerId>,
}

impl<'a> Index<'a> {
    fn new(planner: &Planner<'a>) -> Self {
        let mut index = Self {
            records: HashMap::new(),
            by_uid: HashMap::new(),
            by_name: HashMap::new(),
            kept: HashMap::new(),
            abandoned: HashMap::new(),
        };
        for (&id, record) in &planner.snapshot.ledger.load_balancers {
            record.members.keys().for_each(|uid| index.records.entry(uid).or_default().push((id, record)));
            if record.origin == Origin::Created
                && record.cluster == planner.cluster
                && !is_awaited(planner, id)
            {
                let last = record.members.values().next().map(|member| &member.service);
                index
                    .abandoned
                    .extend(record.kept_for.as_ref().or(last).map(|service| (service.as_str(), id)));
            }
        }
        for balancer in planner.snapshot.inventory.load_balancers.iter() {
            index.by_name.insert(&balancer.name, balancer.id);
            if let Some(uid) = balancer.labels.get(labels::SERVICE_UID) {
                index.by_uid.entry(uid).or_default().push(balancer);
            }
            if let Some(service) = labels::kept_for(&balancer.labels) {
                index.kept.entry(service).or_default().push(balancer);
            }
        }
        index
    }

    /// By the ledger, then HCCM's label, then the name, then what was kept for the Service.
    fn find(&self, planner: &mut Planner<'_>, request: &Request<'_>) -> Binding {
        let mut fallback = Binding::None;
        for &(id, record) in self.records.get(request.uid()).into_iter().flatten() {
            let recorded_name = record.members.get(request.uid()).and_then(|member| member.name.as_deref());
            let asks_the_same = request.asked_name().is_none() || request.asked_name() == recorded_name;
            match planner.snapshot.inventory.load_balancers.presence(id) {
                Presence::Unknown => return Binding::Unknown,
                Presence::Gone
                    if record.origin == Origin::Adopted && asks_the_same && !request.is_leaving() =>
                {
                    fallback = Binding::Awaits(id);
                }
                Presence::Gone => {}
                // Its owner's new name renames it. A guest's new name is a move.
                Presence::Listed(balancer) => {
                    let is_owner = record.members.len() == 1
                        || labels::has(&balancer.labels, labels::SERVICE_UID, request.uid());
                    if asks_the_same || !request.is_valid() || is_owner && record.origin != Origin::Adopted {
                        return Binding::To(id);
                    }
                }
            }
        }
        let labelled = self.by_uid.get(request.uid()).map_or([].as_slice(), Vec::as_slice);
        let in_use = labelled.iter().find(|balancer| request.is_served_by(balancer)).or(labelled.first());
        if let (Some(chosen), 2..) = (in_use, labelled.len()) {
            let message = format!(
                "Several load balancers bear this Service's UID. {:?} is used; delete the others",
                chosen.name
            );
            request.warn(planner, "DuplicateLoadBalancer", message);
        }
        let named = || {
            request
                .asked_name()
                .and_then(|name| self.by_name.get(name))
                .or_else(|| self.by_name.get(request.default_name().as_str()))
        };
        let found = in_use.map(|balancer| balancer.id).or_else(|| named().copied());
        found.map(Binding::To).or_else(|| self.kept_for(planner, request)).unwrap_or(fallback)
    }

    fn kept_for(&self, planner: &Planner<'_>, request: &Request<'_>) -> Option<Binding> {
        let service = request.reference().key();
        match self
            .abandoned
            .get(service.as_str())
            .map(|&id| planner.snapshot.inventory.load_balancers.presence(id))
        {
            Some(Presence::Listed(balancer)) => return Some(Binding::To(balancer.id)),
            Some(Presence::Unknown) => return Some(Binding::Unknown),
            _ if kept::is_missing(planner, &service) => return Some(Binding::Unknown),
            _ => {}
        }
        let is_ours = |owner: &String| *owner == planner.cluster || request.takes_over_from(owner);
        // Of several, the newest has the addresses that the Service had last.
        let mut kept = self.kept.get(&service)?.iter().rev();
        kept.find(|balancer| balancer.labels.get(labels::CLUSTER).is_some_and(is_ours))
            .map(|balancer| Binding::To(balancer.id))
    }
}
