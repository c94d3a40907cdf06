//! The program's refusals, the library's shutdown, and the reference page.

use std::process::Command;

use clap::CommandFactory;
use hetzner_simulator::{Behaviour, Options, Simulator};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

fn refusal(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_hetzner-simulator"))
        .args(arguments)
        .output()
        .unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_program_listens_on_loopback_only() {
    // No interface has this documentation address, so even a broken guard opens nothing.
    assert!(refusal(&["--listen", "192.0.2.1:0"]).contains("loopback addresses only"));
}

#[test]
fn a_bad_seed_names_the_mistake() {
    let path = format!(
        "{}/bad-seed-{}.json",
        env!("CARGO_TARGET_TMPDIR"),
        std::process::id()
    );
    std::fs::write(&path, r#"{"servers": [{"name": "a", "location": "moon"}]}"#).unwrap();
    let message = refusal(&["--seed", &path]);
    std::fs::remove_file(path).unwrap();
    assert!(
        message.contains("server a") && message.contains("location"),
        "{message}"
    );
}

#[tokio::test]
async fn dropping_the_last_handle_closes_connections() {
    let sim = Simulator::start(Options::default()).await.unwrap();
    let mut connection = TcpStream::connect(sim.address()).await.unwrap();
    drop(sim);
    assert_eq!(connection.read(&mut [0]).await.unwrap_or(0), 0);
}

#[test]
fn the_reference_page_lists_every_switch_with_its_default_first() {
    let page = include_str!("../../../../docs/simulator.md");
    for switch in Behaviour::command().get_arguments() {
        let row = format!(
            "| `{}` | `{}`",
            switch.get_long().unwrap(),
            switch.get_default_values()[0].display()
        );
        assert!(page.contains(&row), "docs/simulator.md lacks {row}");
    }
}
