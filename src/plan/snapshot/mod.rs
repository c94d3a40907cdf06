//! Everything that a plan is made from.

mod clock;
mod forgetting;
mod reads;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use self::clock::Clock;
use super::{Claim, Outcome, Part, Source, Writes};
use crate::{
    config::Settings,
    model::{
        hetzner::{Host, Inventory, Item, write::Write},
        kubernetes::{ObjectRef, backends::ServiceNames, kinds::Objects, pod::Scope},
        ledger::Ledger,
        probe::Verdicts,
    },
};

pub struct Snapshot {
    pub settings: Arc<Settings>,
    pub has_robot_login: bool,
    pub now: Instant,
    /// The time of the first plan, and what has passed since. It does not follow a jump of the
    /// host's clock, so a time that outlives this process is written with `stamp` and read with
    /// `age_of`.
    pub wall_clock: Timestamp,
    pub clock: Clock,
    pub objects: Objects,
    /// The scope that the pods were listed for.
    pub pod_scope: Scope,
    pub pod_watch_error: Option<String>,
    /// The Services that the backends were listed for.
    pub backend_scope: ServiceNames,
    pub backend_watch_error: Option<String>,
    pub verdicts: Verdicts,

    pub ledger: Arc<Ledger>,
    pub inventory: Inventory,
    /// Stands for the token that the inventory was read with.
    pub token_digest: Option<String>,
    pub host: Host,
    /// The reads of actions that found none running, unless we have written to the item since.
    pub idle: BTreeSet<Source>,
    /// The items that a job is changing. Hetzner may show a change before it is in force.
    pub changing: HashSet<Claim>,
    /// The Nodes that run each Service's pods.
    pub endpoints: BTreeMap<ObjectRef, BTreeSet<String>>,
    /// When the last successful read of each source began. `read_time` also counts the lists.
    pub read_at: BTreeMap<Source, Instant>,
    /// Why the latest read of a source failed.
    pub read_errors: BTreeMap<Source, String>,
    pub writes: Writes,
}

impl Snapshot {
    pub fn new(settings: Arc<Settings>, has_robot_login: bool) -> Self {
        Self {
            settings,
            has_robot_login,
            now: Instant::now(),
            wall_clock: Timestamp::now(),
            clock: Clock::default(),
            objects: Objects::default(),
            pod_scope: Scope::new(),
            pod_watch_error: None,
            backend_scope: ServiceNames::new(),
            backend_watch_error: None,
            verdicts: Verdicts::new(),

            ledger: Arc::default(),
            inventory: Inventory::default(),
            token_digest: None,
            host: Host::default(),
            idle: BTreeSet::new(),
            changing: HashSet::new(),
            endpoints: BTreeMap::new(),
            read_at: BTreeMap::new(),
            read_errors: BTreeMap::new(),
            writes: Writes::default(),
        }
    }

    pub fn note_write(&mut self, write: Write, outcome: Outcome, now: Instant) {
        if let (kind, Some(id)) = write.place() {
            let actions = Source::Hetzner(kind, Part::Actions(id));
            self.idle.remove(&actions);
            self.read_at.remove(&actions);
        }
        self.writes.record(&write, outcome, now);
    }

    pub fn is_changing<T: Item>(&self, id: T::Id) -> bool {
        self.changing.contains(&Claim::item::<T>(id))
    }

    /// Brings what depends on time up to date. Call it before each plan.
    pub fn advance(&mut self, now: Instant, host_time: Timestamp, ledger: Arc<Ledger>) {
        self.now = now;
        self.wall_clock = self.clock.advance(now, host_time);
        self.ledger = ledger;
        self.clock
            .restate_terminations(&mut self.objects.pods, now, self.wall_clock);
        self.writes.forget_old(now);
        self.forget_moot_refusals();
    }

    /// The host's time in Unix seconds, to be stored.
    pub fn stamp(&self) -> i64 {
        self.clock
            .host_time()
            .unwrap_or(self.wall_clock)
            .as_second()
    }

    /// How long ago a stamp was made, at the least. One from the future counts from our first plan.
    pub fn age_of(&self, stamp: i64) -> Duration {
        let age = Timestamp::from_second(stamp)
            .ok()
            .and_then(|time| self.clock.age_of(time, self.now, self.wall_clock));
        age.unwrap_or_else(|| self.clock.running_time(self.now))
    }

    /// Whether this very Service exists, rather than none or a namesake. `key` is `namespace/name`.
    pub fn has_service(&self, key: &str, uid: &str) -> bool {
        self.objects
            .services
            .get(key)
            .is_some_and(|service| service.uid().0 == uid)
    }
}
