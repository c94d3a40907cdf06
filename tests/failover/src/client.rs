//! A client outside the cluster. Each request is a new connection, or comes from a new port.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpSocket, TcpStream, UdpSocket};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{interval, sleep, timeout};

const INTERVAL: Duration = Duration::from_millis(100);
/// A TLS handshake costs the busy API servers more.
const API_INTERVAL: Duration = Duration::from_millis(250);
/// Shorter than TCP waits to send its first packet again, so that a lost one counts.
const PATIENCE: Duration = Duration::from_millis(950);
/// Client 1 is inside these, and client 2 is not.
pub const RANGES: [&str; 2] = ["203.0.113.1/32", "2001:db8:c::1/128"];

#[derive(Clone)]
pub enum Way {
    Tcp(SocketAddr),
    Udp(SocketAddr),
    Api(Box<kube::Config>),
    /// Through a load balancer, which the pod must see under this address.
    Balanced(SocketAddr, IpAddr),
}

pub fn source(client: u8, target: IpAddr) -> IpAddr {
    match target {
        IpAddr::V4(_) => Ipv4Addr::new(203, 0, 113, client).into(),
        IpAddr::V6(_) => Ipv6Addr::new(0x2001, 0xdb8, 0xc, 0, 0, 0, 0, client.into()).into(),
    }
}

pub async fn can_connect(target: SocketAddr) -> bool {
    let connect = async { bound(1, target)?.connect(target).await };
    timeout(PATIENCE, connect)
        .await
        .is_ok_and(|stream| stream.is_ok())
}

fn bound(client: u8, target: SocketAddr) -> std::io::Result<TcpSocket> {
    let socket = if target.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    socket.bind((source(client, target.ip()), 0).into())?;
    Ok(socket)
}

impl Way {
    /// A pod's answer counts only if it saw the client's own address.
    pub async fn works_for(&self, client: u8) -> bool {
        timeout(PATIENCE, self.request(client))
            .await
            .is_ok_and(|result| result.is_ok())
    }

    async fn request(&self, client: u8) -> Result<()> {
        let mut answer = Vec::new();
        let target = match self {
            Self::Tcp(target) => {
                let mut stream = bound(client, *target)?.connect(*target).await?;
                stream.read_to_end(&mut answer).await?;
                target
            }
            Self::Udp(target) => {
                let socket = UdpSocket::bind((source(client, target.ip()), 0)).await?;
                socket.connect(target).await?;
                socket.send(b"?").await?;
                answer.reserve(64);
                socket.recv_buf(&mut answer).await?;
                target
            }
            Self::Balanced(frontend, balancer) => {
                let mut stream = TcpStream::connect(frontend).await?;
                stream.read_to_end(&mut answer).await?;
                ensure!(answer == balancer.to_string().as_bytes());
                return Ok(());
            }
            Self::Api(config) => {
                let api = kube::Client::try_from(config.as_ref().clone())?;
                return Ok(api.apiserver_version().await.map(drop)?);
            }
        };
        ensure!(answer == source(client, target.ip()).to_string().as_bytes());
        Ok(())
    }
}

/// When each request was sent, and whether it was answered.
type Log = Arc<Mutex<Vec<(Instant, bool)>>>;

/// Requests at a steady pace, until it is dropped.
pub struct Load {
    log: Log,
    pace: Duration,
    task: JoinHandle<()>,
}

impl Load {
    pub fn start(way: Way) -> Self {
        let log = Log::default();
        let pace = if matches!(way, Way::Api(_)) {
            API_INTERVAL
        } else {
            INTERVAL
        };
        let shared = log.clone();
        let task = tokio::spawn(async move {
            let mut ticks = interval(pace);
            let mut requests = JoinSet::new();
            loop {
                ticks.tick().await;
                let way = way.clone();
                let log = shared.clone();
                requests.spawn(async move {
                    let sent = Instant::now();
                    let works = way.works_for(1).await;
                    log.lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .push((sent, works));
                });
                while requests.try_join_next().is_some() {}
            }
        });
        Self { log, pace, task }
    }

    fn sorted(&self) -> Vec<(Instant, bool)> {
        let mut log = self
            .log
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        log.sort();
        log
    }

    /// Whether the requests of the last two seconds were all answered.
    pub fn is_steady(&self) -> bool {
        let log = self.sorted();
        let mut latest = log
            .iter()
            .filter(|(sent, _)| sent.elapsed() < 3 * PATIENCE)
            .peekable();
        latest.peek().is_some() && latest.all(|&(_, works)| works)
    }

    /// From the first of a row of lost requests to the next that was answered.
    pub fn longest_gap(&self) -> Duration {
        let mut longest = Duration::ZERO;
        let mut lost_since = None;
        for (sent, works) in self.sorted() {
            if works {
                lost_since = None;
            } else {
                longest = longest.max(sent - *lost_since.get_or_insert(sent) + self.pace);
            }
        }
        longest
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Lets the requests that are under way end.
pub async fn drain() {
    sleep(4 * PATIENCE).await;
}
