//! The state that the world must reach once the faults are over.

mod balancers;
mod certificates;
mod group;
mod helpers;
mod listeners;
mod nodes;
mod targets;

use serde_json::Value;

use crate::{
    Violation,
    model::Model,
    play::ensure,
    view::{View, has_warning, key_of},
};

pub fn converged(
    model: &Model,
    view: &View,
    certificates: &[Value],
    ledger: &Value,
) -> Result<(), Violation> {
    nodes::check(model, view, ledger)?;
    balancers::check(model, view, certificates)?;
    helpers::check(model, view)?;
    certificates::check(model, view, certificates)
}

/// What cannot be done must be explained on its object.
fn is_explained(object: &Value, trouble: &str) -> Result<(), Violation> {
    ensure!(
        has_warning(object),
        "stalled work is silent",
        "{} {trouble}",
        key_of(object)
    );
    Ok(())
}
