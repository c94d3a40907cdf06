//! The Floating IPs that were ordered, and that no list has shown yet.

use std::{collections::BTreeMap, time::Instant};

use super::wish;
use crate::{
    controllers::services::request::Request,
    model::{
        Family,
        hetzner::{FloatingIp, labels, write::Write},
    },
    plan::{Outcome, Snapshot, Source, Wait},
};

/// When each was last ordered, by the Service's UID and the family.
#[derive(Default)]
pub struct Orders(BTreeMap<(String, Family), Instant>);

impl Orders {
    pub fn note_write(&mut self, write: &Write, outcome: &Outcome, now: Instant) {
        if let Write::CreateFloatingIp { labels, family, .. } = write
            && let Some(uid) = labels.get(labels::SERVICE_UID)
            && !matches!(outcome, Outcome::Refused { .. })
        {
            self.0.insert((uid.clone(), *family), now);
        }
    }

    pub fn update(&mut self, snapshot: &Snapshot) {
        self.0.retain(|(uid, family), _| {
            let has_shown = snapshot.inventory.floating_ips.iter().any(|ip| {
                ip.family() == *family && labels::has(&ip.labels, labels::SERVICE_UID, uid)
            });
            let mut services = snapshot.objects.services.iter();
            !has_shown && services.any(|service| service.uid().0 == *uid)
        });
    }

    /// A Service that leaves keeps its finalizer while an address of its own may yet show.
    pub fn search(&self, snapshot: &Snapshot, request: &Request<'_>) -> Option<Wait> {
        let service = request.service;
        let own = self.0.iter().filter(|((uid, _), _)| uid == request.uid());
        let since = match own.map(|(_, &ordered_at)| ordered_at).max() {
            Some(ordered_at) => ordered_at.max(service.changed),
            None if may_have_inherited_order(request) => service.first_seen,
            None => return None,
        };
        snapshot.search(Source::all::<FloatingIp>(), since)
    }
}

/// An earlier process added the finalizer, and did not get to publish every address.
fn may_have_inherited_order(request: &Request<'_>) -> bool {
    let service = request.service;
    let came_with_finalizer =
        service.has_floating_finalizer() && service.turned == service.first_seen;
    let is_unpublished =
        |family: Family| service.published_ips().all(|ip| Family::of(ip) != family);
    let lacks_address =
        service.ingress.is_empty() || wish::families(request).into_iter().any(is_unpublished);
    came_with_finalizer && lacks_address
}
