//! What can happen. An event that does not apply does nothing, so any part of a history is a
//! history.

use std::{fmt, time::Duration};

use hetzner_simulator::Effect;

use crate::{Kind, Right, Theme, access::AccessEvent, addresses::AddressEvent};

/// Machine 0 is the control plane. hccmd runs on it, so it never goes.
pub const MACHINES: usize = 5;
pub const POD_RANGES: usize = 6;
/// The first [`ORIGINALS`] are drawn. The others are what a backup tool makes of the namespace
/// `default`.
pub const SERVICES: [&str; 7] = [
    "default/a",
    "default/b",
    "default/c",
    "team/d",
    "restored/a",
    "restored/b",
    "restored/c",
];
pub const ORIGINALS: usize = 4;
pub const NAMESPACES: [&str; 3] = ["default", "team", "restored"];

#[derive(Clone, Debug)]
pub struct History {
    pub seed: u64,
    /// Where each of [`SERVICES`] asks to be served, in every life that it has.
    pub homes: [Home; SERVICES.len()],
    pub themes: Vec<Theme>,
    pub control_plane: Flavour,
    /// The machines whose servers are Robot's.
    pub robots: Vec<usize>,
    /// Each with the time that passes after it.
    pub events: Vec<(Event, Duration)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    Own,
    Shared,
    Terraform,
    /// Terraform's too, but without a listener or target of its own.
    Bare,
    OtherCluster,
    OtherClass,
}

#[derive(Clone, Debug)]
pub enum Event {
    Machine(usize, MachineEvent),
    Service(usize, ServiceEvent),
    Pod(usize, PodEvent),
    Stranger(StrangerEvent),
    ByHand(Meddling),
    Upheaval(Upheaval),
    /// Lasts until it is lifted. There is one at a time.
    Obstruct(Obstacle),
    LiftObstacle,
    /// Lists leave out the nth item of this kind, so many times, as when pages shift.
    Hide {
        path: &'static str,
        nth: usize,
        times: usize,
    },
    Fault(Fault),
    Address(AddressEvent),
    Access(AccessEvent),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flavour {
    Plain,
    Vpn,
    PrivateOnly,
    K3s,
    Foreign,
}

#[derive(Clone, Copy, Debug)]
pub struct Joining {
    pub flavour: Flavour,
    /// The first free pod range from this one on.
    pub range: usize,
    /// Which of its two private addresses a new server gets.
    pub second_address: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum MachineEvent {
    /// Makes the server and the Node, whichever is missing.
    Join(Joining),
    /// Deletes the Node, and perhaps the server, and joins again at once.
    Replace {
        server: bool,
        joining: Joining,
    },
    DeleteServer {
        stays_ready: bool,
    },
    DeleteNode,
    Ready(bool),
    Power(bool),
    InPool(bool),
    Excluded(bool),
}

#[derive(Clone, Debug)]
pub enum ServiceEvent {
    /// Creates the Service, or changes it.
    Apply(Wish),
    Change(Change),
    Delete,
    /// Deletes it and removes its finalizer, and perhaps creates a namesake at once.
    Force(Option<Wish>),
    /// Gives it a `name` of its own, or takes that back.
    ToggleName,
}

/// Each concerns the pods of one Service. A number picks among what exists at the time.
#[derive(Clone, Copy, Debug)]
pub enum PodEvent {
    /// On the nth Node.
    Start(usize),
    Terminate(usize),
    Remove(usize),
    DeleteHelper(usize),
    DeleteSlice(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum StrangerEvent {
    /// A Node that is not at Hetzner joins or leaves. Someone else's server resembles it.
    ToggleOutsider(usize),
    /// A server in another network has this machine's private address, and its name with a domain.
    Lookalike(usize),
    /// A new server gets the private address that this machine's deleted server had.
    Squat(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Upheaval {
    BackUpEtcd,
    RestoreEtcd,
    /// The Services of `default` appear in `restored` as well, with their helpers.
    CopyNamespace,
    DeleteLedger,
    /// Cuts the nth entry short.
    DamageLedger(usize),
    /// Once hccmd is at rest. A new process follows, so no memory of the ledger is left.
    DeleteLedgerAndRestart,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    /// The token file holds the token of a project with our names and private addresses.
    TwinToken {
        restarts: bool,
    },
    LostRight(Right),
    FullLedger,
}

#[derive(Clone, Debug, Default)]
pub struct Wish {
    pub ports: Vec<u16>,
    pub cluster_ip: bool,
    pub retain: bool,
    pub private: bool,
    pub pool_only: bool,
    pub invalid: bool,
    /// For a managed certificate on port 443.
    pub domain: Option<&'static str>,
    pub exposure: Exposure,
    /// It has `externalTrafficPolicy: Local`.
    pub local: bool,
    pub zero_downtime: bool,
    /// As it must where no Cloud server shows one.
    pub names_location: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Exposure {
    #[default]
    Unstated,
    /// `disable-public-network` is false.
    Public,
    /// It is true.
    Private,
    /// It has `loadBalancerSourceRanges`.
    Restricted,
    /// It has them, and `hccmd/ignore-source-ranges`.
    RangesIgnored,
}

#[derive(Clone, Debug)]
pub enum Change {
    Ports(Vec<u16>),
    Domain(Option<&'static str>),
    ToggleType,
    ToggleRetain,
    TogglePrivate,
    ToggleSelector,
    ToggleInvalid,
    Expose(Exposure),
    ToggleLocal,
    ToggleZeroDowntime,
}

/// A number picks among what exists at the time.
#[derive(Clone, Copy, Debug)]
pub enum Meddling {
    ToggleForeignRoute(usize),
    RemoveRoute(usize),
    RemoveListener(usize),
    RemoveTarget(usize),
    DeleteLoadBalancer(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Hetzner(HetznerFault),
    /// Robot answers so many requests with 500.
    RobotFails(usize),
    /// kill -9 now, and a new start.
    Crash,
    /// kill -9 once it has made so many more writes, to either system, and a new start.
    CrashAfterWrites(usize),
    /// The leader freezes, and wakes once another copy leads.
    ChangeLeader,
    /// The watch delivers nothing for a time. Then it catches up, or lists afresh and so skips
    /// states.
    StaleWatch {
        kind: Kind,
        lasts: Duration,
        relists: bool,
    },
    /// After `skip` writes to Kubernetes, one fails.
    KubernetesWriteFails {
        skip: usize,
        lands: bool,
    },
    RestartApiServer(Duration),
}

#[derive(Clone, Copy, Debug)]
pub struct HetznerFault {
    pub method: &'static str,
    /// `*`, or a whole path.
    pub path: &'static str,
    pub effect: Effect,
    pub skip: usize,
    pub times: usize,
}

impl Home {
    pub fn is_adopted(self) -> bool {
        matches!(self, Self::Terraform | Self::Bare)
    }
}

impl History {
    pub fn has(&self, theme: Theme) -> bool {
        self.themes.contains(&theme)
    }

    pub fn has_fault(&self, test: impl Fn(&Fault) -> bool) -> bool {
        self.events
            .iter()
            .any(|(event, _)| matches!(event, Event::Fault(fault) if test(fault)))
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "  the Services {SERVICES:?} have the homes {:?}",
            self.homes
        )?;
        writeln!(f, "  the themes are {:?}", self.themes)?;
        writeln!(
            f,
            "  the control plane is {:?}, and Robot has {:?}",
            self.control_plane, self.robots
        )?;
        self.events
            .iter()
            .try_for_each(|(event, pause)| writeln!(f, "  {event:?}, then {pause:?}"))
    }
}
