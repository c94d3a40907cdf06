//! A loopback port that answers nothing, as a server without power.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::timeout;

/// The kernel drops a connection's first packet while the listener's queue is full.
pub struct BlackHole {
    _listener: TcpListener,
    _queued: Vec<TcpStream>,
}

impl BlackHole {
    pub async fn at(address: SocketAddr) -> Self {
        assert!(address.ip().is_loopback());
        let socket = TcpSocket::new_v4().expect("cannot make a socket");
        socket.set_reuseaddr(true).expect("cannot set an option");
        socket.bind(address).expect("the address is free");
        let listener = socket.listen(0).expect("cannot listen");
        let mut queued = Vec::new();
        let patience = Duration::from_millis(200);
        while let Ok(stream) = timeout(patience, TcpStream::connect(address)).await {
            queued.push(stream.expect("loopback refuses nothing"));
        }
        Self {
            _listener: listener,
            _queued: queued,
        }
    }
}
