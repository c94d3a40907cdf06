//! Where a Service's load balancer may be, in a project that is too large to list.

use std::time::Instant;

use super::request::Request;
use crate::{
    model::hetzner::{Kind, LoadBalancer, Presence, labels},
    plan::{Snapshot, Source},
};

/// A read, and how recent it must be.
pub struct Lookup {
    pub source: Source,
    pub since: Instant,
}

impl Lookup {
    pub fn is_done(&self, snapshot: &Snapshot) -> bool {
        snapshot.is_read_since(&self.source, self.since)
    }
}

impl Request<'_> {
    /// The load balancer of the name that a new one of its own would get.
    pub fn by_name(&self) -> Source {
        match self.asked_name() {
            Some(name) => Source::named::<LoadBalancer>(name),
            None => Source::named::<LoadBalancer>(&self.default_name()),
        }
    }

    /// For the name that it asks for, unless its load balancer has it.
    pub fn name_lookup(&self, snapshot: &Snapshot) -> Option<Lookup> {
        let name = self.asked_name()?;
        let has_it = self.recorded(snapshot).any(|own| own.name == name);
        (snapshot.is_large(Kind::LoadBalancer) && !has_it).then(|| Lookup {
            source: self.by_name(),
            since: self.service.changed,
        })
    }

    /// For whatever may have served it before the ledger knew of it.
    pub fn past_lookups(&self, snapshot: &Snapshot) -> Vec<Lookup> {
        if !self.is_unplaced(snapshot) || !self.has_a_past(snapshot) {
            return Vec::new();
        }
        let default_name = self.default_name();
        let by_uid = Source::labelled::<LoadBalancer>(labels::SERVICE_UID, &[self.uid()]);
        let mut lookups = vec![
            self.lately(snapshot, by_uid),
            self.lately(snapshot, Source::named::<LoadBalancer>(&default_name)),
        ];
        let by_name = self.name_lookup(snapshot);
        let are_done = lookups
            .iter()
            .chain(&by_name)
            .all(|one| one.is_done(snapshot));
        let is_found = snapshot.inventory.load_balancers.iter().any(|balancer| {
            labels::has(&balancer.labels, labels::SERVICE_UID, self.uid())
                || [Some(default_name.as_str()), self.asked_name()].contains(&Some(&balancer.name))
                || self.shows(balancer)
        });
        // Hetzner has no search by address.
        let has_address = self.service.ingress.iter().any(|entry| entry.ip.is_some());
        if are_done && !is_found && has_address {
            lookups.push(self.lately(snapshot, Source::all::<LoadBalancer>()));
        }
        lookups
    }

    /// Whether the project is large, and each load balancer that has a record of it is gone.
    pub fn is_unplaced(&self, snapshot: &Snapshot) -> bool {
        let balancers = &snapshot.inventory.load_balancers;
        let mut records = snapshot.ledger.records_of(self.uid());
        snapshot.is_large(Kind::LoadBalancer)
            && records.all(|(id, _)| matches!(balancers.presence(id), Presence::Gone))
    }

    /// As recent as the list of a small project would have been when the Service changed.
    pub fn lately(&self, snapshot: &Snapshot, source: Source) -> Lookup {
        let changed = self.service.changed;
        let since = changed.checked_sub(snapshot.settings.drift_period.0);
        Lookup {
            source,
            since: since.unwrap_or(changed),
        }
    }

    /// Whether a load balancer that serves it would be in the inventory by now.
    pub fn is_looked_up(&self, snapshot: &Snapshot) -> bool {
        let past = self.past_lookups(snapshot);
        let by_name = if self.is_unplaced(snapshot) {
            self.name_lookup(snapshot)
        } else {
            None
        };
        snapshot.was_read(&Source::first_page::<LoadBalancer>())
            && past.iter().chain(&by_name).all(|one| one.is_done(snapshot))
    }

    /// HCCM adds the finalizer before it makes anything. What we make ourselves bears our label.
    fn has_a_past(&self, snapshot: &Snapshot) -> bool {
        let service = self.service;
        let came_with_finalizer = service.has_finalizer() && service.turned == service.first_seen;
        !service.ingress.is_empty()
            || came_with_finalizer && !snapshot.ledger.orders.contains_key(self.uid())
    }

    fn recorded<'s>(&self, snapshot: &'s Snapshot) -> impl Iterator<Item = &'s LoadBalancer> {
        let balancers = &snapshot.inventory.load_balancers;
        let records = snapshot.ledger.records_of(self.uid());
        records.filter_map(|(id, _)| balancers.get(id).map(AsRef::as_ref))
    }
}
