//! The API endpoint: an address that stays on a host whose API server is ready.
//!
//! Every host sees to it by itself, without the Lease. It has to work before the API server does,
//! and sooner than an election.

mod address;
mod creation;
mod keeper;
mod lookout;
mod probe;
mod session;
mod turns;

pub use self::{
    address::{Address, Error, Sighting},
    creation::provide,
    probe::{Answer, Probe},
    session::{Keeping, keep},
};
