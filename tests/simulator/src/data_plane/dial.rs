//! The one place where the simulator connects to anything.

use std::future::pending;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::time::Duration;

use tokio::net::{TcpSocket, TcpStream};
use tokio::time::timeout;

use super::ListenerId;
use crate::world::{SharedWorld, World};

const TIMEOUT_STEPS: u32 = 10;

enum Way {
    Forbidden,
    Dropped,
    Direct,
    From(IpAddr),
}

pub(super) async fn connect(
    world: &SharedWorld,
    listener: ListenerId,
    ip: IpAddr,
    port: u64,
) -> io::Result<TcpStream> {
    let target = SocketAddr::new(ip, u16::try_from(port).map_err(io::Error::other)?);
    let way = way(&world.lock(), listener, target);
    let stream = match way {
        Way::Forbidden => {
            return Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                "not in `allowed_targets`",
            ));
        }
        Way::Dropped => pending().await,
        Way::Direct => TcpStream::connect(target).await?,
        Way::From(source) => {
            let socket = TcpSocket::new_v4()?;
            socket.bind((source, 0).into())?;
            socket.connect(target).await?
        }
    };
    stream.set_nodelay(true)?;
    Ok(stream)
}

fn way(World { main, options, .. }: &World, listener: ListenerId, target: SocketAddr) -> Way {
    // Targets have made-up addresses that may be real on this machine's network, hence the list.
    let plane = options.data_plane.as_ref();
    let Some(plane) = plane.filter(|plane| {
        plane
            .allowed_targets
            .iter()
            .any(|range| range.contains(&target.ip()))
    }) else {
        return Way::Forbidden;
    };
    let balancer = main.load_balancers.get(&listener.load_balancer);
    let public = balancer.and_then(|one| one.public_way_to(target.ip(), &main.servers));
    match public {
        Some((source, _)) if plane.has_own_source => Way::From(source),
        Some((source, server)) if !main.admits(server, source, "tcp", target.port()) => {
            Way::Dropped
        }
        _ => Way::Direct,
    }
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
