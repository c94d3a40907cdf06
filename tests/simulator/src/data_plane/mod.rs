//! Load balancers that really forward connections and check their targets.

mod check;
mod dial;
mod forward;
mod health;
mod supervisor;

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use ipnet::IpNet;

pub(crate) use self::health::{Health, Status};
pub(crate) use self::supervisor::supervise;
use crate::Simulator;
use crate::world::World;

#[derive(Clone, Debug)]
pub struct DataPlane {
    /// The only addresses that are ever connected to. A target outside them fails its checks.
    pub allowed_targets: Vec<IpNet>,
    /// Public targets are reached from the load balancer's own address, which must be a local one.
    /// The gateway then filters the packets, in place of the data plane.
    pub has_own_source: bool,
    /// How long the API takes to show a change of health.
    pub report_lag: Duration,
    /// How long a second of a check's interval and timeout lasts.
    pub check_second: Duration,
    pub switches: TrafficSwitches,
    /// Replaces `switches` for the load balancers of these names.
    pub switches_by_name: HashMap<String, TrafficSwitches>,
}

/// What Hetzner's documentation leaves open about traffic.
#[derive(Clone, Copy, Debug)]
pub struct TrafficSwitches {
    /// The checks of a listener with PROXY send the header too.
    pub checks_carry_proxy_header: bool,
    /// A new target is `healthy` until it fails, rather than `unknown` and idle until it passes.
    pub new_target_in_rotation: bool,
    /// `update_service` makes every target of that listener new again.
    pub update_resets_health: bool,
}

impl Default for TrafficSwitches {
    fn default() -> Self {
        Self {
            checks_carry_proxy_header: false,
            new_target_in_rotation: true,
            update_resets_health: false,
        }
    }
}

impl Default for DataPlane {
    fn default() -> Self {
        Self {
            allowed_targets: vec![
                IpNet::new_assert(Ipv4Addr::new(127, 0, 0, 0).into(), 8),
                IpAddr::V6(Ipv6Addr::LOCALHOST).into(),
            ],
            has_own_source: false,
            report_lag: Duration::ZERO,
            check_second: Duration::from_secs(1),
            switches: TrafficSwitches::default(),
            switches_by_name: HashMap::new(),
        }
    }
}

impl DataPlane {
    pub(crate) fn switches_for(&self, load_balancer: &str) -> TrafficSwitches {
        self.switches_by_name
            .get(load_balancer)
            .copied()
            .unwrap_or(self.switches)
    }
}

/// A client's connection that reached no target.
#[derive(Clone, Debug)]
pub struct DroppedConnection {
    pub at: Instant,
    pub reason: String,
}

/// The running side of one listener.
#[derive(Clone)]
pub(crate) struct Frontend {
    address: SocketAddr,
    pub health: BTreeMap<IpAddr, Health>,
    connections: usize,
    dropped: Vec<DroppedConnection>,
}

impl Frontend {
    fn rotation(&self) -> Vec<IpAddr> {
        self.health
            .iter()
            .filter(|(_, health)| health.is_in_rotation())
            .map(|(ip, _)| *ip)
            .collect()
    }
}

impl Simulator {
    /// The loopback address that stands for a listener, once the data plane has opened it.
    pub fn frontend(&self, load_balancer: u64, listen_port: u64) -> Option<SocketAddr> {
        self.with_frontend(load_balancer, listen_port, |frontend| frontend.address)
    }

    /// The targets that get new connections now, whatever the API shows.
    pub fn rotation(&self, load_balancer: u64, listen_port: u64) -> Vec<IpAddr> {
        self.with_frontend(load_balancer, listen_port, |frontend| frontend.rotation())
            .unwrap_or_default()
    }

    /// Returns the connections dropped since the last call.
    pub fn take_dropped_connections(
        &self,
        load_balancer: u64,
        listen_port: u64,
    ) -> Vec<DroppedConnection> {
        self.with_frontend(load_balancer, listen_port, |frontend| {
            std::mem::take(&mut frontend.dropped)
        })
        .unwrap_or_default()
    }

    fn with_frontend<T>(
        &self,
        load_balancer: u64,
        port: u64,
        read: impl FnOnce(&mut Frontend) -> T,
    ) -> Option<T> {
        ListenerId {
            load_balancer,
            port,
        }
        .frontend(&mut self.world())
        .map(read)
    }
}

/// Names a listener of the main project.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ListenerId {
    load_balancer: u64,
    port: u64,
}

impl ListenerId {
    fn frontend(self, world: &mut World) -> Option<&mut Frontend> {
        world
            .main
            .load_balancers
            .get_mut(&self.load_balancer)?
            .frontends
            .get_mut(&self.port)
    }
}
