//! Settings: one table, read from flags, variables and a TOML file.

mod error;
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
pub use load::{Config, Origins, Sources};
pub use settings::{AddressFamily, LogFormat, LogLevel, Settings};
