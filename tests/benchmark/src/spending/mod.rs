//! What is spent at Hetzner in a large project, and while something fails.

mod crowded;
mod failing;
mod robot;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use futures::future::{try_join, try_join_all};

use crate::program::Program;
use crate::table::Unit::{self, Count, Percent, Seconds, Share};
use crate::table::{markdown, verdict};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Workload {
    Autoscaler,
    Join,
    Rest,
    LowBudget,
    Limit,
    ReadOnly,
    MovingPods,
    RobotLabels,
    RobotDown,
    Refusals,
    Annotations,
}

/// One figure of a workload, and the most that it may be.
struct Line(&'static str, Unit, f64);

impl Workload {
    /// In the order in which `measure` gives their figures.
    fn lines(self) -> &'static [Line] {
        match self {
            Self::Autoscaler => &[Line(
                "300 foreign servers, 9 Nodes join: requests for each",
                Share,
                3.0,
            )],
            Self::Join => &[Line(
                "Large project, a Node joins a load balancer: requests",
                Count,
                8.0,
            )],
            Self::Rest => &[Line(
                "Large project at rest: requests an hour",
                Count,
                150.0,
            )],
            Self::LowBudget => &[Line(
                "2,000 servers, 100 requests left: a new Service",
                Seconds,
                30.0,
            )],
            Self::Limit => &[
                Line("40 Services over the limit: requests in 90 s", Count, 45.0),
                Line("… and then in an hour", Count, 600.0),
            ],
            Self::ReadOnly => &[
                Line("A read-only token: requests in 90 s", Count, 60.0),
                Line("… different warnings", Count, 1.0),
            ],
            Self::MovingPods => &[Line(
                "Pods move behind full load balancers: writes in 60 s",
                Count,
                0.0,
            )],
            Self::RobotLabels => &[Line(
                "A NotReady Robot Node is relabelled: Robot requests an hour",
                Count,
                150.0,
            )],
            Self::RobotDown => &[Line(
                "Robot hangs: a deleted Cloud server's Node goes",
                Seconds,
                5.0,
            )],
            Self::Refusals => &[Line(
                "50 refused Services, 100 Nodes replaced: memory's growth",
                Percent,
                5.0,
            )],
            Self::Annotations => &[Line(
                "2,500 unknown annotations: a new Node's delay",
                Seconds,
                0.05,
            )],
        }
    }

    async fn measure(self, program: &Program, duration: Duration) -> Result<Vec<f64>> {
        Ok(match self {
            Self::Autoscaler => vec![crowded::autoscaler(program).await?],
            Self::Join => vec![crowded::join(program).await?],
            Self::Rest => vec![crowded::rest(program, duration).await?],
            Self::LowBudget => vec![crowded::low_budget(program).await?],
            Self::Limit => failing::limit(program, duration).await?.into(),
            Self::ReadOnly => failing::read_only(program).await?.into(),
            Self::MovingPods => vec![failing::moving_pods(program).await?],
            Self::RobotLabels => vec![robot::labels(program, duration).await?],
            Self::RobotDown => vec![robot::down(program).await?],
            Self::Refusals => vec![failing::refusals(program).await?],
            Self::Annotations => vec![failing::annotations(program).await?],
        })
    }

    /// These only count requests, and mostly wait, so they share the machine.
    fn is_hourly(self) -> bool {
        matches!(self, Self::Rest | Self::Limit | Self::RobotLabels)
    }

    async fn rows(
        self,
        hccmd: &Program,
        hccm: Option<&Program>,
        duration: Duration,
    ) -> Result<Vec<[String; 5]>> {
        eprintln!("{}", self.lines()[0].0);
        let of_hccm = async {
            match hccm {
                // HCCM's address for Robot is fixed, so it cannot be given the simulator's.
                Some(hccm) if !matches!(self, Self::RobotLabels | Self::RobotDown) => {
                    self.measure(hccm, duration).await
                }
                _ => Ok(Vec::new()),
            }
        };
        let (own, theirs) = if self.is_hourly() {
            try_join(self.measure(hccmd, duration), of_hccm).await?
        } else {
            (self.measure(hccmd, duration).await?, of_hccm.await?)
        };
        let row = |(index, &Line(work, unit, most)): (usize, &Line)| {
            [
                work.into(),
                unit.show(own[index]),
                theirs.get(index).map_or("–".into(), |&one| unit.show(one)),
                unit.show(most),
                verdict(own[index] <= most),
            ]
        };
        Ok(self.lines().iter().enumerate().map(row).collect())
    }
}

/// Figures for an hour are scaled from `duration`.
pub async fn run(
    hccmd: &Program,
    hccm: Option<PathBuf>,
    only: &[Workload],
    duration: Duration,
) -> Result<String> {
    let hccm = hccm.map(Program::Hccm);
    let chosen = if only.is_empty() {
        Workload::value_variants()
    } else {
        only
    };
    let (hourly, brief): (Vec<Workload>, Vec<Workload>) =
        chosen.iter().partition(|workload| workload.is_hourly());
    let mut rows = Vec::new();
    for workload in brief {
        rows.extend(workload.rows(hccmd, hccm.as_ref(), duration).await?);
    }
    let together = hourly
        .iter()
        .map(|workload| workload.rows(hccmd, hccm.as_ref(), duration));
    rows.extend(try_join_all(together).await?.into_iter().flatten());
    Ok(markdown(["Work", "hccmd", "HCCM", "Target", "Met"], rows))
}

fn hourly(count: usize, duration: Duration) -> f64 {
    count as f64 * HOUR.as_secs_f64() / duration.as_secs_f64()
}
