//! A steady stream of requests, each on a new connection and none retried.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{interval, timeout};

pub const REQUIRED_RATE: f64 = 100.0;
const GAP: Duration = Duration::from_millis(9);
/// A busy machine must fail nothing. The load balancer gives up on a silent target far sooner.
const TIMEOUT: Duration = Duration::from_secs(30);
/// A lost SYN is sent again after this long.
const SLOW: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Tally {
    pub requests: usize,
    /// When each was sent, and how it failed.
    pub failures: Vec<(Instant, String)>,
    /// When each request was sent whose answer took long enough to hint at a lost packet.
    pub slow: Vec<Instant>,
    pub answering_pods: BTreeSet<String>,
    pub slowest: Duration,
    pub duration: Duration,
}

/// Sends requests for as long as `work` takes, then waits for the last answers.
pub async fn during<T>(
    address: SocketAddr,
    proxied: bool,
    work: impl Future<Output = T>,
) -> (Tally, T) {
    let started = Instant::now();
    let mut requests = JoinSet::new();
    // The ticks do not wait for answers, so a stalled target cannot lower the rate.
    let mut ticks = interval(GAP);
    let mut work = std::pin::pin!(work);
    let result = loop {
        tokio::select! {
            result = &mut work => break result,
            _ = ticks.tick() => requests.spawn(async move {
                let sent = Instant::now();
                let answer = timeout(TIMEOUT, request(address, proxied)).await.context("timed out").flatten();
                (sent, sent.elapsed(), answer)
            }),
        };
    };

    let mut tally = Tally {
        requests: requests.len(),
        duration: started.elapsed(),
        ..Tally::default()
    };
    for (sent, took, answer) in requests.join_all().await {
        match answer {
            Ok(pod) => {
                tally.answering_pods.insert(pod);
                if took >= SLOW {
                    tally.slow.push(sent);
                }
                tally.slowest = tally.slowest.max(took);
            }
            Err(error) => tally
                .failures
                .push((sent, format!("request failed: {error}"))),
        }
    }
    (tally, result)
}

/// Returns the name of the pod that answered.
async fn request(address: SocketAddr, proxied: bool) -> Result<String> {
    let mut stream = TcpStream::connect(address).await?;
    let client = stream.local_addr()?.to_string();
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").await?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await?;
    let body = reply
        .strip_prefix("HTTP/1.0 200 OK\r\n\r\n")
        .context("closed without an answer")?;
    let (pod, seen_client) = body.split_once(' ').unwrap_or((body, ""));
    ensure!(
        !proxied || seen_client == client,
        "the pod saw another client's address"
    );
    Ok(pod.to_owned())
}
