//! Text as people save and type it.

mod file;
mod hash;
mod likeness;
pub mod selector;
pub mod table;
pub mod value;
mod words;

pub use self::{
    file::read,
    hash::{checksum, stable_hash},
    likeness::nearest,
    words::{clean, has_token, hide_tokens, join, plain, quoted},
};
