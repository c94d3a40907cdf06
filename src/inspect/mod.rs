//! The commands that look and change nothing: `plan`, `status`, `explain` and `doctor`.
//!
//! Each reads what the daemon would read and runs the daemon's own planner, so none can disagree with it.

pub mod doctor;
pub mod explain;
pub mod preview;
pub mod status;
mod survey;
pub mod table;

pub use survey::{Survey, load};
