//! Secrets, and the places they are read from.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

use secrecy::{ExposeSecret, SecretString};

use crate::text::{
    self,
    value::{Value, checked, is_dns_name},
};

/// A Secret's keys, as HCCM's and the CSI driver's manifests name them.
pub const TOKEN_KEY: &str = "token";
pub const USER_KEY: &str = "robot-user";
pub const PASSWORD_KEY: &str = "robot-password";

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

    #[error("cannot read the Secret {}: {cause}", .name.0)]
    Fetch { name: SecretName, cause: String },

    #[error("the Secret {} has nothing under the key {key}; put it there", .name.0)]
    NoKey { name: SecretName, key: &'static str },

    #[error("the key {key} of the Secret {} must hold the secret alone, on one line", .name.0)]
    KeyNotOneLine { name: SecretName, key: &'static str },
}

checked!(pub struct SecretName, "a Secret as NAMESPACE/NAME, such as kube-system/hcloud", |text| {
    let (namespace, name) = text.split_once('/')?;
    let is_namespace = is_dns_name(namespace) && !namespace.contains('.');
    (is_namespace && is_dns_name(name)).then(|| text.to_owned())
});

impl SecretName {
    /// The namespace, and the name in it.
    pub fn parts(&self) -> (&str, &str) {
        self.0.split_once('/').unwrap_or_default()
    }
}

/// What the cluster's Secret held when it was last read, or why that failed.
#[derive(Clone)]
pub struct Fetched(pub Result<BTreeMap<String, SecretString>, String>);

impl Default for Fetched {
    fn default() -> Self {
        Self(Err("the API server has not answered yet".into()))
    }
}

impl Fetched {
    fn read(&self, name: &SecretName, key: &'static str) -> Result<Secret, SecretError> {
        let name = name.clone();
        let content = match &self.0 {
            Ok(keys) => keys.get(key).map_or("", ExposeSecret::expose_secret),
            Err(cause) => {
                let cause = cause.clone();
                return Err(SecretError::Fetch { name, cause });
            }
        };
        match text::clean(content) {
            "" => Err(SecretError::NoKey { name, key }),
            line => Secret::read(line).ok_or(SecretError::KeyNotOneLine { name, key }),
        }
    }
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
    Key(SecretName, &'static str),
}

impl SecretSource {
    pub fn read(&self, fetched: &Fetched) -> Result<Secret, SecretError> {
        let path = match self {
            Self::Given(secret) => return Ok(secret.clone()),
            Self::Key(name, key) => return fetched.read(name, key),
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

    pub fn read_token(&self, fetched: &Fetched) -> Result<Secret, SecretError> {
        Secret::token(self.read(fetched)?.expose()).ok_or(SecretError::StrayCharacters)
    }

    pub fn secret_name(&self) -> Option<&SecretName> {
        match self {
            Self::Key(name, _) => Some(name),
            Self::Given(_) | Self::File(_) => None,
        }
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
    /// `None` for a Secret with neither key, since Robot also works without a login.
    pub fn read(&self, fetched: &Fetched) -> Result<Option<Login>, SecretError> {
        match (self.user.read(fetched), self.password.read(fetched)) {
            (Err(SecretError::NoKey { .. }), Err(SecretError::NoKey { .. })) => Ok(None),
            (user, password) => Ok(Some(Login {
                user: user?,
                password: password?,
            })),
        }
    }
}
