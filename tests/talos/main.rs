//! What we ship for Talos, as far as it can be tested without Talos. `tests/talos/validate` asks
//! Talos's own code.

mod images;
mod patches;
