use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Range;
use std::time::Duration;

use crate::{Behaviour, DataPlane};

/// Timings, limits and switches. All can change while running, but for `listen`, `first_id` and
/// whether there is a data plane.
#[derive(Clone, Debug)]
pub struct Options {
    pub listen: SocketAddr,
    /// How long every reply is held back. The request itself is handled on arrival.
    pub latency: Duration,
    /// How long an action runs and locks its resource.
    pub action_time: Duration,
    /// Whether changes of Floating IPs, alias IPs and firewalls take as long as logs of the live
    /// API show, and not the action time.
    pub recorded_move_times: bool,
    /// How long issuing a managed certificate takes.
    pub issuance_time: Duration,
    /// How long a new target keeps its first health status before it turns `healthy`.
    pub health_delay: Duration,
    /// How long a detached load balancer still shows its network.
    pub detach_lag: Duration,
    /// Requests per hour and project, which is also the size of the bucket.
    pub rate_limit: u32,
    /// The same for paths under `/actions`, which have a bucket of their own.
    pub action_rate_limit: u32,
    /// Load balancers allowed across all projects.
    pub load_balancer_quota: usize,
    /// Floating IPs allowed in a project.
    pub floating_ip_quota: usize,
    /// Where ids start. Hetzner's reach 2^53 - 1.
    pub first_id: u64,
    /// Makes load balancers forward traffic and check their targets, in place of `health_delay`.
    pub data_plane: Option<DataPlane>,
    /// Gives the servers and load balancers that are made through the API addresses in 127.0.0.0/8,
    /// so that a client reaches a listener at the address that the API shows.
    pub loopback_addresses: bool,
    pub behaviour: Behaviour,
}

impl Options {
    pub(crate) fn move_time(&self, recorded_ms: Range<u64>) -> Duration {
        if self.recorded_move_times {
            Duration::from_millis(fastrand::u64(recorded_ms))
        } else {
            self.action_time
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            latency: Duration::ZERO,
            action_time: Duration::from_millis(50),
            recorded_move_times: false,
            issuance_time: Duration::from_millis(100),
            health_delay: Duration::ZERO,
            detach_lag: Duration::ZERO,
            rate_limit: 3600,
            action_rate_limit: 7200,
            load_balancer_quota: 20,
            floating_ip_quota: 10,
            first_id: 1001,
            data_plane: None,
            loopback_addresses: false,
            behaviour: Behaviour::default(),
        }
    }
}
