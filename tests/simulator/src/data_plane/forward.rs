//! Passing clients' connections on to targets.

use std::io;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use tokio::io::{AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::{DroppedConnection, ListenerId, dial};
use crate::world::{SharedWorld, World};

/// Short, or a retransmitted SYN would hide a target that swallows packets for a while.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

struct Route {
    target: IpAddr,
    port: u64,
    sends_proxy_header: bool,
}

/// Dropping this future closes every connection too.
pub(super) async fn serve(socket: TcpListener, listener: ListenerId, world: SharedWorld) {
    let mut connections = JoinSet::new();
    loop {
        match socket.accept().await {
            Ok((client, _)) => drop(connections.spawn(forward(client, listener, world.clone()))),
            // Out of file descriptors, most likely; closing connections will free some.
            Err(_) => sleep(Duration::from_millis(10)).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

/// No second target is tried: nothing says that Hetzner would, and it would hide a lost request.
async fn forward(mut client: TcpStream, listener: ListenerId, world: SharedWorld) {
    let at = Instant::now();
    let route = next_route(&mut world.lock(), listener);
    let reason = match route {
        None => "no target is in rotation".to_owned(),
        Some(route) => match connect(&world, listener, &client, &route).await {
            Ok(mut target) => return drop(copy_bidirectional(&mut client, &mut target).await),
            Err(error) => format!("{} port {}: {error}", route.target, route.port),
        },
    };
    if let Some(frontend) = listener.frontend(&mut world.lock()) {
        frontend.dropped.push(DroppedConnection { at, reason });
    }
}

fn next_route(world: &mut World, listener: ListenerId) -> Option<Route> {
    let frontend = listener.frontend(world)?;
    let rotation = frontend.rotation();
    let target = rotation[frontend.connections.checked_rem(rotation.len())?];
    frontend.connections += 1;
    let services = &world
        .main
        .load_balancers
        .get(&listener.load_balancer)?
        .services;
    let service = services
        .iter()
        .find(|service| service.listen_port == listener.port)?;
    Some(Route {
        target,
        port: service.destination_port,
        sends_proxy_header: service.proxyprotocol,
    })
}

async fn connect(
    world: &SharedWorld,
    listener: ListenerId,
    client: &TcpStream,
    route: &Route,
) -> io::Result<TcpStream> {
    client.set_nodelay(true)?;
    let connecting = dial::connect(world, listener, route.target, route.port);
    let mut target = dial::within(CONNECT_TIMEOUT, connecting)
        .await
        .ok_or(io::ErrorKind::TimedOut)??;
    if route.sends_proxy_header {
        target
            .write_all(dial::proxy_header(client.peer_addr()?, client.local_addr()?).as_bytes())
            .await?;
    }
    Ok(target)
}
