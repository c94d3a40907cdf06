//! Small worlds whose whole plan is stored in `plans/`, so that a change of behaviour shows as a
//! diff.
//!
//! `EXPECTORATE=overwrite cargo test --test planning` rewrites them.

mod certificates;
mod draining;
mod load_balancers;
mod nodes;
mod ownership;
mod routes;
mod world;
