//! The server in the pods: `backend NAME PORT [--proxy]`.
//!
//! It answers with its name and, under `--proxy`, with the client that the PROXY header gave.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::{env, thread};

use anyhow::{Result, bail};
use nix::sys::signal::{SigSet, Signal};

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (name, port, expects_proxy_header) = match arguments.as_slice() {
        [name, port] => (name.clone(), port.parse()?, false),
        [name, port, flag] if flag == "--proxy" => (name.clone(), port.parse()?, true),
        _ => bail!("usage: backend NAME PORT [--proxy]"),
    };
    let termination = SigSet::from(Signal::SIGTERM);
    termination.thread_block()?;
    let socket = TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))?;
    thread::spawn(move || {
        for stream in socket.incoming().flatten() {
            let name = name.clone();
            thread::spawn(move || answer(stream, &name, expects_proxy_header));
        }
    });
    // No graceful shutdown: whatever still arrives after the preStop sleep must count as lost.
    termination.wait()?;
    Ok(())
}

fn answer(mut stream: TcpStream, name: &str, expects_proxy_header: bool) -> io::Result<()> {
    let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let mut body = name.to_owned();
    if expects_proxy_header {
        let header = lines.next().unwrap_or_default();
        let ["PROXY", _, ip, _, port, _] = header.split(' ').collect::<Vec<_>>()[..] else { return Ok(()) };
        body = format!("{name} {ip}:{port}");
    }
    if lines.next().is_some_and(|line| line.starts_with("GET ")) && lines.any(|line| line.is_empty()) {
        stream.write_all(format!("HTTP/1.0 200 OK\r\n\r\n{body}").as_bytes())?;
    }
    Ok(())
}
