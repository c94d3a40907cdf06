//! The state that the world must reach once the faults are over.

mod balancers;
mod certificates;
mod nodes;

use serde_json::Value;

use crate::{Violation, model::Model, view::View};

pub fn converged(model: &Model, view: &View, certificates: &[Value]) -> Result<(), Violation> {
    nodes::check(model, view)?;
    balancers::check(model, view, certificates)?;
    certificates::check(model, view, certificates)
}
