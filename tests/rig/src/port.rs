//! Loopback ports for programs that cannot be handed a listening socket.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

/// Below the range that Linux picks from, so that no outgoing connection takes a port before its
/// owner listens, or while its owner restarts.
const CANDIDATES: Range<u16> = 12_000..30_000;

/// A free TCP port that no rig, in this process or another, will pick while this value lives.
pub(crate) struct Port {
    address: SocketAddr,
    /// The UDP port of the same number serves as a lock that dies with the process.
    _claim: UdpSocket,
}

impl Port {
    pub fn claim() -> Self {
        std::iter::repeat_with(|| {
            SocketAddr::from((Ipv4Addr::LOCALHOST, fastrand::u16(CANDIDATES)))
        })
        .take(1000)
        .find_map(|address| {
            let claim = UdpSocket::bind(address).ok()?;
            is_free(address).then_some(Self {
                address,
                _claim: claim,
            })
        })
        .expect("no free port on 127.0.0.1")
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

fn is_free(address: SocketAddr) -> bool {
    TcpListener::bind(address).is_ok()
}
