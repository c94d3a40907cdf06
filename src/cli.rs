//! The command line.

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::{
    app,
    config::{Sources, flags::Flags},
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
    /// Show what the daemon would change now, without changing it. Exits 0 for nothing, 3 for changes
    Plan {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Set this host up
    #[command(subcommand)]
    Install(install::Install),
    /// Undo `install`, leaving everything at Hetzner as it is
    #[command(subcommand)]
    Uninstall(install::Uninstall),
}

/// A message for stderr, and the exit code.
type Failure = (String, u8);

fn failure<E: Display>(code: u8) -> impl Fn(E) -> Failure {
    move |error| (error.to_string(), code)
}

pub fn main() -> ExitCode {
    let matches = Cli::command()
        .args(Flags::arguments())
        .mut_subcommand("plan", |plan| plan.args(Flags::arguments()))
        .get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let mut flags = Flags::default();
    [Some(&matches), matches.subcommand_matches("plan")]
        .into_iter()
        .flatten()
        .for_each(|matches| flags.add(matches));

    let installed = |result: Result<(), install::Error>| {
        result.map(|()| 0).map_err(|error| (error.to_string(), error.exit_code()))
    };
    let result = match cli.command {
        None => run_daemon(&Sources::of_process(flags)),
        Some(Command::Plan { json }) => show_plan(&Sources::of_process(flags), json),
        Some(Command::Install(command)) => installed(install::install(command)),
        Some(Command::Uninstall(command)) => installed(install::uninstall(command)),
    };
    ExitCode::from(result.unwrap_or_else(|(message, code)| {
        let _ = writeln!(io::stderr(), "hccmd: {message}");
        code
    }))
}

/// One thread is plenty for work that is nearly all waiting, and keeps memory small.
fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Failure> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failure(FAILED))?;
    let output = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    Ok(output)
}

fn run_daemon(sources: &Sources) -> Result<u8, Failure> {
    let config = sources.load().map_err(failure(BAD_CONFIGURATION))?;
    logs::start(&config.settings);
    block_on(app::supervise(sources, config))?.map_err(failure(FAILED))?;
    Ok(0)
}

fn show_plan(sources: &Sources, json: bool) -> Result<u8, Failure> {
    let config = sources.load().map_err(failure(BAD_CONFIGURATION))?;
    config.warnings.iter().for_each(|warning| drop(writeln!(io::stderr(), "hccmd: {warning}")));
    let preview = block_on(app::preview(config))?.map_err(failure(FAILED))?;
    let text = if json {
        serde_json::to_string_pretty(&preview).map_err(failure(FAILED))? + "\n"
    } else {
        preview.as_text()
    };
    // A closed pipe, as after `| head`, does not change the answer.
    let _ = io::stdout().write_all(text.as_bytes());
    Ok(if preview.changes.is_empty() { 0 } else { HAS_CHANGES })
}
