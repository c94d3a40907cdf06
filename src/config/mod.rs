//! Settings: one table, read from flags, variables and a TOML file.

pub mod annotation_key;
pub mod annotations;
pub mod environment;
mod error;
pub mod export;
mod file;
pub mod flags;
mod knob;
mod layers;
mod load;
mod origin;
mod protocol;
pub mod reference;
pub mod secret;
mod settings;
pub mod table;
mod variables;

pub use self::{
    error::{ConfigError, Problem, Warning},
    knob::{Knob, knobs},
    load::{Beneath, Config, DEFAULT_FILE, Sources},
    origin::Origins,
    protocol::Protocol,
    settings::{AddressFamily, HANDOVER_FILE, LogFormat, LogLevel, Settings},
    variables::{IGNORED_VARIABLES, ROBOT_USER_ALIAS},
};
