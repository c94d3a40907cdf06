//! The command line.

use std::{
    io::{self, Write},
    net::Ipv4Addr,
    process::ExitCode,
};

use clap::{Arg, ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use serde::Serialize;

use crate::{
    agent, app, cleanup,
    clients::fence::Fence,
    config::{Config, ConfigError, Settings, Sources, flags::Flags, reference},
    endpoint,
    inspect::{
        self, Progress, Survey, connect::open_cloud, doctor::doctor, explain, inventory,
        preview::Preview, settings, status::Status,
    },
    install,
    telemetry::logs,
    text::{
        self, plain, table,
        value::{LabelValue, Value},
    },
};

const SUCCEEDED: u8 = 0;
const FAILED: u8 = 1;
const BAD_CONFIGURATION: u8 = 2;
const HAS_CHANGES: u8 = 3;

const READING: &str = "Reading the cluster and the project";

/// A Kubernetes cloud controller manager for Hetzner. With no command, it runs the daemon.
#[derive(Parser)]
#[command(name = "hccmd", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Check this host or a cluster, and say how to fix what is wrong. Exits 1 on a fault
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the leader, the request budget, Nodes, load balancers, routes, and what waits
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show why a Node or Service is as it is
    Explain {
        /// node/NAME or service/NAMESPACE/NAME
        object: explain::Subject,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what the daemon would change now, without changing it. Exits 0 for nothing, 3 for changes
    Plan {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Show instead what HCCM would strip or delete if it came back
        #[arg(long)]
        rollback: bool,
    },
    /// List by cluster what hccmd or HCCM made at Hetzner, and its price. Needs only a token
    Inventory {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Delete what the cluster of --cluster-name, which is gone, has left at Hetzner
    Cleanup(cleanup::Options),
    /// Print the API endpoint's addresses, after creating its Floating IP if need be. Needs only a token
    Endpoint,
    /// Make this host answer for the addresses that may move to it. Needs CAP_NET_ADMIN, and no token
    Agent(agent::Options),
    /// Check, show or import the configuration
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Set this host up
    #[command(subcommand)]
    Install(install::Install),
    /// Undo `install`, leaving everything at Hetzner as it is
    #[command(subcommand)]
    Uninstall(install::Uninstall),
}

#[derive(Subcommand)]
enum ConfigCommand {
    /// Exit 0 if the configuration is valid, and 2 if not
    Check,
    /// Show each setting and where it comes from, with secrets hidden
    Show,
    /// Print the settings of the cluster's HCCM as a configuration file, without its secrets
    Import {
        /// NAMESPACE/NAME of its Deployment or DaemonSet, if the cluster has several
        workload: Option<String>,
    },
    /// Print a configuration file with every setting commented out
    Example,
    /// Print a JSON schema of the file, for editors
    Schema,
}

/// The settings' flags go before or after any command that reads the configuration.
pub fn command(flags: &[Arg]) -> clap::Command {
    let with_flags = |command: clap::Command| command.args(flags);
    let mut top = with_flags(Cli::command());
    for name in [
        "doctor",
        "status",
        "explain",
        "plan",
        "inventory",
        "cleanup",
        "endpoint",
    ] {
        top = top.mut_subcommand(name, with_flags);
    }
    top.mut_subcommand("config", |mut config| {
        for name in ["check", "show", "import"] {
            config = config.mut_subcommand(name, with_flags);
        }
        config
    })
}

/// What a command prints, and its exit code.
#[derive(Default)]
struct Outcome {
    output: String,
    code: u8,
}

impl From<String> for Outcome {
    fn from(output: String) -> Self {
        Self {
            output,
            code: SUCCEEDED,
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Configure(#[from] ConfigError),

    #[error(transparent)]
    StartRuntime(io::Error),

    #[error("cannot start logging: {0}")]
    StartLogging(#[source] io::Error),

    #[error(transparent)]
    ListenForSignals(io::Error),

    #[error(transparent)]
    Inspect(#[from] inspect::Error),

    #[error(transparent)]
    Import(#[from] inspect::import::Error),

    #[error(transparent)]
    CleanUp(#[from] cleanup::Error),

    #[error(transparent)]
    Endpoint(#[from] endpoint::Error),

    #[error("cannot start the agent: {0}")]
    StartAgent(#[source] io::Error),

    #[error("give the cluster's name with --cluster-name; `hccmd inventory` lists the names")]
    NoClusterName,

    #[error(transparent)]
    Install(#[from] install::Error),

    #[error(transparent)]
    WriteJson(#[from] serde_json::Error),
}

impl Failure {
    fn exit_code(&self) -> u8 {
        match self {
            Self::Configure(_)
            | Self::NoClusterName
            | Self::Endpoint(endpoint::Error::NotAskedFor) => BAD_CONFIGURATION,
            Self::Install(error) => error.exit_code(),
            _ => FAILED,
        }
    }
}

pub fn main() -> ExitCode {
    let mut definition = command(&Flags::arguments());
    let matches = definition.get_matches_mut();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let sources = Sources::of_process(flags_at_every_level(&definition, &matches));
    drop(definition);
    match run(cli.command, &sources) {
        Ok(Outcome { output, code }) => {
            // A closed pipe, as after `| head`, does not change the answer.
            let _ = io::stdout().write_all(output.as_bytes());
            code.into()
        }
        Err(failure) => {
            tell(&failure.to_string());
            failure.exit_code().into()
        }
    }
}

/// Only the definition tells which levels take them: a release build's matches accept any name.
fn flags_at_every_level(definition: &clap::Command, top: &ArgMatches) -> Flags {
    let mut flags = Flags::default();
    let mut next = Some((definition, top));
    while let Some((command, level)) = next {
        let takes_settings = command.get_arguments().any(|one| one.get_id() == "config");
        if takes_settings {
            flags.add(level);
        }
        next = level
            .subcommand()
            .and_then(|(name, inner)| Some((command.find_subcommand(name)?, inner)));
    }
    flags
}

fn run(command: Option<Command>, sources: &Sources) -> Result<Outcome, Failure> {
    let Some(command) = command else {
        return run_daemon(sources);
    };
    match command {
        Command::Doctor { json } => {
            let findings = showing("Checking", doctor(sources))?;
            let output = show(json, &findings, findings.as_text())?;
            let code = if findings.has_fault() {
                FAILED
            } else {
                SUCCEEDED
            };
            Ok(Outcome { output, code })
        }
        Command::Plan { json, rollback } => {
            let config = load_the_daemons(sources)?;
            let survey = showing(READING, Survey::take(&config))??;
            let provenance = settings::provenance(&config);
            let preview = if rollback {
                Preview::of_changes(inspect::rollback::losses(&survey)?, provenance)
            } else {
                Preview::of(&survey.plan, provenance)
            };
            let output = show(json, &preview, preview.as_text())?;
            let code = if preview.changes.is_empty() {
                SUCCEEDED
            } else {
                HAS_CHANGES
            };
            Ok(Outcome { output, code })
        }
        Command::Status { json } => {
            let config = load_the_daemons(sources)?;
            let status = showing(READING, async {
                Status::of(&Survey::take(&config).await?).await
            })??;
            Ok(show(json, &status, status.as_text())?.into())
        }
        Command::Explain { object, json } => {
            let config = load_the_daemons(sources)?;
            let explanation = showing(READING, async {
                explain::explain(&Survey::take(&config).await?, &object, &config.origins).await
            })??;
            Ok(show(json, &explanation, explanation.as_text())?.into())
        }
        Command::Inventory { json } => {
            let (sources, only) = take_cluster_name(sources)?;
            let config = load_the_daemons(&sources)?;
            let progress = Progress::start(READING);
            let inventory = block_on(inventory::take(&config, only.as_deref(), &progress))??;
            Ok(show(json, &inventory, inventory.as_text())?.into())
        }
        Command::Cleanup(options) => {
            let (sources, cluster) = take_cluster_name(sources)?;
            let cluster = cluster.ok_or(Failure::NoClusterName)?;
            let config = load(&sources)?;
            let print = |line: &str| _ = writeln!(io::stdout(), "{line}");
            block_on(cleanup::clean_up(&config, &cluster, &options, &print))??;
            Ok(Outcome::default())
        }
        Command::Endpoint => {
            let config = load(sources)?;
            let addresses = block_on(provide_endpoint(&config))??;
            let lines = addresses.iter().map(|ip| format!("{ip}\n"));
            Ok(lines.collect::<String>().into())
        }
        Command::Agent(options) => {
            let _flushed_on_drop =
                logs::start(&Settings::default()).map_err(Failure::StartLogging)?;
            block_on(agent::run(&options))?.map_err(Failure::StartAgent)?;
            Ok(Outcome::default())
        }
        Command::Config(command) => run_config(command, sources).map(Outcome::from),
        Command::Install(command) => {
            install::install(command)?;
            Ok(Outcome::default())
        }
        Command::Uninstall(command) => {
            install::uninstall(command)?;
            Ok(Outcome::default())
        }
    }
}

/// Where the flag picks one of the project's clusters, it does not name the one at hand. Nor does a
/// file or variable pick one, since that would be the running cluster's.
fn take_cluster_name(sources: &Sources) -> Result<(Sources, Option<String>), Failure> {
    let mut sources = sources.clone();
    let Some(given) = sources.flags.values.remove("cluster-name") else {
        return Ok((sources, None));
    };
    match LabelValue::read(text::clean(&given)) {
        Some(LabelValue(name)) if !name.is_empty() => Ok((sources, Some(name))),
        _ => Err(Failure::NoClusterName),
    }
}

async fn provide_endpoint(config: &Config) -> Result<Vec<Ipv4Addr>, Failure> {
    let fence = Fence::default();
    fence.open();
    let cloud = open_cloud(config, fence).await?;
    Ok(endpoint::provide(&cloud, &config.settings, tell).await?)
}

fn run_daemon(sources: &Sources) -> Result<Outcome, Failure> {
    let config = sources.load()?;
    let _flushed_on_drop = logs::start(&config.settings).map_err(Failure::StartLogging)?;
    block_on(app::supervise(sources, config))?.map_err(Failure::ListenForSignals)?;
    Ok(Outcome::default())
}

fn run_config(command: ConfigCommand, sources: &Sources) -> Result<String, Failure> {
    match command {
        ConfigCommand::Check => {
            load(sources)?;
            Ok("The configuration is valid.\n".into())
        }
        ConfigCommand::Show => {
            let config = load(sources)?;
            let rows = config.origins.rows(&config.settings);
            Ok(table::render(["SETTING", "VALUE", "FROM"], rows))
        }
        ConfigCommand::Import { workload } => {
            let own = settings::local_without_token(sources)?;
            let import = inspect::import::import(&own, workload.as_deref());
            Ok(showing("Looking for HCCM", import)??)
        }
        ConfigCommand::Example => Ok(reference::example()),
        ConfigCommand::Schema => as_json(&reference::schema()),
    }
}

fn load(sources: &Sources) -> Result<Config, Failure> {
    let config = settings::local(sources)?;
    tell_remarks(&config);
    Ok(config)
}

fn load_the_daemons(sources: &Sources) -> Result<Config, Failure> {
    let config = showing("Reading the settings", settings::of_the_daemon(sources))??;
    tell_remarks(&config);
    let provenance = settings::provenance(&config);
    tell(&format!("the settings come from {provenance}"));
    Ok(config)
}

fn tell_remarks(config: &Config) {
    for warning in &config.warnings {
        tell(&warning.to_string());
    }
    for note in &config.notes {
        tell(note);
    }
}

fn tell(message: &str) {
    let lines: Vec<String> = message.lines().map(plain).collect();
    let _ = writeln!(io::stderr(), "hccmd: {}", lines.join("\n"));
}

fn show(json: bool, value: &impl Serialize, text: String) -> Result<String, Failure> {
    if json { as_json(value) } else { Ok(text) }
}

fn as_json(value: &impl Serialize) -> Result<String, Failure> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

fn showing<T>(activity: &str, work: impl Future<Output = T>) -> Result<T, Failure> {
    let _shown_until_dropped = Progress::start(activity);
    block_on(work)
}

fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Failure> {
    // One thread is plenty for work that is nearly all waiting.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Failure::StartRuntime)?;
    let output = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    Ok(output)
}
