//! The local copy of the watched objects.

use std::{
    collections::BTreeMap,
    ops::Deref,
    sync::atomic::{AtomicU64, Ordering},
    time::Instant,
};

use k8s_openapi::Metadata;

use super::{ObjectRef, Uid, wire::Watchable};

/// A small domain type made from a watched object.
pub trait Slim: PartialEq + Sized {
    type Wire: Watchable;

    /// `None` for an object that is of no interest.
    fn slim(wire: Self::Wire) -> Option<Self>;

    /// Whether it has entered or left service.
    fn has_turned_since(&self, _earlier: &Self) -> bool {
        false
    }
}

#[derive(Clone, Debug)]
pub struct Seen<T> {
    pub reference: ObjectRef,
    pub version: String,
    pub first_seen: Instant,
    /// When a field that we read last changed.
    pub changed: Instant,
    /// When it last entered or left service, or else was first seen.
    pub turned: Instant,
    /// Why a part of it is missing from `object`.
    pub flaw: Option<String>,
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

/// The order in which replies and lists reach this process. Versions give none across a restore of
/// etcd.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Arrival(u64);

impl Arrival {
    fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// One object as the API server last gave it.
pub struct Update<T> {
    reference: ObjectRef,
    version: String,
    object: Option<T>,
    flaw: Option<String>,
    is_new: bool,
    is_deleted: bool,
    arrival: Arrival,
}

impl<T: Slim> Update<T> {
    pub fn of(wire: T::Wire) -> Self {
        let meta = wire.metadata();
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        let reference = ObjectRef {
            namespace: meta.namespace.clone(),
            name: text(&meta.name),
            uid: Uid(text(&meta.uid)),
        };
        let version = text(&meta.resource_version);
        Self {
            reference,
            version,
            object: T::slim(wire),
            flaw: None,
            is_new: false,
            is_deleted: false,
            arrival: Arrival::next(),
        }
    }

    pub fn created(wire: T::Wire) -> Self {
        Self {
            is_new: true,
            ..Self::of(wire)
        }
    }

    pub fn deleted(reference: ObjectRef, version: String) -> Self {
        Self {
            reference,
            version,
            object: None,
            flaw: None,
            is_new: false,
            is_deleted: false,
            arrival: Arrival::next(),
        }
    }

    /// The last state of an object that has been deleted.
    pub fn of_deleted(wire: T::Wire) -> Self {
        Self {
            is_deleted: true,
            ..Self::of(wire)
        }
    }

    /// `flaw` says why a part of the object is missing.
    pub fn with_flaw(self, flaw: Option<String>) -> Self {
        Self { flaw, ..self }
    }

    /// An object that does not matter is stored no more than one that is gone.
    pub fn filter(self, matters: impl FnOnce(&T) -> bool) -> Self {
        Self {
            object: self.object.filter(matters),
            ..self
        }
    }

    pub fn uid(&self) -> &Uid {
        &self.reference.uid
    }

    pub fn version(&self) -> &str {
        &self.version
    }
}

/// Every object of one kind.
pub struct List<T> {
    began: Arrival,
    updates: Vec<Update<T>>,
}

impl<T> List<T> {
    /// Call it before the API server is asked.
    pub fn begin() -> Self {
        Self {
            began: Arrival::next(),
            updates: Vec::new(),
        }
    }

    pub fn push(&mut self, update: Update<T>) {
        if update.object.is_some() {
            self.updates.push(update);
        }
    }
}

pub struct Store<T> {
    objects: BTreeMap<String, Seen<T>>,
    list_began: Arrival,
    /// False until the first list, and while none can be had.
    pub synced: bool,
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self {
            objects: BTreeMap::new(),

            list_began: Arrival::default(),
            synced: false,
        }
    }
}

impl<T: Slim> Store<T> {
    pub fn iter(&self) -> impl Iterator<Item = &Seen<T>> + Clone {
        self.objects.values()
    }

    pub fn get(&self, key: &str) -> Option<&Seen<T>> {
        self.objects.get(key)
    }

    /// Changes the copies alone, until the API server next gives each object.
    pub fn amend(&mut self, mut change: impl FnMut(&Uid, &mut T)) {
        for seen in self.objects.values_mut() {
            change(&seen.reference.uid, &mut seen.object);
        }
    }

    /// Takes in an object's newest state. Returns whether anything that we read has changed; a
    /// heartbeat changes nothing.
    pub fn apply(&mut self, update: Update<T>, now: Instant) -> bool {
        if update.is_deleted {
            return self.objects.remove(&update.reference.key()).is_some();
        }
        self.put(update, now)
    }

    /// A list is the truth even if versions went back, as after a restore of etcd.
    pub fn replace(&mut self, list: List<T>, now: Instant) {
        let mut earlier = std::mem::take(&mut self.objects);
        for update in list.updates {
            if let Some((key, mut seen)) = earlier.remove_entry(&update.reference.key()) {
                seen.version.clear();
                self.objects.insert(key, seen);
            }
            self.put(update, now);
        }
        self.list_began = list.began;
        self.synced = true;
    }

    /// Takes in the reply to our own write, so that the next plan does not repeat it.
    pub fn absorb(&mut self, update: Update<T>, now: Instant) {
        // A job can outlast a restore, and the version of its reply would then hide every later
        // change.
        if update.arrival < self.list_began {
            return;
        }
        let known = self.get(&update.reference.key());
        // Anything else has been deleted since, and must not come back.
        if known.map_or(update.is_new, |seen| seen.reference == update.reference) {
            self.put(update, now);
        }
    }

    fn put(
        &mut self,
        Update {
            reference,
            version,
            object,
            flaw,
            ..
        }: Update<T>,
        now: Instant,
    ) -> bool {
        let key = reference.key();
        let known = self
            .objects
            .get_mut(&key)
            .filter(|seen| seen.reference == reference);
        let number = |version: &str| version.parse::<u128>().ok();
        match (known, object) {
            (Some(seen), _)
                if number(&version).is_some_and(|new| Some(new) < number(&seen.version)) =>
            {
                false
            }
            (Some(seen), Some(object)) => {
                seen.version = version;
                let changed = seen.object != object || seen.flaw != flaw;
                if object.has_turned_since(&seen.object) {
                    seen.turned = now;
                }
                seen.flaw = flaw;
                seen.object = object;
                if changed {
                    seen.changed = now;
                }
                changed
            }
            (None, Some(object)) => {
                self.objects.insert(
                    key,
                    Seen {
                        reference,
                        version,
                        first_seen: now,
                        changed: now,
                        turned: now,
                        flaw,
                        object,
                    },
                );
                true
            }
            (_, None) => self.objects.remove(&key).is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::kubernetes::node::{Node, NodeWire};

    fn node(version: &str, provider_id: &str) -> NodeWire {
        let metadata = json!({"name": "n1", "uid": "u1", "resourceVersion": version});
        serde_json::from_value(json!({"metadata": metadata, "spec": {"providerID": provider_id}}))
            .unwrap()
    }

    #[test]
    fn a_reply_from_before_a_restore_hides_no_later_change() {
        let now = Instant::now();
        let mut store = Store::<Node>::default();
        store.apply(Update::of(node("900", "old")), now);
        let reply = Update::of(node("901", "lost"));
        let mut list = List::begin();
        list.push(Update::of(node("10", "restored")));
        store.replace(list, now);
        store.absorb(reply, now);
        store.apply(Update::of(node("11", "new")), now);
        assert_eq!(store.get("n1").unwrap().provider_id.as_deref(), Some("new"));
    }
}
