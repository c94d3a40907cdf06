//! The real binary against a real API server and the Hetzner simulator, under the shipped RBAC.

mod annotations;
mod certificates;
mod client;
mod credentials;
mod exposure;
mod inspection;
mod leadership;
mod ledger;
mod load_balancers;
mod manual;
mod migration;
mod moves;
mod node_safety;
mod nodes;
mod ownership;
mod reports;
mod resilience;
mod robot;
mod routes;
mod settings;
mod sharing;
mod stored_format;
mod strangers;
mod support;
mod targets;
mod zero_downtime;
