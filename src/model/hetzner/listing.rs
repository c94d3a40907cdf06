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

#[derive(Clone)]
pub struct Listing<T: Item> {
    items: BTreeMap<T::Id, Arc<T>>,
    gone: BTreeSet<T::Id>,
    missed: BTreeMap<T::Id, Arc<T>>,
}

impl<T: Item> Default for Listing<T> {
    fn default() -> Self {
        Self {
            items: BTreeMap::new(),
            gone: BTreeSet::new(),
            missed: BTreeMap::new(),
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
        u32::try_from(self.items.len().div_ceil(PAGE_SIZE).max(1)).unwrap_or(u32::MAX)
    }

    pub fn replace(&mut self, items: Vec<T>) {
        let earlier = std::mem::take(&mut self.items).into_iter();
        self.missed
            .extend(earlier.filter(|(_, item)| item.is_worth_a_second_look()));
        self.items = items
            .into_iter()
            .map(|item| (item.id(), Arc::new(item)))
            .collect();
        self.missed.retain(|id, _| !self.items.contains_key(id));
        while self.missed.len() > MAX_MISSED {
            self.missed.pop_first();
        }
        self.gone.retain(|id| !self.items.contains_key(id));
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
