//! The words that plans are made of: what to change, what to read, and why anything waits.

mod backoff;
mod economy;
mod job;
mod ledger_room;
mod outlook;
mod planner;
mod remarks;
mod snapshot;
mod source;
mod wait;
mod writes;

pub use self::backoff::{Backoff, Blame, Outcome};
pub use self::job::{Check, Claim, Job, Step};
pub use self::planner::{Plan, Planner};
pub use self::{
    outlook::{Attempt, Outlook},
    remarks::Remarks,
    wait::{Priority, Wait},
    writes::{Obstacle, Writes},
};
pub use self::{
    snapshot::Snapshot,
    source::{Part, Source},
};
