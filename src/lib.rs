//! A Kubernetes cloud controller manager for Hetzner. This library is internal to the `hccmd`
//! binary.

mod agent;
mod app;
mod cleanup;
pub mod cli;
pub mod clients;
pub mod config;
pub mod controllers;
mod endpoint;
pub mod engine;
pub mod inspect;
pub mod install;
pub mod model;
pub mod plan;
mod shared;
mod telemetry;
pub mod text;

use crate::shared::Shared;

pub type Labels = std::collections::BTreeMap<String, String>;
