//! The planners as pure functions: stored plans, and seeded properties.

mod load_balancers;
mod nodes;
mod reads;
mod routes;
mod stored;
mod writes;
