//! Settings: one table, read from flags, variables and a TOML file.

pub mod annotations;
pub mod environment;
mod error;
pub mod export;
mod file;
pub mod flags;
mod load;
mod protocol;
pub mod reference;
pub mod secret;
mod settings;
pub mod table;

pub use self::error::ConfigError;
pub use self::load::{
    Beneath, Config, DEFAULT_FILE, IGNORED_VARIABLES, Origins, ROBOT_USER_ALIAS, Sources,
};
pub use self::protocol::Protocol;
pub use self::settings::{AddressFamily, Knob, LogFormat, LogLevel, Settings, knobs};
