//! The simulator as a client sees it. No test waits: actions run for an hour unless told to finish.

mod certificates;
mod client;
mod data_plane;
mod faults;
mod general;
mod load_balancers;
mod networks;
mod program;
mod robot_and_metadata;
mod services;
mod targets;
