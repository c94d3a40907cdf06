//! Settings: one table, read from flags, variables and a TOML file.

pub mod environment;
mod error;
pub mod export;
mod file;
pub mod flags;
mod load;
pub mod reference;
pub mod secret;
mod settings;
pub mod table;
pub mod text;
pub mod value;

pub use error::ConfigError;
pub use load::{
    Beneath, Config, DEFAULT_FILE, IGNORED_VARIABLES, Origins, ROBOT_USER_ALIAS, Sources,
};
pub use settings::{AddressFamily, Knob, LogFormat, LogLevel, Settings, knobs};
