//! The simulator as a program, for clients that are not Rust tests.

mod seed_file;

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use hetzner_simulator::{Behaviour, LoggedRequest, Options, Simulator};
use serde_json::json;

const LOG_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Parser)]
#[command(version, about, long_about = None)]
struct Arguments {
    /// A loopback address. Port 0 picks a free port.
    #[arg(long, default_value_t = Options::default().listen, value_parser = loopback)]
    listen: SocketAddr,
    /// How long every reply is held back.
    #[arg(long, default_value = "0s", value_parser = duration)]
    latency: Duration,
    /// How long an action runs and locks its resource.
    #[arg(long, default_value = "50ms", value_parser = duration)]
    action_time: Duration,
    /// How long issuing a managed certificate takes.
    #[arg(long, default_value = "100ms", value_parser = duration)]
    issuance_time: Duration,
    /// How long a new target takes to turn healthy.
    #[arg(long, default_value = "0s", value_parser = duration)]
    health_delay: Duration,
    /// How long a detached load balancer still shows its network.
    #[arg(long, default_value = "0s", value_parser = duration)]
    detach_lag: Duration,
    /// Requests per hour and project.
    #[arg(long, default_value_t = Options::default().rate_limit)]
    rate_limit: u32,
    /// Load balancers allowed across all projects.
    #[arg(long, default_value_t = Options::default().load_balancer_quota)]
    load_balancer_quota: usize,
    /// A JSON file of networks and servers to start with.
    #[arg(long, value_name = "FILE")]
    seed: Option<PathBuf>,
    /// Print every request to standard output, as one line of JSON.
    #[arg(long)]
    log_requests: bool,
    #[command(flatten, next_help_heading = "Unconfirmed behaviour")]
    behaviour: Behaviour,
}

/// The tokens are public and anyone may write, so other machines must not reach it.
fn loopback(text: &str) -> anyhow::Result<SocketAddr> {
    let address: SocketAddr = text.parse()?;
    anyhow::ensure!(
        address.ip().is_loopback(),
        "the simulator listens on loopback addresses only"
    );
    Ok(address)
}

fn duration(text: &str) -> anyhow::Result<Duration> {
    Ok(text.parse::<jiff::SignedDuration>()?.try_into()?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    let simulator = Simulator::start(Options {
        listen: arguments.listen,
        latency: arguments.latency,
        action_time: arguments.action_time,
        issuance_time: arguments.issuance_time,
        health_delay: arguments.health_delay,
        detach_lag: arguments.detach_lag,
        rate_limit: arguments.rate_limit,
        load_balancer_quota: arguments.load_balancer_quota,
        behaviour: arguments.behaviour,
        ..Options::default()
    })
    .await?;
    if let Some(path) = &arguments.seed {
        seed_file::load(&simulator, path)
            .with_context(|| format!("cannot seed from {}", path.display()))?;
    }
    print_settings(&simulator)?;
    loop {
        tokio::time::sleep(LOG_INTERVAL).await;
        // Taken even when not printed, or the log would grow without end.
        let requests = simulator.take_requests();
        if arguments.log_requests {
            requests.iter().try_for_each(print_request)?;
        }
    }
}

/// An empty line ends the settings, and tells a parent process that the simulator is ready.
fn print_settings(simulator: &Simulator) -> std::io::Result<()> {
    let (robot_user, robot_password) = simulator.robot_credentials();
    let mut out = std::io::stdout().lock();
    for (name, value) in [
        ("HCLOUD_ENDPOINT", simulator.cloud_url()),
        ("HCLOUD_TOKEN", simulator.token()),
        ("HCLOUD_READ_ONLY_TOKEN", simulator.read_only_token()),
        (
            "HCLOUD_OTHER_PROJECT_TOKEN",
            simulator.other_project_token(),
        ),
        ("HCLOUD_METADATA_ENDPOINT", simulator.metadata_url()),
        ("ROBOT_ENDPOINT", simulator.robot_url()),
        ("ROBOT_USER", robot_user),
        ("ROBOT_PASSWORD", robot_password),
    ] {
        writeln!(out, "{name}={value}")?;
    }
    writeln!(out)
}

fn print_request(request: &LoggedRequest) -> std::io::Result<()> {
    let line = json!({
        "api": format!("{:?}", request.api).to_lowercase(),
        "method": request.method,
        "path": request.path,
        "query": request.query,
        "body": request.body,
        "status": request.status,
        "user_agent": request.user_agent,
    });
    writeln!(std::io::stdout(), "{line}")
}
