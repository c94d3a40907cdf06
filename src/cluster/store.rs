//! The local copy of the watched objects.

use std::{collections::BTreeMap, ops::Deref, time::Instant};

use kube::{Resource, runtime::watcher::Event};

use super::{ObjectRef, Uid, watch::Watchable};

/// A small domain type made from a watched object.
pub trait Slim: PartialEq + Sized {
    type Wire: Watchable;

    /// `None` for an object that is of no interest.
    fn slim(wire: Self::Wire) -> Option<Self>;
}

#[derive(Clone, Debug)]
pub struct Seen<T> {
    pub reference: ObjectRef,
    pub version: String,
    pub first_seen: Instant,
    /// When a field that we read last changed.
    pub changed: Instant,
    pub object: T,
}

impl<T> Seen<T> {
    pub fn name(&self) -> &str {
        &self.reference.name
    }

    pub fn uid(&self) -> &Uid {
        &self.reference.uid
    }
}

impl<T> Deref for Seen<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

/// One object as the API server last gave it.
pub struct Update<T> {
    reference: ObjectRef,
    version: String,
    object: Option<T>,
    is_new: bool,
}

impl<T: Slim> Update<T> {
    pub fn of(wire: T::Wire) -> Self {
        let meta = wire.meta();
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        let reference = ObjectRef {
            namespace: meta.namespace.clone(),
            name: text(&meta.name),
            uid: Uid(text(&meta.uid)),
        };
        Self { reference, version: text(&meta.resource_version), object: T::slim(wire), is_new: false }
    }

    pub fn created(wire: T::Wire) -> Self {
        Self { is_new: true, ..Self::of(wire) }
    }

    pub fn deleted(reference: ObjectRef, version: String) -> Self {
        Self { reference, version, object: None, is_new: false }
    }

    pub fn version(&self) -> &str {
        &self.version
    }
}

pub struct Store<T> {
    /// Boxed, because a map filled in order leaves half of its slots empty.
    objects: BTreeMap<String, Box<Seen<T>>>,
    /// A list in progress. The old copy stays in force until it is whole.
    relisted: Vec<Update<T>>,
    pub synced: bool,
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self { objects: BTreeMap::new(), relisted: Vec::new(), synced: false }
    }
}

impl<T: Slim> Store<T> {
    pub fn iter(&self) -> impl Iterator<Item = &Seen<T>> + Clone {
        self.objects.values().map(Box::as_ref)
    }

    pub fn get(&self, key: &str) -> Option<&Seen<T>> {
        self.objects.get(key).map(Box::as_ref)
    }

    /// Returns whether anything that we read has changed. A heartbeat changes nothing.
    pub fn observe(&mut self, event: Event<T::Wire>, now: Instant, matters: impl Fn(&T) -> bool) -> bool {
        let filtered = |wire: T::Wire| {
            let update = Update::of(wire);
            Update { object: update.object.filter(&matters), ..update }
        };
        match event {
            Event::Apply(wire) => return self.put(filtered(wire), now),
            Event::Delete(wire) => {
                return self.objects.remove(&Update::<T>::of(wire).reference.key()).is_some();
            }
            Event::Init => self.relisted.clear(),
            Event::InitApply(wire) => {
                self.relisted.extend(Some(filtered(wire)).filter(|new| new.object.is_some()))
            }
            Event::InitDone => {
                let mut old = std::mem::take(&mut self.objects);
                for update in std::mem::take(&mut self.relisted) {
                    // A list is the truth even if versions went back, as after a restore of etcd.
                    if let Some((key, mut seen)) = old.remove_entry(&update.reference.key()) {
                        seen.version.clear();
                        self.objects.insert(key, seen);
                    }
                    self.put(update, now);
                }
                self.synced = true;
                return true;
            }
        }
        false
    }

    /// Takes in the reply to our own write, so that the next plan does not repeat it.
    pub fn absorb(&mut self, update: Update<T>, now: Instant) {
        let known = self.get(&update.reference.key());
        // Anything else has been deleted since, and must not come back.
        if known.map_or(update.is_new, |seen| seen.reference == update.reference) {
            self.put(update, now);
        }
    }

    fn put(&mut self, Update { reference, version, object, .. }: Update<T>, now: Instant) -> bool {
        let key = reference.key();
        let known = self.objects.get_mut(&key).filter(|seen| seen.reference == reference);
        let number = |version: &str| version.parse::<u128>().ok();
        match (known, object) {
            (Some(seen), _) if number(&version).is_some_and(|new| Some(new) < number(&seen.version)) => false,
            (Some(seen), Some(object)) => {
                seen.version = version;
                let changed = seen.object != object;
                seen.object = object;
                if changed {
                    seen.changed = now;
                }
                changed
            }
            (None, Some(object)) => {
                self.objects
                    .insert(key, Seen { reference, version, first_seen: now, changed: now, object }.into());
                true
            }
            (_, None) => self.objects.remove(&key).is_some(),
        }
    }
}
