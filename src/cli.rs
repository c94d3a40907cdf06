//! The command line.

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use clap::{Arg, ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use serde::Serialize;

use crate::{
    app,
    config::{Config, Sources, flags::Flags, reference},
    inspect::{self, Survey, doctor::doctor, explain, preview::Preview, settings, status::status},
    install,
    telemetry::logs,
    text::table,
};

const FAILED: u8 = 1;
const BAD_CONFIGURATION: u8 = 2;
const HAS_CHANGES: u8 = 3;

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
    /// Show the leader, the request budget, Nodes, load balancers and routes
    Status,
    /// Show why a Node or Service is as it is
    Explain {
        /// node/NAME or service/NAMESPACE/NAME
        object: explain::Subject,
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
    let top = ["doctor", "status", "explain", "plan"]
        .into_iter()
        .fold(with_flags(Cli::command()), |top, name| {
            top.mut_subcommand(name, with_flags)
        });
    top.mut_subcommand("config", |config| {
        ["check", "show", "import"]
            .into_iter()
            .fold(config, |config, name| {
                config.mut_subcommand(name, with_flags)
            })
    })
}

/// A message for stderr, and the exit code.
type Failure = (String, u8);

fn failure<E: Display>(code: u8) -> impl Fn(E) -> Failure {
    move |error| (error.to_string(), code)
}

pub fn main() -> ExitCode {
    let matches = command(&Flags::arguments()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let levels = std::iter::successors(Some(&matches), |outer: &&ArgMatches| {
        outer.subcommand().map(|(_, inner)| inner)
    });
    let mut flags = Flags::default();
    levels
        .filter(|level| level.try_contains_id("config").is_ok())
        .for_each(|level| flags.add(level));

    // A closed pipe, as after `| head`, does not change the answer.
    ExitCode::from(match run(cli.command, &Sources::of_process(flags)) {
        Ok((output, code)) => io::stdout()
            .write_all(output.as_bytes())
            .map_or(code, |()| code),
        Err((message, code)) => writeln!(io::stderr(), "hccmd: {message}").map_or(code, |()| code),
    })
}

/// Returns what to print, and the exit code.
fn run(command: Option<Command>, sources: &Sources) -> Result<(String, u8), Failure> {
    let installed = |result: Result<(), install::Error>| {
        result
            .map(|()| String::new())
            .map_err(|error| (error.to_string(), error.exit_code()))
    };
    let output = match command {
        None => {
            let config = sources.load().map_err(failure(BAD_CONFIGURATION))?;
            let _flushed_on_drop = logs::start(&config.settings)
                .map_err(|error| (format!("cannot start logging: {error}"), FAILED))?;
            block_on(async {
                app::supervise(sources, config)
                    .await
                    .map(|()| String::new())
            })?
        }
        Some(Command::Doctor { json }) => {
            let findings = block_on(async { Ok::<_, String>(doctor(sources).await) })?;
            return Ok((
                if json {
                    as_json(&findings)?
                } else {
                    findings.as_text()
                },
                if findings.has_fault() { FAILED } else { 0 },
            ));
        }
        Some(Command::Plan { json, rollback }) => {
            let config = load_the_daemons(sources)?;
            let survey = block_on(Survey::take(&config))?;
            let provenance = settings::provenance(&config);
            let preview = if rollback {
                Preview::of_changes(
                    inspect::rollback::losses(&survey).map_err(failure(FAILED))?,
                    provenance,
                )
            } else {
                Preview::of(&survey.plan, provenance)
            };
            return Ok((
                if json {
                    as_json(&preview)?
                } else {
                    preview.as_text()
                },
                if preview.changes.is_empty() {
                    0
                } else {
                    HAS_CHANGES
                },
            ));
        }
        Some(Command::Status) => {
            let config = load_the_daemons(sources)?;
            block_on(async { status(&Survey::take(&config).await?).await })?
        }
        Some(Command::Explain { object }) => {
            let config = load_the_daemons(sources)?;
            block_on(async {
                explain::explain(&Survey::take(&config).await?, &object, &config.origins)
            })?
        }
        Some(Command::Config(ConfigCommand::Check)) => {
            load(sources).map(|_| "The configuration is valid.\n".into())?
        }
        Some(Command::Config(ConfigCommand::Show)) => {
            let config = load(sources)?;
            table::render(
                ["SETTING", "VALUE", "FROM"],
                config.origins.rows(&config.settings),
            )
        }
        Some(Command::Config(ConfigCommand::Import { workload })) => {
            let own = settings::local_without_token(sources).map_err(failure(BAD_CONFIGURATION))?;
            block_on(inspect::import::import(&own, workload.as_deref()))?
        }
        Some(Command::Config(ConfigCommand::Example)) => reference::example(),
        Some(Command::Config(ConfigCommand::Schema)) => as_json(&reference::schema())?,
        Some(Command::Install(command)) => installed(install::install(command))?,
        Some(Command::Uninstall(command)) => installed(install::uninstall(command))?,
    };
    Ok((output, 0))
}

fn load(sources: &Sources) -> Result<Config, Failure> {
    settings::local(sources)
        .inspect(tell_remarks)
        .map_err(failure(BAD_CONFIGURATION))
}

fn load_the_daemons(sources: &Sources) -> Result<Config, Failure> {
    let loaded = block_on(async { Ok::<_, String>(settings::of_the_daemon(sources).await) })?;
    let config = loaded
        .inspect(tell_remarks)
        .map_err(failure(BAD_CONFIGURATION))?;
    tell(&format!(
        "the settings come from {}",
        settings::provenance(&config)
    ));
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

fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "hccmd: {line}");
}

fn as_json(value: &impl Serialize) -> Result<String, Failure> {
    Ok(serde_json::to_string_pretty(value).map_err(failure(FAILED))? + "\n")
}

fn block_on<T, E: Display>(work: impl Future<Output = Result<T, E>>) -> Result<T, Failure> {
    let runtime = crate::runtime::build().map_err(failure(FAILED))?;
    let output = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    output.map_err(failure(FAILED))
}
