//! Draws a history of Services with Floating IPs.

use fastrand::Rng;

use super::{NODES, SERVICES};
use crate::{Event, History, Kind, Theme, generate::Dice, history::Fault};

/// A number is a Node's or a Service's slot, unless it is called `nth`.
#[derive(Clone, Copy, Debug)]
pub enum AddressEvent {
    /// Makes the server and the Node, whichever is missing.
    Join(usize),
    DeleteNode(usize),
    DeleteServer(usize),
    Ready(usize, bool),
    Agent(usize, bool),
    Create(usize, Wish),
    Name(usize, Name),
    ToggleType(usize),
    /// Its ready pods are now on the Nodes whose bits are set.
    Pods(usize, u8),
    Delete(usize),
    /// Deletes it and removes its finalizer.
    Force(usize),
    UnassignByHand {
        nth: usize,
    },
    DeleteByHand {
        nth: usize,
    },
    /// Assigns it to a server outside the cluster, or takes it from there.
    ToggleLent {
        nth: usize,
    },
    Hide {
        nth: usize,
        times: usize,
    },
    DeleteLedger,
}

#[derive(Clone, Copy, Debug)]
pub struct Wish {
    pub name: Name,
    pub is_dual_stack: bool,
    pub is_local: bool,
    /// It has source ranges, but none of IPv6.
    pub is_restricted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Name {
    None,
    /// Terraform's, which Services may share.
    Terraform,
    /// One that a server outside the cluster holds.
    Held,
    OtherClusters,
}

impl History {
    /// It has the faults of the plain history of its seed, in the same places.
    pub fn of_addresses(seed: u64) -> Self {
        let mut dice = Dice(Rng::with_seed(!seed));
        let mut history = Self::plain(seed);
        history.themes = vec![Theme::Addresses];
        let services = dice.0.usize(1..=SERVICES.len());
        let first = dice.0.usize(..SERVICES.len());
        for (index, (event, _)) in history.events.iter_mut().enumerate() {
            let slot = (first + dice.0.usize(..services)) % SERVICES.len();
            match event {
                Event::Fault(Fault::StaleWatch { kind, .. }) if dice.percent(30) => {
                    *kind = Kind::Slice;
                }
                Event::Fault(_) => {}
                Event::Hide { nth, times, .. } => {
                    let (nth, times) = (*nth, *times);
                    *event = Event::Address(AddressEvent::Hide { nth, times });
                }
                _ if index < 4 => {
                    *event = Event::Address(AddressEvent::Create(slot, wish(&mut dice)))
                }
                _ => *event = Event::Address(draw(&mut dice, slot)),
            }
        }
        history
    }
}

fn draw(dice: &mut Dice, service: usize) -> AddressEvent {
    let node = dice.0.usize(1..NODES);
    let nth = dice.0.usize(..60);
    match dice.0.u8(..100) {
        0..8 => AddressEvent::Join(node),
        8..13 => AddressEvent::DeleteNode(node),
        13..17 => AddressEvent::DeleteServer(node),
        17..27 => AddressEvent::Ready(node, dice.percent(40)),
        27..32 => AddressEvent::Agent(node, dice.percent(40)),
        32..50 => AddressEvent::Create(service, wish(dice)),
        50..57 => AddressEvent::Name(service, name(dice)),
        57..62 => AddressEvent::ToggleType(service),
        62..77 => AddressEvent::Pods(service, dice.0.u8(..1 << NODES)),
        77..87 => AddressEvent::Delete(service),
        87..90 => AddressEvent::Force(service),
        90..93 => AddressEvent::UnassignByHand { nth },
        93..95 => AddressEvent::DeleteByHand { nth },
        95..98 => AddressEvent::ToggleLent { nth },
        _ => AddressEvent::DeleteLedger,
    }
}

fn wish(dice: &mut Dice) -> Wish {
    Wish {
        name: name(dice),
        is_dual_stack: dice.percent(35),
        is_local: dice.percent(50),
        is_restricted: dice.percent(20),
    }
}

fn name(dice: &mut Dice) -> Name {
    match dice.0.u8(..100) {
        0..55 => Name::None,
        55..88 => Name::Terraform,
        88..94 => Name::Held,
        _ => Name::OtherClusters,
    }
}
