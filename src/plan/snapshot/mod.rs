//! Everything that a plan is made from.

mod clock;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use self::clock::Clock;
use super::{Backoff, Outcome};
use crate::{
    config::Settings,
    model::{
        hetzner::{
            CertificateId, LoadBalancer, LoadBalancerId, NetworkId, RobotNumber, ServerId,
            inventory::Inventory, write::Write,
        },
        kubernetes::{
            ObjectRef, Uid,
            helper::Slice,
            node::Node,
            pod::{Pod, Selection},
            service::Service,
            store::Store,
        },
        ledger::Ledger,
    },
};

/// Something that is read by asking, because it cannot be watched.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    Servers,
    Server(ServerId),
    Networks,
    LoadBalancers,
    LoadBalancer(LoadBalancerId),
    /// Whether an action runs on it, and then the load balancer itself.
    LoadBalancerActions(LoadBalancerId),
    LoadBalancerTypes,
    Certificates,
    Certificate(CertificateId),
    RobotServers,
    RobotServer(RobotNumber),
    RobotPower(RobotNumber),
    Metadata,
    Endpoints(ObjectRef),
}

impl Source {
    pub fn is_cloud(&self) -> bool {
        !matches!(
            self,
            Self::RobotServers
                | Self::RobotServer(_)
                | Self::RobotPower(_)
                | Self::Metadata
                | Self::Endpoints(_)
        )
    }

    /// Whether it concerns one object, and can be forgotten with it.
    pub fn is_single(&self) -> bool {
        matches!(
            self,
            Self::Server(_)
                | Self::LoadBalancer(_)
                | Self::LoadBalancerActions(_)
                | Self::Certificate(_)
                | Self::RobotServer(_)
                | Self::RobotPower(_)
                | Self::Endpoints(_)
        )
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Servers => f.write_str("the servers"),
            Self::Server(id) => write!(f, "server {id}"),
            Self::Networks => f.write_str("the networks"),
            Self::LoadBalancers => f.write_str("the load balancers"),
            Self::LoadBalancer(id) => write!(f, "load balancer {id}"),
            Self::LoadBalancerActions(id) => write!(f, "the actions of load balancer {id}"),
            Self::LoadBalancerTypes => f.write_str("the load balancer types"),
            Self::Certificates => f.write_str("the certificates"),
            Self::Certificate(id) => write!(f, "certificate {id}"),
            Self::RobotServers => f.write_str("the Robot servers"),
            Self::RobotServer(number) => write!(f, "Robot server {number}"),
            Self::RobotPower(number) => write!(f, "the power state of Robot server {number}"),
            Self::Metadata => f.write_str("the host's metadata"),
            Self::Endpoints(service) => write!(f, "the endpoints of {service}"),
        }
    }
}

pub struct Snapshot {
    pub settings: Arc<Settings>,
    pub has_robot_login: bool,
    pub now: Instant,
    /// The time of the first plan, and what has passed since. It does not follow a jump of the host's
    /// clock, so a time that outlives this process is written with `stamp` and read with `age_of`.
    pub wall_clock: Timestamp,
    pub clock: Clock,
    pub nodes: Store<Node>,
    pub services: Store<Service>,
    /// Only those behind a shut gate, and those in `pod_scope`.
    pub pods: Store<Pod>,
    pub pod_scope: BTreeSet<Selection>,
    pub slices: Store<Slice>,
    pub pod_watch_error: Option<String>,

    pub ledger: Arc<Ledger>,
    pub inventory: Inventory,
    /// The Nodes that run each Service's pods.
    pub endpoints: BTreeMap<ObjectRef, BTreeSet<String>>,
    /// When the last successful read of each source began. It shows everything that happened before.
    pub read_at: BTreeMap<Source, Instant>,
    /// Why the latest read of a source failed.
    pub read_errors: BTreeMap<Source, String>,
    pub writes: Backoff<Write>,
    /// Where our latest write has succeeded. A network runs one action at a time, so no route is on its way.
    pub idle_networks: BTreeSet<NetworkId>,
    /// When each Service's managed certificate was last ordered or retried.
    pub issuance_attempts: BTreeMap<Uid, Instant>,
    /// Each load balancer as it was when it last needed no change, unless we have changed it since.
    pub at_rest: BTreeMap<LoadBalancerId, Arc<LoadBalancer>>,
}

impl Snapshot {
    pub fn new(settings: Arc<Settings>, has_robot_login: bool) -> Self {
        Self {
            settings,
            has_robot_login,
            now: Instant::now(),
            wall_clock: Timestamp::now(),
            clock: Clock::default(),
            nodes: Store::default(),
            services: Store::default(),
            pods: Store::default(),
            pod_scope: BTreeSet::new(),
            slices: Store::default(),
            pod_watch_error: None,

            ledger: Arc::default(),
            inventory: Inventory::default(),
            endpoints: BTreeMap::new(),
            read_at: BTreeMap::new(),
            read_errors: BTreeMap::new(),
            writes: Backoff::default(),
            idle_networks: BTreeSet::new(),
            issuance_attempts: BTreeMap::new(),
            at_rest: BTreeMap::new(),
        }
    }

    pub fn note_write(&mut self, write: Write, outcome: Outcome, now: Instant) {
        if let Write::AddRoute(network, _) | Write::DeleteRoute(network, _) = write {
            match outcome {
                Outcome::Done => drop(self.idle_networks.insert(network)),
                Outcome::Failed(_) => drop(self.idle_networks.remove(&network)),
                Outcome::Refused { .. } => {}
            }
        }
        if let Write::ChangeLoadBalancer(id, _) = write {
            self.inventory.idle_load_balancers.remove(&id);
            self.read_at.remove(&Source::LoadBalancerActions(id));
        }
        self.writes.record(write, outcome, now);
    }

    /// Brings what depends on time up to date. Call it before each plan.
    pub fn advance(&mut self, now: Instant, host_time: Timestamp, ledger: Arc<Ledger>) {
        self.now = now;
        self.wall_clock = self.clock.advance(now, host_time);
        self.ledger = ledger;
        self.clock
            .restate_terminations(&mut self.pods, now, self.wall_clock);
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

    /// A refusal holds its whole request for a day, which adds up where Services come and go.
    fn forget_moot_refusals(&mut self) {
        let listed = &self.inventory.load_balancers;
        self.writes.forget_refusals(|write| match write {
            Write::CreateLoadBalancer(new) => {
                listed.iter().any(|balancer| balancer.name == new.name)
            }
            // A list alone may have missed it.
            Write::ChangeLoadBalancer(id, _) | Write::DeleteLoadBalancer(id) => {
                listed.get(*id).is_none() && !self.ledger.load_balancers.contains_key(id)
            }
            _ => false,
        });
    }

    /// Whether this very Service exists, rather than none or a namesake. `key` is `namespace/name`.
    pub fn has_service(&self, key: &str, uid: &str) -> bool {
        self.services
            .get(key)
            .is_some_and(|service| service.uid().0 == uid)
    }

    /// Whether a read of the source has ended, either way.
    pub fn was_tried(&self, source: &Source) -> bool {
        self.read_at.contains_key(source) || self.read_errors.contains_key(source)
    }

    /// Drops what was read about single objects that the plan no longer asks about.
    pub fn forget_single_reads(&mut self, is_wanted: impl Fn(&Source) -> bool) {
        self.read_at
            .retain(|source, _| !source.is_single() || is_wanted(source));
        self.read_errors
            .retain(|source, _| !source.is_single() || is_wanted(source));
        self.endpoints
            .retain(|service, _| is_wanted(&Source::Endpoints(service.clone())));
        self.inventory
            .robot_off
            .retain(|&number, _| is_wanted(&Source::RobotPower(number)));
        self.inventory
            .idle_load_balancers
            .retain(|&id| is_wanted(&Source::LoadBalancerActions(id)));
        self.issuance_attempts
            .retain(|_, at| self.now < *at + Duration::from_secs(3600));
    }

    pub fn note_at_rest(
        &mut self,
        needs_change: impl Fn(LoadBalancerId) -> bool,
        is_busy: impl Fn(LoadBalancerId) -> bool,
    ) {
        let balancers = &self.inventory.load_balancers;
        self.at_rest
            .retain(|&id, _| balancers.get(id).is_some() && !is_busy(id));
        let resting = balancers
            .iter()
            .filter(|balancer| !needs_change(balancer.id) && !is_busy(balancer.id));
        self.at_rest
            .extend(resting.map(|balancer| (balancer.id, balancer.clone())));
    }

    pub fn read_failure(&self, source: &Source) -> Option<String> {
        self.read_errors
            .get(source)
            .map(|cause| format!("Cannot read {source}: {cause}"))
    }
}
