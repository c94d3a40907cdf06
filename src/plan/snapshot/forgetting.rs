//! Drops what was read and is no longer asked about, so that it neither piles up nor goes stale.

use std::{collections::BTreeSet, time::Duration};

use super::Snapshot;
use crate::{
    model::hetzner::{Filter, Kind},
    plan::{Part, Plan, Source},
};

impl Snapshot {
    pub fn forget_reads(&mut self, plan: &Plan) {
        let due = plan.reads.keys().map(|(source, _)| source);
        let due: BTreeSet<&Source> = due.collect();
        let is_asked = |source: &Source| due.contains(source) || plan.relied_on.contains(source);
        self.read_errors.retain(|source, _| due.contains(source));
        self.endpoints
            .retain(|service, _| is_asked(&Source::Endpoints(service.clone())));
        self.idle.retain(is_asked);
        self.inventory
            .forget_unlisted(|kind, id| is_asked(&Source::Hetzner(kind, Part::One(id))));

        let lapsed = self.read_at.iter().filter(|&(source, &time)| {
            self.lifetime(source)
                .is_some_and(|lifetime| time + lifetime <= self.now)
                && !is_asked(source)
        });
        let lapsed: Vec<Source> = lapsed.map(|(source, _)| source.clone()).collect();
        let mut thinned = BTreeSet::new();
        for source in lapsed {
            let time = self.read_at.remove(&source);
            if let (Source::Hetzner(_, Part::All), Some(time)) = (&source, time) {
                let asked = due.iter().copied().chain(&plan.relied_on);
                for part in asked.filter(|part| part.whole().as_ref() == Some(&source)) {
                    let own = self.read_at.entry(part.clone()).or_insert(time);
                    *own = time.max(*own);
                }
            }
            if let Source::Hetzner(kind, Part::All | Part::Item(_) | Part::Only(_)) = source {
                thinned.insert(kind);
            }
        }
        thinned.into_iter().for_each(|kind| self.thin_out(kind));
    }

    /// How long after it was read it may be forgotten. `None` for never.
    fn lifetime(&self, source: &Source) -> Option<Duration> {
        let lapse = 2 * self.settings.refresh_period.0;
        match source {
            Source::Hetzner(kind, Part::All) => self.is_large(*kind).then_some(lapse),
            Source::Hetzner(_, Part::Item(_) | Part::Only(_)) => Some(lapse),
            Source::Hetzner(_, Part::FirstPage) | Source::Metadata => None,
            Source::Hetzner(_, Part::One(_) | Part::Actions(_)) | Source::Endpoints(_) => {
                Some(Duration::ZERO)
            }
        }
    }

    /// Drops the items that no remembered read covers.
    fn thin_out(&mut self, kind: Kind) {
        let read_at = &self.read_at;
        if read_at.contains_key(&Source::Hetzner(kind, Part::All)) {
            return;
        }
        let filters = read_at.keys().filter_map(|source| match source {
            Source::Hetzner(own, Part::Only(filter)) if *own == kind => Some(filter),
            _ => None,
        });
        let filters: Vec<&Filter> = filters.collect();
        let was_read = |id| read_at.contains_key(&Source::Hetzner(kind, Part::Item(id)));
        self.inventory.keep_only(kind, was_read, &filters);
    }
}
