//! Hetzner's Cloud, Robot and metadata APIs, and what we know of their state.

mod actions;
mod budget;
mod cloud;
mod error;
mod http;
pub mod inventory;
pub mod metadata;
pub mod model;
mod robot;
pub mod write;

pub use budget::{Budget, Priority};
pub use cloud::Cloud;
pub use error::Error;
pub use robot::{Robot, RobotLimits};
pub use {cloud::decode_page, http::Reply};
