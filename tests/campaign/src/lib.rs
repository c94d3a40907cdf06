//! Seeded histories of changes and faults, and the invariants that must hold after each.
//!
//! It knows hccmd only by its manual, and sees only JSON. A driver supplies a [`Stage`], and
//! [`play`] runs one [`History`] on it. `docs/faults.md` is the reference.

mod access;
mod addresses;
mod expect;
mod generate;
mod history;
mod machines;
mod meddling;
mod model;
mod obstacles;
mod play;
mod pods;
mod rest;
mod safety;
mod scenery;
mod seeds;
mod services;
mod stage;
mod strangers;
mod themes;
mod twin;
mod upheavals;
mod view;

pub use history::{Event, Fault, HetznerFault, History, NAMESPACES};
pub use play::{Violation, play};
pub use seeds::{seeds, shrink};
pub use stage::{
    Complaints, HetznerWrite, Kind, MAX_ANNOTATION_BYTES, Project, Right, Stage, Writes,
};
pub use themes::Theme;
pub use view::{key_of, list, text};
