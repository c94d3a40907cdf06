//! The simulator as a client sees it. No test waits: actions run for an hour unless told to finish.

mod certificates;
mod client;
mod data_plane;
mod faults;
mod firewalls;
mod floating_ips;
mod lists;
mod load_balancers;
mod metadata;
mod networks;
mod primary_ips;
mod program;
mod requests;
mod robot;
mod servers;
mod services;
mod targets;
mod tokens;
