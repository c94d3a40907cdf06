//! A TCP relay that can play a network partition.

use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

/// A relay to the API server, which lasts until it is dropped.
pub struct Proxy {
    address: SocketAddr,
    is_cut: watch::Sender<bool>,
    acceptor: JoinHandle<()>,
}

impl Proxy {
    pub(crate) async fn start(at: SocketAddr, upstream: SocketAddr) -> Self {
        let listener = TcpListener::bind(at)
            .await
            .expect("cannot listen on loopback");
        let address = listener.local_addr().expect("a listener has an address");
        let (is_cut, observer) = watch::channel(false);
        let acceptor = tokio::spawn(async move {
            let mut relays = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                relays.spawn(relay(client, upstream, observer.clone()));
            }
        });
        Self {
            address,
            is_cut,
            acceptor,
        }
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    /// Connections, old and new, stay open but carry nothing.
    pub fn cut(&self) {
        self.is_cut.send_replace(true);
    }

    /// New connections work again. Those that the cut caught are closed.
    pub fn restore(&self) {
        self.is_cut.send_replace(false);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.acceptor.abort();
    }
}

async fn relay(mut client: TcpStream, upstream: SocketAddr, mut is_cut: watch::Receiver<bool>) {
    if let Ok(mut server) = TcpStream::connect(upstream).await {
        let _ = (client.set_nodelay(true), server.set_nodelay(true));
        tokio::select! {
            biased;
            _ = is_cut.wait_for(|cut| *cut) => {}
            _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
        }
    }
    let _ = is_cut.wait_for(|cut| !cut).await;
}
