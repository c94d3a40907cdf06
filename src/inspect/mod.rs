//! The commands that look and change nothing: `plan`, `status`, `explain`, `doctor`, `inventory`
//! and `config import`.
//!
//! Each reads what the daemon would read and runs the daemon's own planner, so none can disagree
//! with it.

mod addresses;
pub mod connect;
pub mod doctor;
mod error;
pub mod explain;
mod history;
pub mod import;
pub mod inventory;
pub mod leader;
pub mod preview;
mod progress;
pub mod rollback;
pub mod settings;
pub mod status;
mod survey;
mod troubles;

pub use self::{error::Error, progress::Progress, survey::Survey};
