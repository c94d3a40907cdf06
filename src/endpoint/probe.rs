//! Asks one API server whether it is ready. A TCP check would pass one that hangs.

use std::{net::SocketAddr, time::Duration};

use http_body_util::BodyExt;
use kube::{Client, client::Body};
use tokio::time::timeout;

use crate::clients::kubernetes::{
    credentials::{Credentials, Error},
    explain,
};

const TIMEOUT: Duration = Duration::from_millis(1500);

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Ready,
    /// It does not accept our credentials, which says nothing of how it serves others.
    Refuses,
    Fails(String),
}

#[derive(Clone)]
pub struct Probe(Client);

impl Probe {
    /// The server's certificate must be from the cluster's authority, and for `name`.
    pub fn new(credentials: &Credentials, address: SocketAddr, name: &str) -> Result<Self, Error> {
        credentials.client_at(address, name).map(Self)
    }

    pub async fn ask(&self) -> Answer {
        let ask = async {
            let mut request = http::Request::new(Body::empty());
            *request.uri_mut() = http::Uri::from_static("/readyz");
            let response = self.0.send(request).await?;
            let status = response.status();
            // Only a connection whose reply was read is used again.
            response.into_body().collect().await?;
            Ok(status.as_u16())
        };
        match timeout(TIMEOUT, ask).await {
            Ok(Ok(200)) => Answer::Ready,
            Ok(Ok(401 | 403)) => Answer::Refuses,
            Ok(Ok(status)) => Answer::Fails(format!("/readyz answers {status}")),
            Ok(Err(error)) => Answer::Fails(explain(&error)),
            Err(_) => Answer::Fails("timed out".into()),
        }
    }
}
