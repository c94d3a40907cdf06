//! The server in the pods: `backend NAME PORT [--proxy]`.
//!
//! It answers with its name and, under `--proxy`, with the client that the PROXY header gave.

use std::net::Ipv4Addr;
use std::{env, io};

use anyhow::{Result, bail};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::signal::unix::{SignalKind, signal};

/// Room for all that arrives within a request's timeout. With the usual 128, a busy machine that
/// starves the pod for a second makes the kernel drop connections.
const BACKLOG: u32 = 4096;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (name, port, expects_proxy_header) = match arguments.as_slice() {
        [name, port] => (name, port.parse()?, false),
        [name, port, flag] if flag == "--proxy" => (name, port.parse()?, true),
        _ => bail!("usage: backend NAME PORT [--proxy]"),
    };
    let mut termination = signal(SignalKind::terminate())?;
    let socket = TcpSocket::new_v4()?;
    // On the host's network, the previous pod's closed connections still hold the port.
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::UNSPECIFIED, port).into())?;
    let socket = socket.listen(BACKLOG)?;
    loop {
        tokio::select! {
            // No graceful shutdown: whatever still arrives after the preStop sleep must count as
            // lost.
            _ = termination.recv() => return Ok(()),
            accepted = socket.accept() => if let Ok((stream, _)) = accepted {
                tokio::spawn(answer(stream, name.clone(), expects_proxy_header));
            },
        }
    }
}

async fn answer(
    mut stream: TcpStream,
    mut body: String,
    expects_proxy_header: bool,
) -> io::Result<()> {
    let mut lines = BufReader::new(&mut stream).lines();
    if expects_proxy_header {
        let header = lines.next_line().await?.unwrap_or_default();
        let ["PROXY", _, ip, _, port, _] = header.split(' ').collect::<Vec<_>>()[..] else {
            return Ok(());
        };
        body = format!("{body} {ip}:{port}");
    }
    if !lines
        .next_line()
        .await?
        .is_some_and(|line| line.starts_with("GET "))
    {
        return Ok(());
    }
    while lines
        .next_line()
        .await?
        .is_some_and(|line| !line.is_empty())
    {}
    stream
        .write_all(format!("HTTP/1.0 200 OK\r\n\r\n{body}").as_bytes())
        .await
}
