//! Finds the load balancer that one Service asks for.

use std::collections::HashMap;

use super::kept;
use crate::{
    controllers::services::request::Request,
    model::{
        hetzner::{LoadBalancer, LoadBalancerId, Presence, labels},
        ledger::{Member, Origin, Record},
    },
    plan::{Planner, Snapshot},
};

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    To(LoadBalancerId),
    /// Others bear its UID too.
    ToOneOfSeveral(&'a LoadBalancer),
    /// Its load balancer is gone, and is not ours to make again.
    Awaits(LoadBalancerId),
    Unknown,
    None,
}

impl Binding<'_> {
    pub fn id(self) -> Option<LoadBalancerId> {
        match self {
            Self::To(id) | Self::Awaits(id) => Some(id),
            Self::ToOneOfSeveral(balancer) => Some(balancer.id),
            Self::Unknown | Self::None => None,
        }
    }
}

/// A load balancer that exists, and whose record lists the Service.
pub struct Listing<'a> {
    pub balancer: &'a LoadBalancer,
    record: &'a Record,
    pub member: &'a Member,
}

pub struct Index<'a> {
    snapshot: &'a Snapshot,
    records: HashMap<&'a str, Vec<(LoadBalancerId, &'a Record)>>,
    by_uid: HashMap<&'a str, Vec<&'a LoadBalancer>>,
    by_name: HashMap<&'a str, &'a LoadBalancer>,
    kept: HashMap<String, Vec<&'a LoadBalancer>>,
    /// Retained by a Service of this name, and without a record, as after a rebuild of the cluster.
    retained: HashMap<String, Vec<&'a LoadBalancer>>,
    /// About to be kept for a Service that is gone, and not yet labelled so.
    abandoned: HashMap<&'a str, LoadBalancerId>,
    /// Retained for a Service that is gone, and meanwhile used by others.
    lent: HashMap<&'a str, LoadBalancerId>,
}

impl<'a> Index<'a> {
    pub fn new(planner: &Planner<'a>) -> Self {
        let snapshot = planner.snapshot;
        let mut index = Self {
            snapshot,
            records: HashMap::new(),
            by_uid: HashMap::new(),
            by_name: HashMap::new(),
            kept: HashMap::new(),
            retained: HashMap::new(),
            abandoned: HashMap::new(),
            lent: HashMap::new(),
        };
        for (&id, record) in &snapshot.ledger.load_balancers {
            record
                .members
                .keys()
                .for_each(|uid| index.records.entry(uid).or_default().push((id, record)));
            let is_in_use = record
                .members
                .iter()
                .any(|(uid, member)| snapshot.has_service(&member.service, uid));
            if record.origin != Origin::Created || record.cluster != planner.cluster {
                continue;
            }
            if is_in_use {
                index
                    .lent
                    .extend(record.kept_for.as_deref().map(|service| (service, id)));
            } else {
                let last = record.members.values().next().map(|member| &member.service);
                index.abandoned.extend(
                    record
                        .kept_for
                        .as_ref()
                        .or(last)
                        .map(|service| (service.as_str(), id)),
                );
            }
        }
        for balancer in snapshot.inventory.load_balancers.iter() {
            index.by_name.insert(&balancer.name, balancer);
            if let Some(uid) = balancer.labels.get(labels::SERVICE_UID) {
                index.by_uid.entry(uid).or_default().push(balancer);
            }
            if let Some(service) = labels::kept_for(&balancer.labels) {
                index.kept.entry(service).or_default().push(balancer);
            } else if let Some(service) = labels::retained_by(&balancer.labels)
                && !snapshot.ledger.load_balancers.contains_key(&balancer.id)
            {
                index.retained.entry(service).or_default().push(balancer);
            }
        }
        index
    }

    fn records_of(&self, request: &Request<'_>) -> &[(LoadBalancerId, &'a Record)] {
        self.records.get(request.uid()).map_or(&[], Vec::as_slice)
    }

    pub fn labelled_for(&self, request: &Request<'_>) -> &[&'a LoadBalancer] {
        self.by_uid.get(request.uid()).map_or(&[], Vec::as_slice)
    }

    pub fn listings(&self, request: &Request<'_>) -> Vec<Listing<'a>> {
        let listing = |&(id, record): &(LoadBalancerId, &'a Record)| {
            let balancer = self.snapshot.inventory.load_balancers.get(id)?;
            Some(Listing {
                balancer,
                record,
                member: record.members.get(request.uid())?,
            })
        };
        self.records_of(request)
            .iter()
            .filter_map(listing)
            .collect()
    }

    /// By the ledger, then HCCM's label, then the name, then the address, then what was kept for
    /// the Service.
    pub fn find(&self, planner: &Planner<'_>, request: &Request<'_>) -> Binding<'a> {
        let mut fallback = Binding::None;
        for &(id, record) in self.records_of(request) {
            let recorded_name = record
                .members
                .get(request.uid())
                .and_then(|member| member.name.as_deref());
            let asks_the_same =
                request.asked_name().is_none() || request.asked_name() == recorded_name;
            match self.snapshot.inventory.load_balancers.presence(id) {
                Presence::Unknown => return Binding::Unknown,
                Presence::Gone
                    if record.origin == Origin::Adopted
                        && asks_the_same
                        && !request.is_leaving() =>
                {
                    fallback = Binding::Awaits(id);
                }
                Presence::Gone | Presence::Listed(_) => {}
            }
        }
        let listings = self.listings(request);
        if let Some(recorded) = self.by_record(request, &listings) {
            let ledger = &self.snapshot.ledger;
            let mut labelled = self.labelled_for(request).iter();
            let has_stray = labelled.any(|other| !ledger.load_balancers.contains_key(&other.id));
            // One that was just ordered for a move has no record yet.
            if has_stray && !ledger.orders.contains_key(request.uid()) {
                return Binding::ToOneOfSeveral(recorded);
            }
            return Binding::To(recorded.id);
        }
        match self.labelled_for(request) {
            [] => {}
            [only] => return Binding::To(only.id),
            several @ [first, ..] => {
                let serving = several
                    .iter()
                    .find(|balancer| request.is_served_by(balancer));
                return Binding::ToOneOfSeveral(serving.unwrap_or(first));
            }
        }
        let mut found = self
            .named(request)
            .or_else(|| self.by_name.get(request.default_name().as_str()).copied());
        if found.is_none() && listings.is_empty() {
            found = self.by_address(request);
        }
        match found {
            Some(balancer) => Binding::To(balancer.id),
            None => self.kept_for(planner, request).unwrap_or(fallback),
        }
    }

    fn named(&self, request: &Request<'_>) -> Option<&'a LoadBalancer> {
        self.by_name.get(request.asked_name()?).copied()
    }

    fn by_record(
        &self,
        request: &Request<'_>,
        listings: &[Listing<'a>],
    ) -> Option<&'a LoadBalancer> {
        let asked = request.asked_name();
        if let Some(same) = listings
            .iter()
            .find(|listing| asked.is_some() && listing.member.name.as_deref() == asked)
        {
            return Some(same.balancer);
        }
        // A Service that is invalid or leaving goes nowhere new.
        if asked.is_none() || !request.is_valid() || request.is_leaving() {
            let shown = listings
                .iter()
                .find(|listing| request.shows(listing.balancer));
            return shown.or(listings.first()).map(|listing| listing.balancer);
        }
        // Its owner's new name renames it. A guest's new name is a move.
        let holds_label = |balancer: &LoadBalancer| {
            labels::has(&balancer.labels, labels::SERVICE_UID, request.uid())
        };
        let is_owned = |listing: &Listing<'_>| {
            listing.record.origin != Origin::Adopted
                && (listing.record.members.len() == 1 || holds_label(listing.balancer))
        };
        let owned = listings
            .iter()
            .filter(|listing| is_owned(listing))
            .max_by_key(|listing| holds_label(listing.balancer))?;
        // Unless the move that brought it here is being finished, corrected or undone.
        let is_on_its_way = |named: &LoadBalancer| {
            holds_label(named) || listings.len() > 1 || owned.member.came_from == Some(named.id)
        };
        self.named(request)
            .filter(|named| is_on_its_way(named))
            .or(Some(owned.balancer))
    }

    /// For a Service whose record is lost, on a load balancer that has been renamed or has lost its
    /// labels.
    fn by_address(&self, request: &Request<'_>) -> Option<&'a LoadBalancer> {
        if request.service.ingress.is_empty() {
            return None;
        }
        // A deleted load balancer's address goes to another, so the listeners must agree.
        let node_ports = request.node_ports(self.snapshot);
        let serves = |balancer: &LoadBalancer| {
            request.shows(balancer)
                && balancer
                    .listeners
                    .values()
                    .any(|one| node_ports.contains(&one.destination_port))
        };
        self.snapshot
            .inventory
            .load_balancers
            .iter()
            .map(AsRef::as_ref)
            .find(|balancer| serves(balancer))
    }

    fn kept_for(&self, planner: &Planner<'_>, request: &Request<'_>) -> Option<Binding<'a>> {
        let service = request.reference().key();
        let lent = if request.asked_name().is_none() {
            self.lent.get(service.as_str())
        } else {
            None
        };
        let recorded = self.abandoned.get(service.as_str()).or(lent);
        match recorded.map(|&id| self.snapshot.inventory.load_balancers.presence(id)) {
            Some(Presence::Listed(balancer)) => return Some(Binding::To(balancer.id)),
            Some(Presence::Unknown) => return Some(Binding::Unknown),
            _ if kept::is_missing(planner, &service) => return Some(Binding::Unknown),
            _ => {}
        }
        let kept = self.kept.get(&service).into_iter().flatten();
        // Another live cluster may have our name, and a name of its own is then a Service's way
        // out.
        let may_reclaim =
            request.asked_name().is_none() || request.takes_over_from(&planner.cluster);
        let retained = if may_reclaim {
            self.retained.get(&service)
        } else {
            None
        };
        let is_ours = |owner: &String| *owner == planner.cluster || request.takes_over_from(owner);
        let ours = kept
            .chain(retained.into_iter().flatten())
            .filter(|one| one.labels.get(labels::CLUSTER).is_some_and(is_ours));
        // Of several, the newest has the addresses that the Service had last.
        ours.map(|balancer| balancer.id).max().map(Binding::To)
    }
}
