//! The commands that look and change nothing: `plan`, `status`, `explain`, `doctor` and `config
//! import`.
//!
//! Each reads what the daemon would read and runs the daemon's own planner, so none can disagree
//! with it.

mod connect;
pub mod doctor;
mod error;
pub mod explain;
pub mod import;
pub mod preview;
pub mod rollback;
pub mod settings;
pub mod status;
mod survey;

pub use self::{error::Error, survey::Survey};
