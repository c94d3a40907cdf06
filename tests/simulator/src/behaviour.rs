//! One switch for each thing that Hetzner's documentation leaves open.

use clap::{ArgAction::Set, Parser, ValueEnum};

/// The defaults are the likeliest reading. A client has to work under every setting.
#[derive(Clone, Debug, Parser)]
#[command(about = None, long_about = None)]
pub struct Behaviour {
    /// What creating a load balancer does with inline targets that use private IPs.
    #[arg(long, default_value = "accepted")]
    pub inline_private_targets: InlinePrivateTargets,
    /// Whether `update_service` keeps what a partial `health_check` or `http` omits, or resets it.
    #[arg(long, action = Set, default_value_t = true)]
    pub merge_nested_updates: bool,
    /// The error for changing a resource while an action runs on it.
    #[arg(long, default_value = "locked")]
    pub busy_code: BusyCode,
    /// Whether a health check's timeout may be longer than its interval.
    #[arg(long, action = Set, default_value_t = false)]
    pub timeout_may_exceed_interval: bool,
    /// Whether the health check protocol `https` is taken as `http` with `tls`, or refused.
    #[arg(long, action = Set, default_value_t = false)]
    pub https_health_check_accepted: bool,
    /// The error for a write with a read-only token.
    #[arg(long, default_value = "forbidden")]
    pub read_only_error: ReadOnlyError,
    /// When an action's effect becomes visible.
    #[arg(long, default_value = "at-start")]
    pub effects_show: EffectsShow,
    /// Whether an action that never ends keeps its resource locked.
    #[arg(long, action = Set, default_value_t = true)]
    pub stuck_action_holds_lock: bool,
    /// Whether a list without `sort` starts with the highest id.
    #[arg(long, action = Set, default_value_t = false)]
    pub newest_first: bool,
    /// Whether a route to 0.0.0.0/0 is exempt from the overlap rules.
    #[arg(long, action = Set, default_value_t = true)]
    pub default_route_may_overlap: bool,
    /// The error for a network's 101st route or member, or its 51st subnet.
    #[arg(long, default_value = "resource-limit-exceeded")]
    pub network_limit_error: NetworkLimitError,
    /// Whether load balancers count toward a network's 100 members.
    #[arg(long, action = Set, default_value_t = false)]
    pub load_balancers_count_as_members: bool,
    /// The error for deleting a certificate that a load balancer uses.
    #[arg(long, default_value = "service-error")]
    pub certificate_in_use_error: CertificateInUseError,
    /// Whether a second managed certificate for the same domains is a `uniqueness_error`.
    #[arg(long, action = Set, default_value_t = false)]
    pub same_domains_are_duplicate: bool,
    /// Whether `load_balancer_target_not_found` has status 404 rather than 422.
    #[arg(long, action = Set, default_value_t = false)]
    pub missing_target_is_404: bool,
    /// Whether a public target without IPv4 gives `invalid_input` rather than its own code.
    #[arg(long, action = Set, default_value_t = false)]
    pub missing_ipv4_is_invalid_input: bool,
    /// Whether a private target outside the network gives `service_error` rather than its own code.
    #[arg(long, action = Set, default_value_t = false)]
    pub outside_network_is_service_error: bool,
    /// Whether route changes that are sent together run in turn, rather than being refused as busy.
    #[arg(long, action = Set, default_value_t = true)]
    pub route_changes_queue: bool,
    /// Whether a poll that names an unknown action is a 404, rather than a list without it.
    #[arg(long, action = Set, default_value_t = false)]
    pub unknown_action_fails_poll: bool,
    /// A target's health until the health delay has passed.
    #[arg(long, default_value = "unknown")]
    pub new_target_health: NewTargetHealth,
    /// Whether a label selector that matches too many servers is refused, or cut off at the limit.
    #[arg(long, action = Set, default_value_t = false)]
    pub selector_overflow_refused: bool,
    /// Whether a label selector leaves out servers that lack the needed IP, or is refused.
    #[arg(long, action = Set, default_value_t = true)]
    pub selector_skips_unreachable: bool,
    /// Whether an IP target may be an IPv6 address.
    #[arg(long, action = Set, default_value_t = true)]
    pub ipv6_targets_accepted: bool,
    /// Whether detaching a load balancer drops its private targets, or is refused while it has any.
    #[arg(long, action = Set, default_value_t = true)]
    pub detach_drops_private_targets: bool,
    /// Whether a new load balancer's own addresses are Primary IPs, and so have ids.
    #[arg(long, action = Set, default_value_t = false)]
    pub load_balancer_ips_are_primary: bool,
    /// Whether lb21 and lb31 have the commonly quoted limits, or lower ones.
    #[arg(long, action = Set, default_value_t = true)]
    pub usual_type_limits: bool,
    /// Whether the `http` of a TCP service or check is null rather than absent.
    #[arg(long, action = Set, default_value_t = false)]
    pub unused_http_is_null: bool,
    /// Whether a Floating IP must be unassigned before another server can have it.
    #[arg(long, action = Set, default_value_t = false)]
    pub assign_needs_unassign: bool,
    /// Whether a server without a Floating IP's family gives `invalid_input`, or `service_error`.
    #[arg(long, action = Set, default_value_t = false)]
    pub missing_family_is_invalid_input: bool,
    /// Whether a Floating IP that is moving gets no packets, rather than its old holder.
    #[arg(long, action = Set, default_value_t = false)]
    pub traffic_stops_during_move: bool,
    /// Whether the gateway asks by ARP for a Floating IPv4, rather than routing it to the server.
    #[arg(long, action = Set, default_value_t = true)]
    pub gateway_asks_by_arp: bool,
    /// Whether the gateway asks by NDP for each address of a Floating /64, rather than routing it.
    #[arg(long, action = Set, default_value_t = false)]
    pub floating_ipv6_on_link: bool,
    /// What counts toward a firewall's limit.
    #[arg(long, default_value = "different-ranges")]
    pub firewall_limit: FirewallLimit,
    /// Whether a server's firewalls filter the packets for its Floating IPs too.
    #[arg(long, action = Set, default_value_t = true)]
    pub firewalls_filter_floating_ips: bool,
    /// Whether Robot's quotas refill steadily rather than all at once after an hour.
    #[arg(long, action = Set, default_value_t = false)]
    pub robot_refills_steadily: bool,
    /// Whether Robot cuts a blocked client's connections rather than answering 401.
    #[arg(long, action = Set, default_value_t = false)]
    pub robot_block_cuts_connection: bool,
    /// Whether Robot answers a wrong password with 403 rather than 401.
    #[arg(long, action = Set, default_value_t = false)]
    pub robot_bad_login_is_403: bool,
    /// Whether a metadata key without a value is 404 rather than an empty body.
    #[arg(long, action = Set, default_value_t = false)]
    pub absent_metadata_is_404: bool,
}

impl Default for Behaviour {
    fn default() -> Self {
        // The flags hold the defaults, so the library and the program cannot disagree.
        Self::parse_from(["behaviour"])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum InlinePrivateTargets {
    Accepted,
    /// 422 `load_balancer_not_attached_to_network`, and nothing is created.
    Refused,
    /// The load balancer is created without them.
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum BusyCode {
    /// 423 `locked`.
    Locked,
    /// 409 `conflict`.
    Conflict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum ReadOnlyError {
    /// 401 `token_readonly`, as it used to be.
    TokenReadonly,
    /// 403 `forbidden`.
    Forbidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum EffectsShow {
    AtStart,
    /// Until then a new load balancer has no addresses, network, services or targets.
    AtFinish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum NetworkLimitError {
    /// 403 `resource_limit_exceeded`.
    ResourceLimitExceeded,
    /// 422 `invalid_input`.
    InvalidInput,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum CertificateInUseError {
    /// 422 `service_error`.
    ServiceError,
    /// 409 `resource_in_use`.
    ResourceInUse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum NewTargetHealth {
    Unknown,
    Healthy,
    Unhealthy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum FirewallLimit {
    /// 500 ranges, however many rules have each.
    DifferentRanges,
    /// 500, and a range counts in each rule that has it.
    EachRange,
    /// The same, in at most 50 rules.
    FiftyRules,
}
