//! Reaches Kubernetes once, without waiting for credentials as the daemon does.

use crate::{
    clients::kubernetes::{connection::Connection, credentials},
    config::Settings,
};

#[derive(Debug, thiserror::Error)]
#[error("no Kubernetes credentials: {0}")]
pub struct ConnectError(#[from] credentials::Error);

pub async fn connect(settings: &Settings) -> Result<Connection, ConnectError> {
    let connection = Connection::default();
    connection.refresh(settings).await?;
    Ok(connection)
}
