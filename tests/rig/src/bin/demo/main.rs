//! Shows hccmd at work. `tests/demo` builds and runs this.

mod scene;
mod tables;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use hetzner_simulator::Options;
use rig::{Daemon, Tools, World, within};
use tokio::signal::unix::{SignalKind, signal};

use scene::Scene;

/// Runs hccmd against a real etcd and kube-apiserver and a simulated Hetzner, all on loopback.
#[derive(Parser)]
#[command(bin_name = "tests/demo")]
struct Args {
    /// Exit once everything has been shown, instead of staying up
    #[arg(long)]
    exit: bool,
    /// How long to wait for each thing that hccmd should do
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u64,
    /// Run this binary instead of the one just built
    #[arg(long, value_name = "PATH")]
    hccmd: Option<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run_until_interrupted(&Args::parse()).await {
        Ok(()) => {
            println!("\nStopped. Nothing is left behind.");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("\nThe demo failed: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Dropping the unfinished `run` is what stops the servers and removes their files.
async fn run_until_interrupted(args: &Args) -> Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        result = run(args) => return result,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    ensure!(!args.exit, "it was interrupted before the end");
    Ok(())
}

async fn run(args: &Args) -> Result<()> {
    let binary = match &args.hccmd {
        Some(path) => path.clone(),
        None => std::env::current_exe()?.with_file_name("hccmd"),
    };
    ensure!(
        binary.is_file(),
        "there is no hccmd at {}",
        binary.display()
    );
    let tools = Tools::locate().await?;

    println!("Starting etcd, kube-apiserver and the Hetzner simulator...");
    let world = World::try_private(&binary, Options::default()).await?;
    let scene = Scene::set(&world).await;
    println!("\nThree Nodes wait for a cloud controller, and so does a Service:");
    tables::print_nodes(&scene.nodes().await);
    tables::print_service(&scene.service().await);

    println!("\nStarting hccmd...");
    let hccmd = scene.launch().spawn();
    let show = Show {
        hccmd: &hccmd,
        started: Instant::now(),
        timeout: Duration::from_secs(args.timeout),
    };

    show.step("the Nodes are initialised", async || {
        scene.nodes_are_initialised().await
    })
    .await?;
    tables::print_nodes(&scene.nodes().await);
    show.step("each pod range has a route", async || {
        scene.pods_are_routed()
    })
    .await?;
    tables::print_routes(&scene.routes());
    show.step("the Service has an address", async || {
        scene.service_has_address().await
    })
    .await?;
    tables::print_service(&scene.service().await);

    if args.exit {
        return Ok(());
    }
    print_invitation(&world, &hccmd, &tools.kubectl);
    while hccmd.is_running() {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    bail!("hccmd exited.\n{}", end_of_log(&hccmd))
}

struct Show<'a> {
    hccmd: &'a Daemon,
    started: Instant,
    timeout: Duration,
}

impl Show<'_> {
    async fn step(&self, goal: &str, is_reached: impl AsyncFn() -> bool) -> Result<()> {
        let seconds = self.timeout.as_secs();
        within(self.timeout, async || {
            !self.hccmd.is_running() || is_reached().await
        })
        .await
        .with_context(|| {
            format!(
                "gave up after {seconds} s of waiting until {goal}.\n{}",
                end_of_log(self.hccmd)
            )
        })?;
        ensure!(
            self.hccmd.is_running(),
            "hccmd exited.\n{}",
            end_of_log(self.hccmd)
        );
        println!(
            "\nAfter {:.1} s, {goal}:",
            self.started.elapsed().as_secs_f32()
        );
        Ok(())
    }
}

fn end_of_log(hccmd: &Daemon) -> String {
    let log = hccmd.log();
    let lines: Vec<_> = log.lines().collect();
    match &lines[lines.len().saturating_sub(30)..] {
        [] => "hccmd logged nothing.".into(),
        last => format!("hccmd's log ends:\n  {}", last.join("\n  ")),
    }
}

fn print_invitation(world: &World, hccmd: &Daemon, kubectl: &Path) {
    println!("\nEverything is still running. Try it from another terminal:\n");
    println!("  export KUBECONFIG={}", quoted(&world.admin_kubeconfig()));
    let path = std::env::var_os("PATH").unwrap_or_default();
    if let Some(dir) = kubectl.parent()
        && !std::env::split_paths(&path).any(|entry| entry == dir)
    {
        println!("  export PATH={}:\"$PATH\"", quoted(dir));
    }
    println!("  kubectl get nodes -o wide");
    println!("  kubectl create service loadbalancer shop --tcp=443");
    println!("  kubectl get services");
    println!("  kubectl events");
    println!("  tail -f {}", quoted(hccmd.log_path()));
    println!("\nThe addresses are simulated and carry no traffic. Press Ctrl-C to stop.");
}

/// Quotes a path for the shell, if it needs it.
fn quoted(path: &Path) -> String {
    let text = path.display().to_string();
    if text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
    {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
