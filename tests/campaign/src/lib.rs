//! Seeded histories of changes and faults, and the invariants that must hold after each.
//!
//! It knows hccmd only by its manual, and sees only JSON. A driver supplies a [`Stage`], and
//! [`play`] runs one [`History`] on it. `docs/faults.md` is the reference.

mod expect;
mod generate;
mod history;
mod machines;
mod model;
mod play;
mod safety;
mod scenery;
mod seeds;
mod services;
mod stage;
mod view;

pub use history::{Event, Fault, HetznerFault, History};
pub use play::{Violation, play};
pub use seeds::{seeds, shrink};
pub use stage::{HetznerWrite, Kind, SETTINGS, Stage, Writes};
pub use view::{key_of, list, text};
