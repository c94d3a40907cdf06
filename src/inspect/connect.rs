//! Reaches Kubernetes or Hetzner once, without waiting for credentials as the daemon does.

use super::Error;
use crate::{
    clients::{
        fence::Fence,
        hetzner::{Budgets, Cloud},
        kubernetes::{connection::Connection, credentials, secret},
    },
    config::{
        Config, Settings,
        secret::{Fetched, SecretName},
    },
};

#[derive(Debug, thiserror::Error)]
#[error("no Kubernetes credentials: {0}")]
pub struct ConnectError(#[from] credentials::Error);

pub async fn connect(settings: &Settings) -> Result<Connection, ConnectError> {
    let connection = Connection::default();
    connection.refresh(settings).await?;
    Ok(connection)
}

pub async fn fetch(settings: &Settings, name: Option<&SecretName>) -> Result<Fetched, Error> {
    Ok(match name {
        Some(name) => secret::fetch(&connect(settings).await?.client(None), name).await,
        None => Fetched::default(),
    })
}

/// It needs a cluster only if the token is there.
pub async fn open_cloud(config: &Config, fence: Fence) -> Result<Cloud, Error> {
    let fetched = fetch(&config.settings, config.token.secret_name()).await?;
    let token = config.token.read_token(&fetched)?;
    Ok(Cloud::new(
        &config.settings,
        token,
        Budgets::default(),
        fence,
    )?)
}
