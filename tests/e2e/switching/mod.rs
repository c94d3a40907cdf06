//! From HCCM with nothing retyped, and back.

mod hccm_settings;
mod import;
mod rollback;
mod settings;
