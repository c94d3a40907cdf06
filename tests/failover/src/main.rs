//! Runs the cases on the cluster that `tests/failover/run` has built, and prints their results.

mod cases;
mod certificates;
mod client;
mod cluster;
mod firewall;
mod host;
mod trial;
mod workload;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use crate::cases::{Case, QUICK};
use crate::cluster::{Cluster, WORK};
use crate::trial::{Gaps, Stage};

#[derive(Parser)]
#[command(name = "tests/failover/run", bin_name = "tests/failover/run", about, long_about = None)]
struct Arguments {
    /// Run the control and five cases, and judge no time.
    #[arg(long, conflicts_with = "only")]
    quick: bool,
    /// Run this case. May be repeated.
    #[arg(long, value_name = "NAME", hide_possible_values = true)]
    only: Vec<Case>,
    /// Run this binary, not a build of this checkout.
    #[arg(long, value_name = "FILE")]
    hccmd: Option<PathBuf>,
    /// Keep every program's log in this directory.
    #[arg(long, value_name = "DIRECTORY")]
    logs: Option<PathBuf>,
    /// Name the cases instead of running them.
    #[arg(long)]
    list: bool,
}

fn describe(case: Case) -> (String, String) {
    let value = case.to_possible_value().unwrap_or_default();
    let help = value.get_help().map(ToString::to_string);
    (value.get_name().into(), help.unwrap_or_default())
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let cases = match &arguments.only[..] {
        _ if arguments.quick => &QUICK,
        [] => Case::value_variants(),
        chosen => chosen,
    };
    if arguments.list {
        for (name, title) in cases.iter().copied().map(describe) {
            println!("{name:<24}{title}");
        }
        return Ok(ExitCode::SUCCESS);
    }
    let finished = run(&arguments, cases).await;
    if let Some(directory) = &arguments.logs {
        keep_logs(directory)?;
    }
    if finished.is_err() {
        print_logs();
    }
    Ok(if finished? {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Returns whether every gap was within its limit.
async fn run(arguments: &Arguments, cases: &[Case]) -> Result<bool> {
    let built = std::env::current_exe()?.with_file_name("hccmd");
    let mut cluster = Cluster::start(arguments.hccmd.as_ref().unwrap_or(&built)).await?;
    let service = cases::control(&mut cluster).await.context("the control")?;
    println!("The control fails as it must: without an agent, IPv4 does not arrive.\n");
    for host in &mut cluster.hosts {
        host.restart_agent().await?;
        host.restart_daemon(&[]).await?;
    }
    let mut stage = Stage { cluster, service };
    let mut all_met = true;
    println!("| Case | Service | API, Floating IP | API, alias IP |\n|---|---|---|---|");
    for &case in cases {
        let (name, _) = describe(case);
        stage
            .reset()
            .await
            .with_context(|| format!("before {name}"))?;
        let Gaps {
            service,
            endpoint,
            alias,
        } = case.run(&mut stage).await.context(name.clone())?;
        let mut row = format!("| `{name}` |");
        for (gap, limit) in [service, endpoint, alias].into_iter().zip(case.limits()) {
            let seconds = gap.as_secs_f64();
            row += &if gap.is_zero() {
                " none".into()
            } else {
                format!(" {seconds:.1} s")
            };
            if seconds > limit && !arguments.quick {
                all_met = false;
                row += &format!(", **over {limit} s**");
            }
            row += " |";
        }
        println!("{row}");
    }
    let host = &stage.cluster.hosts[0];
    println!(
        "\nAn agent's memory peaked at {:.1} MiB, and {:.1} MiB are not the binary's pages.",
        host.agent_memory("VmHWM:")? as f64 / 1024.0,
        host.agent_memory("RssAnon:")? as f64 / 1024.0
    );
    Ok(all_met)
}

fn keep_logs(directory: &Path) -> Result<()> {
    fs::create_dir_all(directory)
        .with_context(|| format!("cannot make {}", directory.display()))?;
    for entry in fs::read_dir(format!("{WORK}/logs"))? {
        let entry = entry?;
        fs::copy(entry.path(), directory.join(entry.file_name()))?;
    }
    Ok(())
}

fn print_logs() {
    for number in 1..=3 {
        for program in ["hccmd", "agent"] {
            let log = fs::read_to_string(format!("{WORK}/logs/node-{number}-{program}.log"));
            eprintln!("== {program} on node-{number}\n{}", log.unwrap_or_default());
        }
    }
}
