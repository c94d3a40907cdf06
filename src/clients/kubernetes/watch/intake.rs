//! Turns a watch's events into what a store takes in.

use std::time::Instant;

use kube::runtime::watcher::Event;

use super::Decoded;
use crate::model::kubernetes::store::{List, Slim, Store, Update};

pub enum Delivery<T> {
    One(Update<T>),
    All(List<T>),
}

impl<T: Slim> Delivery<T> {
    /// Returns whether anything that we read has changed.
    pub fn store_in(self, store: &mut Store<T>, now: Instant) -> bool {
        match self {
            Self::One(update) => store.apply(update, now),
            Self::All(list) => {
                store.replace(list, now);
                true
            }
        }
    }
}

pub struct Intake<T> {
    /// It is delivered only when it is whole, so the store's old copy stays in force until then.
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
    pub fn take(
        &mut self,
        event: Event<Decoded<T::Wire>>,
        matters: impl FnOnce(&T) -> bool,
    ) -> Option<Delivery<T>> {
        let update = |Decoded { object, flaw }| Update::of(object).with_flaw(flaw).filter(matters);
        match event {
            Event::Apply(decoded) => return Some(Delivery::One(update(decoded))),
            Event::Delete(decoded) => {
                return Some(Delivery::One(Update::of_deleted(decoded.object)));
            }
            Event::Init => self.list = List::begin(),
            Event::InitApply(decoded) => self.list.push(update(decoded)),
            Event::InitDone => return Some(Delivery::All(std::mem::take(self).list)),
        }
        None
    }
}
