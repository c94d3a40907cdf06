//! A stateful stand-in for Hetzner's Cloud API, Robot webservice and metadata service.
//!
//! It follows Hetzner's documentation and shares no types with the controller it tests, so a
//! misreading on one side shows up as a failure. `docs/simulator.md` is the reference.

mod behaviour;
mod budget;
mod cloud;
mod data_plane;
mod error;
mod exchange;
mod faults;
mod filter;
mod gateway;
mod metadata;
mod options;
mod robot;
mod seed;
mod simulator;
mod transport;
mod world;

pub use behaviour::*;
pub use data_plane::{DataPlane, DroppedConnection, TrafficSwitches};
pub use error::ApiError;
pub use exchange::{Api, LoggedRequest};
pub use faults::{Effect, Fault};
pub use gateway::{Cables, Destination};
pub use options::Options;
pub use seed::{RobotSpec, ServerSpec};
pub use simulator::Simulator;
