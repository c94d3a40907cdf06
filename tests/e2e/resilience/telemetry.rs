//! Whoever connects to the metrics port or reads the log cannot hold the work up.

use std::{
    fs,
    io::{self, Read, Write},
};

use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::support::*;

fn open_files(daemon: &Daemon) -> usize {
    fs::read_dir(format!("/proc/{}/fd", daemon.pid()))
        .unwrap()
        .count()
}

#[tokio::test]
async fn idle_connections_neither_use_up_files_nor_lock_probes_out() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    cluster.initialised("n1").await;
    let address = daemon.metrics_url().replace("http://", "");
    let mut idle = Vec::new();
    for _ in 0..400 {
        idle.push(TcpStream::connect(&address).await.unwrap());
    }
    let mut slow = TcpStream::connect(&address).await.unwrap();
    slow.write_all(b"GET /healthz HTTP/1.1\r\n").await.unwrap();

    assert_eq!(daemon.http_get("/healthz").await.0, 200);
    assert!(
        open_files(&daemon) < 120,
        "{} files are open",
        open_files(&daemon)
    );
    idle.push(slow);
    let is_closed = |connection: &TcpStream| match connection.try_read(&mut [0]) {
        Ok(count) => count == 0,
        Err(error) => error.kind() != io::ErrorKind::WouldBlock,
    };
    eventually("every one is closed", async || idle.iter().all(is_closed)).await;
}

/// As large as a pipe is by default.
fn full_pipe() -> (io::PipeReader, io::PipeWriter) {
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(&[b'\n'; 65_536]).unwrap();
    (reader, writer)
}

#[tokio::test]
async fn a_log_that_nobody_reads_stops_neither_the_work_nor_the_exit() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let (_unread, stderr) = full_pipe();
    let daemon = cluster.hccmd().spawn_with_stderr(stderr);
    cluster.serve(web()).await;
    assert_eq!(daemon.stop().await, Some(0));
}

#[tokio::test]
async fn a_reader_that_comes_late_gets_the_log_to_its_last_line() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let (mut reader, stderr) = full_pipe();
    let daemon = cluster.hccmd().spawn_with_stderr(stderr);
    cluster.initialised("n1").await;
    daemon.signal(Signal::SIGTERM);
    eventually("the Lease is released", async || {
        cluster.kube.get(LEASE).await.unwrap()["spec"]["holderIdentity"] == ""
    })
    .await;
    let mut log = String::new();
    reader.read_to_string(&mut log).unwrap();
    assert!(
        log.contains("starting") && log.ends_with("released the Lease\n"),
        "{}",
        log.trim()
    );
}
