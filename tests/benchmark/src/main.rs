//! The benchmark that `tests/benchmark/run` starts. `docs/performance.md` describes the method.

mod churn;
mod comparison;
#[path = "../../differential/hccm.rs"]
mod hccm;
mod idle;
mod program;
mod scale;
mod spending;
mod stage;
mod table;
mod usage;
mod watch;
mod workloads;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;

use comparison::Workload;
use program::Program;

/// Measures hccmd against a real API server and the Hetzner simulator, and prints Markdown.
#[derive(Parser)]
#[command(bin_name = "tests/benchmark/run")]
struct Cli {
    /// The binary to measure [default: dist/hccmd-ARCH, from packaging/build]
    #[arg(long, value_name = "PATH")]
    hccmd: Option<PathBuf>,
    /// Hetzner's controller, to compare with as shipped and tuned
    #[arg(long, value_name = "PATH", conflicts_with_all = ["scale", "idle", "churn"])]
    hccm: Option<PathBuf>,
    /// Run only these parts of the comparison
    #[arg(
        long,
        value_name = "WORK",
        value_delimiter = ',',
        conflicts_with = "mode"
    )]
    only: Vec<Workload>,
    /// Measure growth up to 5,000 Nodes, and up to 200 Services in a crowded cluster
    #[arg(long, group = "mode")]
    scale: bool,
    /// Count requests and writes while nothing changes
    #[arg(long, group = "mode", value_name = "SECONDS", num_args = 0..=1, default_missing_value = "600")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    idle: Option<u64>,
    /// Follow memory while Nodes and Services come and go
    #[arg(long, group = "mode", value_name = "SECONDS", num_args = 0..=1, default_missing_value = "1800")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    churn: Option<u64>,
    /// Count requests in a large project and while something fails; hourly figures take this long
    #[arg(long, group = "mode", value_name = "SECONDS", num_args = 0..=1, default_missing_value = "1200")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    spending: Option<u64>,
    /// Run only these parts of --spending
    #[arg(
        long,
        value_name = "WORK",
        value_delimiter = ',',
        requires = "spending"
    )]
    work: Vec<spending::Workload>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let cli = Cli::parse();
    let shipped = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("../../dist/hccmd-{}", std::env::consts::ARCH));
    let binary =
        find(&cli.hccmd.unwrap_or(shipped)).context("run packaging/build, or give --hccmd")?;
    let hccm = cli.hccm.as_deref().map(find).transpose()?;
    let hccmd = Program::Hccmd(binary.clone());
    let started = Instant::now();

    let report = if cli.scale {
        scale::run(&hccmd).await?
    } else if let Some(seconds) = cli.idle {
        idle::run(&hccmd, Duration::from_secs(seconds)).await?
    } else if let Some(seconds) = cli.churn {
        churn::run(&hccmd, Duration::from_secs(seconds)).await?
    } else if let Some(seconds) = cli.spending {
        spending::run(&hccmd, hccm, &cli.work, Duration::from_secs(seconds)).await?
    } else {
        comparison::run(&hccmd, hccm, &cli.only).await?
    };
    println!("{report}");
    println!(
        "Measured {} in {} s, on {} cores{}.",
        binary.display(),
        started.elapsed().as_secs(),
        std::thread::available_parallelism()?,
        if cfg!(debug_assertions) {
            ", with an unoptimised simulator"
        } else {
            ""
        },
    );
    Ok(())
}

fn find(binary: &Path) -> Result<PathBuf> {
    binary
        .canonicalize()
        .with_context(|| format!("cannot find {}", binary.display()))
}
