//! Health checks.

use std::io;
use std::net::IpAddr;
use std::time::Instant;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{self, MissedTickBehavior};

use super::{DataPlane, ListenerId, dial};
use crate::cloud::{HealthCheck, HttpCheck};
use crate::world::SharedWorld;

const MAX_REPLY_BYTES: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Failure {
    NoConnection,
    ConnectTimeout,
    ReplyTimeout,
    HttpStatus(u16),
    HttpContent,
    Other,
}

impl Failure {
    pub fn detail(self) -> &'static str {
        match self {
            Self::NoConnection => "layer4_no_connection",
            Self::ConnectTimeout => "layer4_timeout",
            Self::ReplyTimeout => "layer7_timeout",
            Self::HttpStatus(_) => "unexpected_http_status",
            Self::HttpContent => "unexpected_http_content",
            Self::Other => "unspecified",
        }
    }
}

/// Checks one target of one listener, with the settings that it had at the start.
pub(super) struct Checker {
    pub listener: ListenerId,
    pub target: IpAddr,
    pub check: HealthCheck,
    pub sends_proxy_header: bool,
    pub options: DataPlane,
}

impl Checker {
    pub async fn run(self, world: SharedWorld) {
        let interval = self
            .options
            .check_second
            .mul_f64(self.check.interval as f64);
        // Nothing says when in the interval a target's turn comes.
        let mut turns = time::interval_at(
            time::Instant::now() + interval.mul_f64(fastrand::f64()),
            interval,
        );
        turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            turns.tick().await;
            let result = self.check_once(&world).await;
            let mut world = world.lock();
            let frontend = self.listener.frontend(&mut world);
            if let Some(health) =
                frontend.and_then(|frontend| frontend.health.get_mut(&self.target))
            {
                health.record(result, self.check.retries, Instant::now());
            }
        }
    }

    async fn check_once(&self, world: &SharedWorld) -> Result<(), Failure> {
        let timeout = self.options.check_second.mul_f64(self.check.timeout as f64);
        let started = Instant::now();
        let connected = dial::within(timeout, self.connect(world))
            .await
            .ok_or(Failure::ConnectTimeout)?;
        let mut stream = connected.map_err(|_| Failure::NoConnection)?;
        match &self.check.http {
            None => Ok(()),
            Some(http) if http.tls => Err(Failure::Other),
            Some(http) => {
                let reply = dial::within(
                    timeout.saturating_sub(started.elapsed()),
                    fetch(&mut stream, http),
                )
                .await;
                judge(
                    &reply
                        .ok_or(Failure::ReplyTimeout)?
                        .map_err(|_| Failure::Other)?,
                    http,
                )
            }
        }
    }

    async fn connect(&self, world: &SharedWorld) -> io::Result<TcpStream> {
        let mut stream = dial::connect(world, self.listener, self.target, self.check.port).await?;
        if self.sends_proxy_header {
            let header = dial::proxy_header(stream.local_addr()?, stream.peer_addr()?);
            stream.write_all(header.as_bytes()).await?;
        }
        Ok(stream)
    }
}

async fn fetch(stream: &mut TcpStream, http: &HttpCheck) -> io::Result<String> {
    let host = match http.domain.as_str() {
        "" => String::new(),
        domain => format!("Host: {domain}\r\n"),
    };
    stream
        .write_all(format!("GET {} HTTP/1.0\r\n{host}\r\n", http.path).as_bytes())
        .await?;
    let mut reply = Vec::new();
    stream.take(MAX_REPLY_BYTES).read_to_end(&mut reply).await?;
    Ok(String::from_utf8_lossy(&reply).into_owned())
}

fn judge(reply: &str, http: &HttpCheck) -> Result<(), Failure> {
    let (head, body) = reply.split_once("\r\n\r\n").ok_or(Failure::Other)?;
    let status = head
        .strip_prefix("HTTP/")
        .and_then(|rest| rest.split_whitespace().nth(1));
    let code: u16 = status
        .and_then(|status| status.parse().ok())
        .ok_or(Failure::Other)?;
    if !http
        .status_codes
        .iter()
        .any(|pattern| status_matches(pattern, &code.to_string()))
    {
        return Err(Failure::HttpStatus(code));
    }
    if body.contains(&http.response) {
        Ok(())
    } else {
        Err(Failure::HttpContent)
    }
}

/// `?` stands for one digit, and `*` for any number of them.
fn status_matches(pattern: &str, code: &str) -> bool {
    let mut rest = pattern.chars();
    match rest.next() {
        None => code.is_empty(),
        Some('*') => {
            (0..=code.len()).any(|skipped| status_matches(rest.as_str(), &code[skipped..]))
        }
        Some(wanted) => code
            .strip_prefix(|digit| wanted == '?' || wanted == digit)
            .is_some_and(|code| status_matches(rest.as_str(), code)),
    }
}
