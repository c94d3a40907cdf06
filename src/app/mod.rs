//! The process: start-up, signals, leadership and reloads.

mod daemon;
mod rotation;
mod supervisor;

pub use self::supervisor::supervise;
