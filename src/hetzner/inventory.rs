//! The one shared picture of Hetzner's state.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    cloud::PAGE_SIZE,
    metadata::Host,
    model::{Certificate, Item, LoadBalancer, LoadBalancerType, Network, RobotNumber, RobotServer, Server},
};

#[derive(Clone, Default)]
pub struct Inventory {
    pub servers: Listing<Server>,
    pub networks: Listing<Network>,
    pub load_balancers: Listing<LoadBalancer>,
    pub load_balancer_types: Listing<LoadBalancerType>,
    pub certificates: Listing<Certificate>,
    pub robot_servers: Listing<RobotServer>,
    pub robot_off: BTreeMap<RobotNumber, bool>,
    pub host: Host,
}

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
}

impl<T: Item> Default for Listing<T> {
    fn default() -> Self {
        Self { items: BTreeMap::new(), gone: BTreeSet::new() }
    }
}

/// A forgotten proof costs one request to get again.
const MAX_PROOFS: usize = 10_000;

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

    /// The requests that reading the list takes.
    pub fn pages(&self) -> u32 {
        u32::try_from(self.items.len().div_ceil(PAGE_SIZE).max(1)).unwrap_or(u32::MAX)
    }

    pub fn replace(&mut self, items: Vec<T>) {
        self.items = items.into_iter().map(|item| (item.id(), Arc::new(item))).collect();
        self.gone.retain(|id| !self.items.contains_key(id));
    }

    /// Takes in the result of reading one item.
    pub fn learn(&mut self, id: T::Id, found: Option<T>) {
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
