//! The one place where the simulator connects to anything.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::time::Duration;

use ipnet::IpNet;
use tokio::net::TcpStream;
use tokio::time::timeout;

const TIMEOUT_STEPS: u32 = 10;

/// Targets have made-up addresses that may be real on this machine's network, hence the list.
pub(super) async fn connect(allowed: &[IpNet], ip: IpAddr, port: u64) -> io::Result<TcpStream> {
    if !allowed.iter().any(|range| range.contains(&ip)) {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "not in `allowed_targets`",
        ));
    }
    let stream = TcpStream::connect((ip, u16::try_from(port).map_err(io::Error::other)?)).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// A timeout in steps, so that a stall of this process costs one step and is not blamed on the
/// target.
pub(super) async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    for _ in 0..TIMEOUT_STEPS {
        if let Ok(result) = timeout(limit / TIMEOUT_STEPS, &mut work).await {
            return Some(result);
        }
    }
    None
}

/// Version 1 of the PROXY protocol.
pub(super) fn proxy_header(source: SocketAddr, destination: SocketAddr) -> String {
    let family = if source.is_ipv4() { "TCP4" } else { "TCP6" };
    format!(
        "PROXY {family} {} {} {} {}\r\n",
        source.ip(),
        destination.ip(),
        source.port(),
        destination.port()
    )
}
