//! What has been read, and when.
//!
//! Controllers ask for the least that they need: an item, a name, a label. A list answers all of
//! those, and is what gets read while it has one page.

use std::{collections::BTreeSet, time::Instant};

use super::Snapshot;
use crate::{
    model::hetzner::{Filter, Item, Kind, List},
    plan::{Part, Source},
};

impl Snapshot {
    /// Whether the project has so many of a kind that the inventory holds only what was asked for.
    pub fn is_large(&self, kind: Kind) -> bool {
        kind.about().narrows && self.inventory.pages(kind) > 1
    }

    /// The read to make for a source.
    pub fn resolve(&self, source: Source) -> Source {
        match source {
            Source::Hetzner(kind, Part::All | Part::Item(_) | Part::Only(_)) => {
                if !kind.about().narrows {
                    Source::Hetzner(kind, Part::All)
                } else if !self.is_large(kind) {
                    Source::Hetzner(kind, Part::FirstPage)
                } else {
                    source
                }
            }
            _ => source,
        }
    }

    /// When the last successful read that covers the source began. It shows everything that
    /// happened before.
    pub fn read_time(&self, source: &Source) -> Option<Instant> {
        let whole = source.whole().and_then(|whole| self.read_at.get(&whole));
        self.read_at.get(source).max(whole).copied()
    }

    pub fn was_read(&self, source: &Source) -> bool {
        self.read_time(source).is_some()
    }

    /// Whether the source shows everything up to `since`.
    pub fn is_read_since(&self, source: &Source, since: Instant) -> bool {
        self.read_time(source).is_some_and(|last| last >= since)
    }

    /// Whether a read of the source has ended, either way.
    pub fn was_tried(&self, source: &Source) -> bool {
        self.was_read(source) || self.read_failure(source).is_some()
    }

    /// Why the latest read for the source failed.
    pub fn read_failure(&self, source: &Source) -> Option<String> {
        if self.read_errors.is_empty() {
            return None;
        }
        let mut reads = [self.resolve(source.clone())]
            .into_iter()
            .chain(source.whole());
        reads.find_map(|read| {
            let cause = self.read_errors.get(&read)?;
            Some(format!("Cannot read {read}: {cause}"))
        })
    }

    pub fn note_read(&mut self, source: Source, began: Instant) {
        self.read_errors.remove(&source);
        let time = self.read_at.entry(source).or_insert(began);
        *time = began.max(*time);
    }

    pub fn take_first_page<T: Item>(&mut self, list: List<T>, began: Instant) {
        if list.pages > 1 {
            T::listing(&mut self.inventory).set_pages(list.pages);
        } else {
            self.take_all(list, began);
        }
    }

    pub fn take_all<T: Item>(&mut self, List { mut items, pages }: List<T>, began: Instant) {
        if self.is_newer(&Source::all::<T>(), began) {
            return;
        }
        let newer = self.items_read_after::<T>(began);
        items.retain(|item| !newer.contains(&item.id()));
        let listing = T::listing(&mut self.inventory);
        listing.set_pages(pages);
        listing.replace_some(items, |known| !newer.contains(&known.id()));
        self.note_read(Source::all::<T>(), began);
    }

    pub fn take_filtered<T: Item>(&mut self, filter: &Filter, mut items: Vec<T>, began: Instant) {
        if self.is_newer(&Source::all::<T>(), began) {
            return;
        }
        let newer = self.items_read_after::<T>(began);
        items.retain(|item| !newer.contains(&item.id()));
        let is_due = |known: &T| known.passes(filter) && !newer.contains(&known.id());
        let listing = T::listing(&mut self.inventory);
        let expected = listing.iter().filter(|known| is_due(known));
        let covered: Vec<T::Id> = expected
            .map(|known| known.id())
            .chain(items.iter().map(T::id))
            .collect();
        listing.replace_some(items, is_due);
        for id in covered {
            self.note_read(Source::item::<T>(id), began);
        }
    }

    /// What is gone never comes back, so that answer is never out of date.
    pub fn take_item<T: Item>(&mut self, id: T::Id, found: Option<T>, began: Instant) {
        let source = Source::item::<T>(id);
        if found.is_none() || !self.is_newer(&source, began) {
            T::listing(&mut self.inventory).learn(id, found);
        }
        if T::ABOUT.narrows {
            self.note_read(source, began);
        }
    }

    /// Replies overtake each other, and an older one must not undo what a newer has shown.
    fn is_newer(&self, source: &Source, than: Instant) -> bool {
        self.read_time(source).is_some_and(|time| time > than)
    }

    fn items_read_after<T: Item>(&self, began: Instant) -> BTreeSet<T::Id> {
        let mut newer = BTreeSet::new();
        for (source, &time) in &self.read_at {
            if let Source::Hetzner(kind, Part::Item(id)) = *source
                && kind == T::KIND
                && time > began
            {
                newer.insert(id.into());
            }
        }
        newer
    }
}
