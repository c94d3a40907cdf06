//! Brings a watch's events into a store.

use std::time::Instant;

use kube::runtime::watcher::Event;

use super::Decoded;
use crate::model::kubernetes::store::{List, Slim, Store, Update};

pub struct Intake<T> {
    /// The store's old copy stays in force until this is whole.
    list: List<T>,
}

impl<T> Default for Intake<T> {
    fn default() -> Self {
        Self {
            list: List::begin(),
        }
    }
}

impl<T: Slim> Intake<T> {
    /// Returns whether anything that we read has changed.
    pub fn take(
        &mut self,
        event: Event<Decoded<T::Wire>>,
        store: &mut Store<T>,
        now: Instant,
        matters: impl FnOnce(&T) -> bool,
    ) -> bool {
        let update = |Decoded { object, flaw }| Update::of(object).with_flaw(flaw).filter(matters);
        match event {
            Event::Apply(decoded) => return store.apply(update(decoded), now),
            Event::Delete(decoded) => return store.apply(Update::of_deleted(decoded.object), now),
            Event::Init => self.list = List::begin(),
            Event::InitApply(decoded) => self.list.push(update(decoded)),
            Event::InitDone => {
                store.replace(std::mem::take(self).list, now);
                return true;
            }
        }
        false
    }
}
