//! The words that plans are made of: what to change, what to read, and why anything waits.

mod backoff;
mod job;
mod ledger_room;
mod planner;
mod snapshot;

pub use self::backoff::{Backoff, Outcome};
pub use self::job::{Check, Claim, Job, Step};
pub use self::planner::{Plan, Planner, Priority};
pub use self::snapshot::{Snapshot, Source};
