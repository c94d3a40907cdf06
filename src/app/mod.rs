//! The process: start-up, signals, leadership and reloads.

mod daemon;
mod preview;
mod rotation;
mod supervisor;

pub use preview::preview;
pub use supervisor::supervise;
