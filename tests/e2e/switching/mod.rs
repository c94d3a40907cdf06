//! From HCCM with nothing retyped, and back.

mod import;
mod rollback;
mod settings;
