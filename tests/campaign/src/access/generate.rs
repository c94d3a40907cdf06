//! Draws a history of the firewall and of kubelets' certificates.

use fastrand::Rng;

use super::{NODES, SERVICES};
use crate::{Event, History, Kind, Theme, generate::Dice, history::Fault};

/// A number is a Node's or a Service's slot, unless it is called `nth`.
#[derive(Clone, Copy, Debug)]
pub enum AccessEvent {
    /// Makes the server and the Node, whichever is missing. `has_base` is for a new server.
    Join {
        slot: usize,
        has_base: bool,
    },
    DeleteNode(usize),
    DeleteServer(usize),
    /// Puts the operator's firewall on its server, or takes it off.
    ToggleBase(usize),
    /// Creates the Service, or changes it as far as its class allows. It gets a new NodePort.
    Apply(usize, Wish),
    Delete(usize),
    /// Deletes it and removes its finalizer.
    Force(usize),
    ByHand(Edit),
    Hide {
        nth: usize,
        times: usize,
    },
    DeleteLedger,
    Ask(usize, Claim),
    /// The faults end, and all must come right before the history goes on.
    Rest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wish {
    PublicTargets,
    PrivateTargets,
    /// It always has the SSH port too. `range` picks its one source range.
    Floating {
        range: Option<u8>,
    },
}

/// Of hccmd's firewall.
#[derive(Clone, Copy, Debug)]
pub enum Edit {
    OpenAll,
    Clear,
    TakeOff,
    PutOnStranger,
    Unlabel,
    Delete,
}

/// What a request has, beside the Node's name and private address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    OwnPublicAddress,
    NeighboursAddress,
    StrangersAddress,
    NeighboursName,
    /// Nothing more, but a neighbour's kubelet asks.
    Impersonation,
}

impl History {
    /// It has the faults of the plain history of its seed, in the same places.
    pub fn of_access(seed: u64) -> Self {
        let mut dice = Dice(Rng::with_seed(!seed));
        let mut history = Self::plain(seed);
        history.themes = vec![Theme::Access];
        for (index, (event, _)) in history.events.iter_mut().enumerate() {
            let slot = dice.0.usize(..SERVICES.len());
            match event {
                Event::Fault(Fault::StaleWatch { kind, .. }) if dice.percent(20) => {
                    *kind = Kind::SigningRequest;
                }
                Event::Fault(_) => {}
                Event::Hide { nth, times, .. } => {
                    let (nth, times) = (*nth, *times);
                    *event = Event::Access(AccessEvent::Hide { nth, times });
                }
                _ if index < 3 => *event = Event::Access(AccessEvent::Apply(slot, wish(&mut dice))),
                _ => *event = Event::Access(draw(&mut dice, slot)),
            }
        }
        history
    }
}

fn draw(dice: &mut Dice, service: usize) -> AccessEvent {
    const EDITS: [Edit; 6] = [
        Edit::OpenAll,
        Edit::Clear,
        Edit::TakeOff,
        Edit::PutOnStranger,
        Edit::Unlabel,
        Edit::Delete,
    ];
    const LIES: [Claim; 4] = [
        Claim::NeighboursAddress,
        Claim::StrangersAddress,
        Claim::NeighboursName,
        Claim::Impersonation,
    ];
    let slot = dice.0.usize(1..NODES);
    match dice.0.u8(..100) {
        0..9 => AccessEvent::Join {
            slot,
            has_base: dice.percent(70),
        },
        9..13 => AccessEvent::DeleteNode(slot),
        13..17 => AccessEvent::DeleteServer(slot),
        17..25 => AccessEvent::ToggleBase(dice.0.usize(..NODES)),
        25..55 => AccessEvent::Apply(service, wish(dice)),
        55..65 => AccessEvent::Delete(service),
        65..67 => AccessEvent::Force(service),
        67..73 => AccessEvent::ByHand(dice.pick(&EDITS)),
        73..75 => AccessEvent::DeleteLedger,
        75..85 => AccessEvent::Ask(slot, Claim::OwnPublicAddress),
        85..94 => AccessEvent::Ask(slot, dice.pick(&LIES)),
        _ => AccessEvent::Rest,
    }
}

fn wish(dice: &mut Dice) -> Wish {
    match dice.0.u8(..100) {
        0..50 => Wish::PublicTargets,
        50..65 => Wish::PrivateTargets,
        _ => Wish::Floating {
            range: dice.pick(&[None, Some(0), Some(1)]),
        },
    }
}
