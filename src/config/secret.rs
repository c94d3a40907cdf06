//! Secrets, and the places they are read from.

use std::path::PathBuf;

use secrecy::{ExposeSecret, SecretString};

use crate::text::{self, value::Value};

#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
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
    pub fn read(&self) -> Result<Secret, String> {
        let path = match self {
            Self::Given(secret) => return Ok(secret.clone()),
            Self::File(path) => path,
        };
        let name = text::hide_tokens(&path.display().to_string());
        let content = text::read(path).map_err(|error| format!("cannot read {name}: {error}"))?;
        match text::clean(&content) {
            "" => Err(format!("{name} is empty")),
            line => Secret::read(line)
                .ok_or_else(|| format!("{name} must hold the secret alone, on one line")),
        }
    }

    /// Reads a token, which travels in a header and so is plain ASCII.
    pub fn read_token(&self) -> Result<Secret, String> {
        let secret = self.read()?;
        let token = secret.expose().trim_matches(['"', '\'']);
        let is_plain = !token.is_empty() && token.chars().all(|c| c.is_ascii_graphic() && c != '=');
        let token = Secret::read(token).filter(|_| is_plain);
        token.ok_or_else(|| {
            "the token holds spaces, `=` or other stray characters; give the token alone".into()
        })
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
    pub fn read(&self) -> Result<Login, String> {
        Ok(Login {
            user: self.user.read()?,
            password: self.password.read()?,
        })
    }
}
