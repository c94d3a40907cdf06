//! The server in the pods: `backend PORT`. Over TCP and UDP, it answers with the client's address.

use std::env;
use std::net::{Ipv6Addr, SocketAddr};

use anyhow::{Context, Result};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, UdpSocket};
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let port: u16 = env::args().nth(1).context("usage: backend PORT")?.parse()?;
    let mut termination = signal(SignalKind::terminate())?;
    let listener = TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)).await?;
    let socket = UdpSocket::bind((Ipv6Addr::UNSPECIFIED, port)).await?;
    println!("listening on {port}");
    let answer = |client: SocketAddr| client.ip().to_canonical().to_string();
    let mut datagram = [0; 64];
    loop {
        tokio::select! {
            _ = termination.recv() => return Ok(()),
            Ok((mut stream, client)) = listener.accept() => {
                let _ = stream.write_all(answer(client).as_bytes()).await;
            }
            Ok((_, client)) = socket.recv_from(&mut datagram) => {
                let _ = socket.send_to(answer(client).as_bytes(), client).await;
            }
        }
    }
}
