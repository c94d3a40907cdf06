//! Runs the cases on the cluster that `tests/rollout/run` has built, and prints their results.

mod admission;
mod cases;
mod cluster;
mod disruptions;
mod hccmd;
mod load;
mod observer;
mod report;
mod slice_order;
mod timeline;
mod trial;
mod workload;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use clap::builder::PossibleValuesParser;
use futures::future::join_all;

use crate::cases::Round;
use crate::cluster::Cluster;
use crate::report::Outcome;

#[derive(Parser)]
#[command(name = "tests/rollout/run", bin_name = "tests/rollout/run", about, long_about = None)]
struct Arguments {
    /// Run one rolling update and the control.
    #[arg(long, conflicts_with = "only")]
    quick: bool,
    /// Run this case. May be repeated.
    #[arg(long, value_name = "NAME", value_parser = case_names(), hide_possible_values = true)]
    only: Vec<String>,
    /// Keep every program's log, and each case's timeline, in this directory.
    #[arg(long, value_name = "DIRECTORY")]
    logs: Option<PathBuf>,
    /// Name the cases instead of running them.
    #[arg(long)]
    list: bool,
}

fn case_names() -> PossibleValuesParser {
    PossibleValuesParser::new(
        cases::rounds()
            .into_iter()
            .flat_map(|round| round.cases)
            .map(|case| case.name),
    )
}

impl Arguments {
    fn rounds(&self) -> Vec<Round> {
        let mut rounds = cases::rounds();
        if self.quick {
            rounds.truncate(1);
        }
        for round in &mut rounds {
            round.cases.retain(|case| {
                self.only.is_empty() || self.only.iter().any(|name| name == case.name)
            });
        }
        rounds.retain(|round| !round.cases.is_empty());
        rounds
    }
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let rounds = arguments.rounds();
    if arguments.list {
        for case in rounds.iter().flat_map(|round| &round.cases) {
            println!("{:<24}{}", case.name, case.title);
        }
        return Ok(ExitCode::SUCCESS);
    }

    let mut outcomes = Vec::new();
    let finished = run(&rounds, &mut outcomes).await;
    if let Some(directory) = &arguments.logs {
        cluster::keep_logs(directory)?;
    }
    let passed = finished.is_ok() && outcomes.iter().all(Outcome::passed);
    if !passed {
        eprintln!("hccmd's log:\n{}", hccmd::log());
    }
    report::print(&outcomes);
    finished?;
    Ok(if passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

async fn run<'a>(rounds: &'a [Round], outcomes: &mut Vec<Outcome<'a>>) -> Result<()> {
    let mut cluster = Cluster::start(rounds).await?;
    for round in rounds {
        cluster.use_proxy_mode(round.proxy_mode).await?;
        outcomes.extend(join_all(round.cases.iter().map(|case| trial::run(&cluster, case))).await);
        // Not sooner, or one case's removal would count among another's API requests.
        cluster.clear(round).await?;
    }
    Ok(())
}
