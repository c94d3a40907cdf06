//! Runs kubectl, and programs on a node's network.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

pub fn on_node(node: &str) -> Command {
    let mut command = Command::new("nsenter");
    command.arg(format!("--net=/run/netns/{node}"));
    command
}

pub async fn kubectl(arguments: &str) -> Result<String> {
    kubectl_with_input(arguments, "").await
}

pub async fn kubectl_with_input(arguments: &str, input: &str) -> Result<String> {
    let mut command = Command::new("kubectl");
    output(command.args(arguments.split(' ')), input)
        .await
        .with_context(|| format!("kubectl {arguments}"))
}

pub async fn apply(objects: &[Value]) -> Result<()> {
    let documents: String = objects.iter().map(Value::to_string).collect();
    kubectl_with_input(
        "apply --server-side --validate=false --filename -",
        &documents,
    )
    .await
    .map(drop)
}

pub async fn output(command: &mut Command, input: &str) -> Result<String> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let mut child = command.spawn()?;
    child
        .stdin
        .take()
        .context("no standard input")?
        .write_all(input.as_bytes())
        .await?;
    let output = child.wait_with_output().await?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8(output.stdout)?)
}
