//! Requests through a load balancer.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::api::until;

const PATIENCE: Duration = Duration::from_secs(5);
const GREETING: &str = "hello\n";

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    /// Also returns the server's answer to a first line. `None` if there was none.
    pub async fn open(address: SocketAddr) -> Option<(Self, String)> {
        let stream = timeout(PATIENCE, TcpStream::connect(address)).await.ok()?;
        let mut connection = Self(BufReader::new(stream.ok()?));
        let answer = connection.greet().await?;
        Some((connection, answer))
    }

    /// For a server that may still be starting.
    pub async fn open_at_last(address: SocketAddr) -> Result<(Self, String)> {
        let what = "a request passes through the load balancer";
        until(what, async || Ok(Self::open(address).await)).await
    }

    pub async fn greet(&mut self) -> Option<String> {
        self.0.write_all(GREETING.as_bytes()).await.ok()?;
        let mut line = String::new();
        let length = timeout(PATIENCE, self.0.read_line(&mut line)).await.ok()?;
        (length.ok()? > 0).then(|| line.trim().into())
    }
}
