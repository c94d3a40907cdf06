//! Keeps the ledger as `cluster::ledger::LedgerStore` does, with the real format and the real mending.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use campaign::Right;
use hccmd::{
    Labels,
    model::ledger::{Ledger, Mark, mend},
};

use super::{api_server::Lease, world::World};

pub const LOOK_PERIOD: Duration = Duration::from_secs(5);
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(5);

pub struct LedgerStore {
    pub current: Arc<Ledger>,
    /// `current` has changed for another reason than a write of ours.
    pub has_news: bool,
    pub look_at: Instant,
    /// As the API server last gave it.
    lease: Option<Lease>,
    /// Its annotations, with whatever it has lost put back.
    entries: Labels,
    failures_in_a_row: u32,
}

fn annotations(lease: Option<&Lease>) -> Labels {
    lease
        .map(|lease| lease.annotations.clone())
        .unwrap_or_default()
}

impl LedgerStore {
    pub fn open(world: &World) -> Self {
        let mut store = Self {
            current: Arc::default(),
            has_news: false,
            look_at: world.now + LOOK_PERIOD,
            lease: None,
            entries: Labels::new(),
            failures_in_a_row: 0,
        };
        store.take_in(world);
        store
    }

    /// Takes in edits, and puts back what is lost.
    pub fn look(&mut self, world: &mut World) {
        self.look_at = world.now + LOOK_PERIOD;
        if world.reach_kubernetes().is_err() {
            return;
        }
        self.take_in(world);
        if self.entries != annotations(self.lease.as_ref()) {
            let result = self.store(world, self.entries.clone());
            world.trace(|| format!("mend the ledger: {result:?}"));
        }
    }

    pub fn write(&mut self, world: &mut World, mark: &Mark) -> Result<(), String> {
        let mut entries = self.entries.clone();
        mark.apply(&mut entries);
        self.store(world, entries)
    }

    fn store(&mut self, world: &mut World, entries: Labels) -> Result<(), String> {
        let written = world.write_kubernetes(Right::WriteLedger, &"write the ledger", |api| {
            api.put_lease(self.lease.as_ref(), entries.clone())
        });
        let Err(cause) = written.and_then(|verdict| verdict) else {
            self.current = Arc::new(Ledger::parse(&entries).unwrap());
            self.lease.clone_from(&world.api.etcd.lease);
            self.entries = entries;
            self.failures_in_a_row = 0;
            return Ok(());
        };
        self.failures_in_a_row += 1;
        if self.failures_in_a_row > 1 {
            Arc::make_mut(&mut self.current).refusal =
                Some((cause.clone(), world.now + PAUSE_AFTER_REFUSAL));
            self.has_news = true;
        }
        self.take_in(world);
        Err(cause)
    }

    fn take_in(&mut self, world: &World) {
        let found = world.api.etcd.lease.as_ref();
        if found == self.lease.as_ref() {
            return;
        }
        let was_lost = match (&self.lease, found) {
            (Some(known), Some(found)) => found.uid != known.uid || found.version < known.version,
            _ => true,
        };
        self.entries = mend(&self.entries, &annotations(found), was_lost);
        let refusal = self.current.refusal.clone();
        self.current = Arc::new(Ledger {
            refusal,
            ..Ledger::parse(&self.entries).unwrap()
        });
        self.lease = found.cloned();
        self.has_news = true;
    }
}
