//! Secrets, and the places they are read from.

use std::{
    io,
    path::{Path, PathBuf},
};

use secrecy::{ExposeSecret, SecretString};

use crate::text::{self, value::Value};

/// A path may be the secret itself, given to the wrong setting.
#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("cannot read {}: {source}", without_tokens(.path))]
    Read { path: PathBuf, source: io::Error },

    #[error("{} is empty", without_tokens(.0))]
    Empty(PathBuf),

    #[error("{} must hold the secret alone, on one line", without_tokens(.0))]
    NotOneLine(PathBuf),

    #[error("the token holds spaces, `=` or other stray characters; give the token alone")]
    StrayCharacters,
}

fn without_tokens(path: &Path) -> String {
    text::hide_tokens(&path.to_string_lossy())
}

#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    /// A token travels in a header, and so is plain ASCII. Quotes around it are dropped.
    pub fn token(text: &str) -> Option<Self> {
        let token = text::clean(text).trim_matches(['"', '\'']);
        let is_plain = !token.is_empty() && token.chars().all(|c| c.is_ascii_graphic() && c != '=');
        is_plain.then(|| Self(token.into()))
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

impl Value for Secret {
    const MAY_BE_EMPTY: bool = true;

    fn kind() -> String {
        "one line of text".into()
    }
    fn read(text: &str) -> Option<Self> {
        (!text.contains(char::is_control)).then(|| Self(text.into()))
    }
    fn show(&self) -> String {
        "<hidden>".into()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum SecretSource {
    Given(Secret),
    File(PathBuf),
}

impl SecretSource {
    pub fn read(&self) -> Result<Secret, SecretError> {
        let path = match self {
            Self::Given(secret) => return Ok(secret.clone()),
            Self::File(path) => path,
        };
        let content = text::read(path).map_err(|source| SecretError::Read {
            path: path.clone(),
            source,
        })?;
        match text::clean(&content) {
            "" => Err(SecretError::Empty(path.clone())),
            line => Secret::read(line).ok_or_else(|| SecretError::NotOneLine(path.clone())),
        }
    }

    pub fn read_token(&self) -> Result<Secret, SecretError> {
        Secret::token(self.read()?.expose()).ok_or(SecretError::StrayCharacters)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Login {
    pub user: Secret,
    pub password: Secret,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoginSource {
    pub user: SecretSource,
    pub password: SecretSource,
}

impl LoginSource {
    pub fn read(&self) -> Result<Login, SecretError> {
        Ok(Login {
            user: self.user.read()?,
            password: self.password.read()?,
        })
    }
}
