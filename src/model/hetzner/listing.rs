//! What is known of the items of one kind.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::Item;

/// What is known of one item. Only a read of that item can make it `Gone`.
pub enum Presence<'a, T> {
    Listed(&'a Arc<T>),
    Gone,
    Unknown,
}

/// The answer to a request for a list.
pub struct List<T> {
    pub items: Vec<T>,
    /// How many the whole list has, however many were read.
    pub pages: u32,
}

#[derive(Clone)]
pub struct Listing<T: Item> {
    items: BTreeMap<T::Id, Arc<T>>,
    gone: BTreeSet<T::Id>,
    missed: BTreeMap<T::Id, Arc<T>>,
    pages: u32,
}

impl<T: Item> Default for Listing<T> {
    fn default() -> Self {
        Self {
            items: BTreeMap::new(),
            gone: BTreeSet::new(),
            missed: BTreeMap::new(),
            pages: 1,
        }
    }
}

/// The most that Hetzner puts on one page of a list.
pub const PAGE_SIZE: usize = 50;
/// A forgotten proof costs one request to get again.
const MAX_PROOFS: usize = 10_000;
const MAX_MISSED: usize = 100;

impl<T: Item> Listing<T> {
    pub fn iter(&self) -> impl Iterator<Item = &Arc<T>> + Clone {
        self.items.values()
    }

    pub fn get(&self, id: T::Id) -> Option<&Arc<T>> {
        self.items.get(&id)
    }

    pub fn is_unknown(&self, id: T::Id) -> bool {
        matches!(self.presence(id), Presence::Unknown)
    }

    pub fn presence(&self, id: T::Id) -> Presence<'_, T> {
        match self.get(id) {
            Some(item) => Presence::Listed(item),
            None if self.gone.contains(&id) => Presence::Gone,
            None => Presence::Unknown,
        }
    }

    /// Items worth a second look that a list had, a later one lacks, and no read has settled.
    pub fn missed(&self) -> impl Iterator<Item = &Arc<T>> {
        self.missed.values()
    }

    /// The requests that reading the list takes.
    pub fn pages(&self) -> u32 {
        self.pages
    }

    pub fn set_pages(&mut self, pages: u32) {
        self.pages = pages.max(1);
    }

    pub fn replace(&mut self, items: Vec<T>) {
        self.replace_some(items, |_| true);
    }

    /// Takes in a list that should have had each item for which `is_due` holds.
    pub fn replace_some(&mut self, items: Vec<T>, is_due: impl Fn(&T) -> bool) {
        for (id, item) in std::mem::take(&mut self.items) {
            if !is_due(&item) {
                self.items.insert(id, item);
            } else if item.is_worth_a_second_look() {
                self.missed.insert(id, item);
            }
        }
        for item in items {
            self.learn(item.id(), Some(item));
        }
        while self.missed.len() > MAX_MISSED {
            self.missed.pop_first();
        }
    }

    /// What is proved to be gone stays so.
    pub fn keep_only(&mut self, keeps: impl Fn(&T) -> bool) {
        self.items.retain(|_, item| keeps(item));
    }

    pub fn retain(&mut self, keeps: impl Fn(T::Id) -> bool) {
        self.items.retain(|&id, _| keeps(id));
        self.gone.retain(|&id| keeps(id));
    }

    /// Takes in the result of reading one item.
    pub fn learn(&mut self, id: T::Id, found: Option<T>) {
        self.missed.remove(&id);
        if let Some(item) = found {
            self.gone.remove(&id);
            self.items.insert(id, Arc::new(item));
        } else {
            if self.gone.len() >= MAX_PROOFS {
                self.gone.pop_first();
            }
            self.gone.insert(id);
            self.items.remove(&id);
        }
    }
}
