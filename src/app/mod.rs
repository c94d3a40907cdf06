//! The process: start-up, signals, leadership and reloads.

mod daemon;
mod monitoring;
mod rotation;
mod supervisor;
mod work;

pub use self::supervisor::supervise;
