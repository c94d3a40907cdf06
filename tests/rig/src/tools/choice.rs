//! Which Kubernetes the tests run on, and what stores its data.

use std::env::{self, VarError};

use anyhow::{Context, Result, bail, ensure};

pub(super) const DEFAULT_KUBERNETES: &str = "1.34.3";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Datastore {
    #[default]
    Etcd,
    /// On SQLite, as in a k3s cluster of one server.
    Kine,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Choice {
    /// Without one, any version on `PATH` will do.
    pub kubernetes: Option<String>,
    pub datastore: Datastore,
}

impl Choice {
    pub fn from_environment() -> Result<Self> {
        Self::parse(
            variable("RIG_KUBERNETES")?.as_deref(),
            variable("RIG_DATASTORE")?.as_deref(),
        )
    }

    pub fn parse(kubernetes: Option<&str>, datastore: Option<&str>) -> Result<Self> {
        let datastore = match datastore {
            None | Some("etcd") => Datastore::Etcd,
            Some("kine") => Datastore::Kine,
            Some(other) => bail!("RIG_DATASTORE is {other:?}; set it to etcd or kine"),
        };
        Ok(Self {
            kubernetes: kubernetes.map(parse_version).transpose()?,
            datastore,
        })
    }

    pub fn kubernetes_version(&self) -> &str {
        self.kubernetes.as_deref().unwrap_or(DEFAULT_KUBERNETES)
    }
}

fn parse_version(text: &str) -> Result<String> {
    let version = text.strip_prefix('v').unwrap_or(text);
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    ensure!(
        version.split('.').count() == 3 && version.split('.').all(is_number),
        "RIG_KUBERNETES is {text:?}; set it to a full version, such as 1.30.3"
    );
    Ok(version.into())
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value).filter(|value| !value.is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {name}")),
    }
}
