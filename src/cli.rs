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
    inspect::{self, Survey, doctor::doctor, explain, preview::Preview, status::status, table},
    install,
    telemetry::logs,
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
    },
    /// Check or show the configuration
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
        .fold(with_flags(Cli::command()), |top, name| top.mut_subcommand(name, with_flags));
    top.mut_subcommand("config", |config| {
        config.mut_subcommand("check", with_flags).mut_subcommand("show", with_flags)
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
    levels.filter(|level| level.try_contains_id("config").is_ok()).for_each(|level| flags.add(level));

    // A closed pipe, as after `| head`, does not change the answer.
    ExitCode::from(match run(cli.command, &Sources::of_process(flags)) {
        Ok((output, code)) => io::stdout().write_all(output.as_bytes()).map_or(code, |()| code),
        Err((message, code)) => writeln!(io::stderr(), "hccmd: {message}").map_or(code, |()| code),
    })
}

/// Returns what to print, and the exit code.
fn run(command: Option<Command>, sources: &Sources) -> Result<(String, u8), Failure> {
    let installed = |result: Result<(), install::Error>| {
        result.map(|()| String::new()).map_err(|error| (error.to_string(), error.exit_code()))
    };
    let output = match command {
        None => {
            let config = sources.load().map_err(failure(BAD_CONFIGURATION))?;
            let _flushed_on_drop = logs::start(&config.settings)
                .map_err(|error| (format!("cannot start logging: {error}"), FAILED))?;
            block_on(async { app::supervise(sources, config).await.map(|()| String::new()) })?
        }
        Some(Command::Doctor { json }) => {
            let findings = block_on(async { Ok::<_, String>(doctor(sources).await) })?;
            return Ok((
                if json { as_json(&findings)? } else { findings.as_text() },
                if findings.has_fault() { FAILED } else { 0 },
            ));
        }
        Some(Command::Plan { json }) => {
            let preview = Preview::of(&block_on(Survey::take(&load(sources)?))?.plan);
            return Ok((
                if json { as_json(&preview)? } else { preview.as_text() },
                if preview.changes.is_empty() { 0 } else { HAS_CHANGES },
            ));
        }
        Some(Command::Status) => {
            let config = load(sources)?;
            block_on(async { status(&Survey::take(&config).await?).await })?
        }
        Some(Command::Explain { object }) => {
            let config = load(sources)?;
            block_on(async { explain::explain(&Survey::take(&config).await?, &object, &config.origins) })?
        }
        Some(Command::Config(ConfigCommand::Check)) => {
            load(sources).map(|_| "The configuration is valid.\n".into())?
        }
        Some(Command::Config(ConfigCommand::Show)) => {
            let config = load(sources)?;
            table::render(["SETTING", "VALUE", "FROM"], config.origins.rows(&config.settings))
        }
        Some(Command::Config(ConfigCommand::Example)) => reference::example(),
        Some(Command::Config(ConfigCommand::Schema)) => as_json(&reference::schema())?,
        Some(Command::Install(command)) => installed(install::install(command))?,
        Some(Command::Uninstall(command)) => installed(install::uninstall(command))?,
    };
    Ok((output, 0))
}

fn load(sources: &Sources) -> Result<Config, Failure> {
    let config = inspect::load(sources).map_err(failure(BAD_CONFIGURATION))?;
    config.warnings.iter().for_each(|warning| drop(writeln!(io::stderr(), "hccmd: {warning}")));
    Ok(config)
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
