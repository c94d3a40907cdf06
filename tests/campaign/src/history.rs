//! What can happen. An event that does not apply does nothing, so any part of a history is a history.

use std::{fmt, time::Duration};

use hetzner_simulator::Effect;

use crate::Kind;

/// Machine 0 is the control plane. hccmd runs on it, so it never goes.
pub const MACHINES: usize = 5;
pub const POD_RANGES: usize = 6;
pub const SERVICES: [&str; 4] = ["default/a", "default/b", "default/c", "team/d"];

#[derive(Clone, Debug)]
pub struct History {
    pub seed: u64,
    /// Where each of [`SERVICES`] asks to be served, in every life that it has.
    pub homes: [Home; SERVICES.len()],
    /// Each with the time that passes after it.
    pub events: Vec<(Event, Duration)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    Own,
    Shared,
    Terraform,
    OtherCluster,
    OtherClass,
}

#[derive(Clone, Debug)]
pub enum Event {
    Machine(usize, MachineEvent),
    Service(usize, ServiceEvent),
    ByHand(Meddling),
    /// Lists leave out the nth item of this kind, so many times, as when pages shift.
    Hide {
        path: &'static str,
        nth: usize,
        times: usize,
    },
    Fault(Fault),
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
    /// kill -9 once it has made so many more writes, to either system, and a new start.
    CrashAfterWrites(usize),
    /// The leader freezes, and wakes once another copy leads.
    ChangeLeader,
    /// The watch delivers nothing for a time. Then it catches up, or lists afresh and so skips states.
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

impl History {
    pub fn has_fault(&self, test: impl Fn(&Fault) -> bool) -> bool {
        self.events.iter().any(|(event, _)| matches!(event, Event::Fault(fault) if test(fault)))
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  the Services {SERVICES:?} have the homes {:?}", self.homes)?;
        self.events.iter().try_for_each(|(event, pause)| writeln!(f, "  {event:?}, then {pause:?}"))
    }
}
