//! What the drivers of the rigs with real nodes share.

pub mod commands;
pub mod wait;
