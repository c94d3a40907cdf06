//! The live run that `tests/live/run` starts. `docs/first-run.md` describes it.

mod api;
mod balancer;
mod controller;
mod floating;
mod probes;
mod project;
mod report;
mod scene;
mod traffic;

use std::io::{self, Write};
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use futures::FutureExt;
use rig::World;
use tokio::signal::unix::{SignalKind, signal};

use self::api::Api;
use self::project::Offer;
use self::report::Report;
use self::scene::Scene;

/// Checks, in an empty Hetzner project, what the simulator only assumes, and runs hccmd there.
///
/// The token is taken from HCLOUD_TOKEN or --token-file. With a read-only token of the same project
/// in HCLOUD_READ_ONLY_TOKEN, its error is checked too.
#[derive(Parser)]
#[command(bin_name = "tests/live/run")]
struct Cli {
    /// A file that holds a Read & Write token
    #[arg(long, value_name = "PATH")]
    token_file: Option<PathBuf>,
    /// Where to make everything
    #[arg(long, default_value = "fsn1")]
    location: String,
    /// Do not ask before spending money
    #[arg(long)]
    yes: bool,
    /// Only remove what a run that was killed has left
    #[arg(long)]
    cleanup: bool,
    /// The binary to run [default: the one that was just built]
    #[arg(long, value_name = "PATH")]
    hccmd: Option<PathBuf>,
    /// The Cloud API [default: HCLOUD_ENDPOINT, else Hetzner's]
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
}

const HETZNER: &str = "https://api.hetzner.cloud/v1";

/// A closed terminal must not end the run before it has cleaned up, as `eprintln!` would.
fn say(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

fn variable(name: &str) -> Option<String> {
    let value = env::var(name).ok()?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Cli::parse()).await {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            say(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// Returns whether hccmd did its work, and every probe came to an end.
async fn run(cli: Cli) -> Result<bool> {
    let endpoint = cli.endpoint.clone().or(variable("HCLOUD_ENDPOINT"));
    let api = Api::new(endpoint.as_deref().unwrap_or(HETZNER), &token(&cli)?)?;
    if cli.cleanup {
        return project::clean_up(&api).await.map(|()| true);
    }
    let binary = match cli.hccmd {
        Some(path) => path,
        None => env::current_exe()?.with_file_name("hccmd"),
    };
    ensure!(binary.is_file(), "{} does not exist", binary.display());
    project::require_empty(&api).await?;
    let offer = Offer::cheapest(&api, &cli.location).await?;
    say(&offer.to_string());
    ensure!(
        cli.yes || is_confirmed()?,
        "not confirmed, so nothing was made"
    );

    let read_only = variable("HCLOUD_READ_ONLY_TOKEN").map(|token| api.with_token(&token));
    let mut report = Report::default();
    let work = check(&api, read_only.as_ref(), &offer, &binary, &mut report);
    // A panic has said why by the time that it is caught.
    let ended = tokio::select! {
        biased;
        interrupted = interruption() => interrupted.and(Err(anyhow!("interrupted"))),
        ended = AssertUnwindSafe(work).catch_unwind() => ended.unwrap_or(Err(anyhow!("the run broke off"))),
    };
    let cleaned = project::clean_up(&api).await;
    let mut table = api.without_token(&report.to_string());
    if let Some(other) = &read_only {
        table = other.without_token(&table);
    }
    let _ = write!(io::stdout(), "{table}");
    if let (Err(error), Err(_)) = (&ended, &cleaned) {
        say(&format!("error: {error:#}"));
    }
    cleaned.and(ended).map(|()| report.is_clean())
}

async fn check(
    api: &Api,
    read_only: Option<&Api>,
    offer: &Offer,
    binary: &Path,
    report: &mut Report,
) -> Result<()> {
    // It comes first, so that a machine which cannot run it costs nothing.
    say("Starting a local API server");
    let world = World::try_private(binary, Default::default()).await?;
    say("Making the network, the addresses, the servers and a load balancer");
    let scene = Scene::make(api, offer).await?;
    probes::run(&scene, read_only, report).await;
    controller::run(&scene, &world, report).await;
    Ok(())
}

fn token(cli: &Cli) -> Result<String> {
    match &cli.token_file {
        Some(path) => {
            let text = fs::read_to_string(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            Ok(text.trim_start_matches('\u{feff}').trim().into())
        }
        None => variable("HCLOUD_TOKEN")
            .context("give a Read & Write token in HCLOUD_TOKEN or --token-file"),
    }
}

fn is_confirmed() -> Result<bool> {
    say("Go on? Type yes:");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// Once this has been polled, these signals no longer end the process, so none cuts the cleanup short.
async fn interruption() -> Result<()> {
    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ];
    let mut signals = kinds
        .map(signal)
        .into_iter()
        .collect::<io::Result<Vec<_>>>()?;
    futures::future::select_all(signals.iter_mut().map(|one| Box::pin(one.recv()))).await;
    Ok(())
}
