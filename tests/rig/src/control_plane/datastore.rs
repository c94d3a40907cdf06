//! etcd, or kine in its place. Either keeps all its data in one directory of the sandbox.

use std::process::Command;

use anyhow::Result;

use crate::port::Port;
use crate::process::Process;
use crate::sandbox::Sandbox;
use crate::tools::{Datastore, Tools};

pub(super) const DATA: &str = "data";

pub(super) fn spawn(
    tools: &Tools,
    sandbox: &Sandbox,
    [client, peer]: &[Port; 2],
) -> Result<Process> {
    let data = sandbox.dir().join(DATA);
    std::fs::create_dir_all(&data)?;
    let mut command = sandbox.group().command(&tools.etcd);
    command.env_clear().current_dir(data);
    match tools.datastore {
        Datastore::Etcd => configure_etcd(&mut command, client, peer),
        Datastore::Kine => configure_kine(&mut command, client),
    }
    Process::spawn(&mut command, &sandbox.dir().join("datastore.log"))
}

fn configure_etcd(command: &mut Command, client: &Port, peer: &Port) {
    let [client, peer] = [client, peer].map(|port| format!("http://{}", port.address()));
    // As variables, which a version that lacks them ignores. etcd 3.4 needs the second on Arm.
    command
        .env("ETCD_UNSAFE_NO_FSYNC", "true")
        .env("ETCD_UNSUPPORTED_ARCH", "arm64");
    command.args([
        "--data-dir=etcd".into(),
        format!("--listen-client-urls={client}"),
        format!("--advertise-client-urls={client}"),
        format!("--listen-peer-urls={peer}"),
        format!("--initial-advertise-peer-urls={peer}"),
        format!("--initial-cluster=default={peer}"),
    ]);
}

/// With no endpoint, it makes an SQLite database under its working directory.
fn configure_kine(command: &mut Command, client: &Port) {
    command.arg(format!("--listen-address={}", client.address()));
    // Its metrics would otherwise be served on port 8080 of every address.
    command.arg("--metrics-bind-address=0");
}
