//! hccmd beside HCCM, line by line, against the targets.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use crate::program::Program;
use crate::table::Unit::{Count, Mebibytes, Seconds};
use crate::table::{Unit, markdown, verdict};
use crate::workloads;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Workload {
    /// 10 Nodes and 5 Services, from the start to a restart
    Small,
    /// hccmd's 5 new Services, with inline private targets refused
    Refused,
    /// 1,000 Nodes
    Nodes,
}

#[derive(Clone, Copy)]
enum Target {
    /// This many times less than HCCM as shipped, and no more than tuned HCCM.
    Times(f64),
    Zero,
    ReportOnly,
}

struct Line {
    work: &'static str,
    unit: Unit,
    target: Target,
    /// hccmd's, then HCCM's as shipped and tuned, if they were measured.
    figures: Vec<f64>,
}

pub async fn run(hccmd: &Program, hccm: Option<PathBuf>, only: &[Workload]) -> Result<String> {
    use Target::{ReportOnly, Times, Zero};
    let rivals = hccm.map(|binary| [Program::Hccm(binary.clone()), Program::TunedHccm(binary)]);
    let programs = || [hccmd].into_iter().chain(rivals.iter().flatten());
    let runs = |workload| only.is_empty() || only.contains(&workload);

    let mut small = Vec::new();
    let mut refused = Vec::new();
    let mut large = Vec::new();
    if runs(Workload::Small) {
        for program in programs() {
            small.push(workloads::small_cluster(program).await?);
        }
    }
    if runs(Workload::Refused) {
        refused.push(workloads::new_services_step_by_step(hccmd).await?);
        // HCCM never sends inline targets, so its figures stand.
        refused.extend(small.iter().skip(1).map(|run| run.new_services));
    }
    if runs(Workload::Nodes) {
        for program in programs() {
            large.push(workloads::many_nodes(program, 1000).await?);
        }
    }

    #[rustfmt::skip]
    let lines = [
        line("Start until 10 Nodes are initialised", Seconds, Times(2.0), &small, |run| run.start_seconds),
        line("5 new Services until served", Seconds, Times(40.0), &small, |run| run.new_services.seconds),
        line("… requests", Count, Times(15.0), &small, |run| run.new_services.requests as f64),
        line("5 new Services, inline private targets refused", Seconds, ReportOnly, &refused, |run| run.seconds),
        line("… requests", Count, ReportOnly, &refused, |run| run.requests as f64),
        line("A Node joins 5 load balancers", Seconds, Times(30.0), &small, |run| run.join.seconds),
        line("… requests", Count, Times(5.0), &small, |run| run.join.requests as f64),
        line("Restart with nothing to do: requests", Count, Times(8.0), &small, |run| run.restart_requests as f64),
        line("… writes", Count, Zero, &small, |run| run.restart_writes as f64),
        line("Peak memory, up to the restart", Mebibytes, Times(5.0), &small, |run| run.usage.peak_mib),
        line("CPU, up to the restart", Seconds, Times(5.0), &small, |run| run.usage.cpu_seconds),
        line("1,000 Nodes initialised", Seconds, Times(25.0), &large, |(cost, _)| cost.seconds),
        line("… peak memory", Mebibytes, Times(4.0), &large, |(_, usage)| usage.peak_mib),
        line("… CPU", Seconds, Times(6.0), &large, |(_, usage)| usage.cpu_seconds),
    ];
    let headings = [
        "Work",
        "hccmd",
        "HCCM",
        "HCCM tuned",
        "Ratio",
        "Ratio to tuned",
        "Target",
        "Met",
    ];
    Ok(markdown(
        headings,
        lines
            .iter()
            .filter(|line| !line.figures.is_empty())
            .map(Line::cells),
    ))
}

fn line<T>(
    work: &'static str,
    unit: Unit,
    target: Target,
    runs: &[T],
    figure: fn(&T) -> f64,
) -> Line {
    Line {
        work,
        unit,
        target,
        figures: runs.iter().map(figure).collect(),
    }
}

impl Line {
    fn cells(&self) -> [String; 8] {
        let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "–".into());
        let figure =
            |column: usize| or_dash(self.figures.get(column).map(|&value| self.unit.show(value)));
        let ratio = |column: usize| {
            let ratio = self
                .figures
                .get(column)
                .map(|theirs| theirs / self.figures[0]);
            // Rounded down, so that a miss never prints as its target.
            or_dash(
                ratio
                    .filter(|ratio| ratio.is_finite())
                    .map(|ratio| format!("{:.1}x", (ratio * 10.0).floor() / 10.0)),
            )
        };
        let target = match self.target {
            Target::Times(factor) => Some(format!("{factor}x")),
            Target::Zero => Some("0".into()),
            Target::ReportOnly => None,
        };
        let met = or_dash(self.is_met().map(verdict));
        [
            self.work.into(),
            figure(0),
            figure(1),
            figure(2),
            ratio(1),
            ratio(2),
            or_dash(target),
            met,
        ]
    }

    fn is_met(&self) -> Option<bool> {
        match (self.target, self.figures.as_slice()) {
            (Target::Times(factor), &[ours, shipped, tuned]) => {
                Some(ours * factor <= shipped && ours <= tuned)
            }
            (Target::Zero, &[ours, ..]) => Some(ours == 0.0),
            _ => None,
        }
    }
}

#[test]
fn a_target_needs_its_ratio_and_no_loss_to_tuned_hccm() {
    let is_met =
        |figures: &[f64]| line("", Seconds, Target::Times(5.0), figures, |&figure| figure).is_met();
    assert_eq!(is_met(&[2.0, 10.0, 2.0]), Some(true));
    assert_eq!(is_met(&[2.0, 9.9, 2.0]), Some(false));
    assert_eq!(is_met(&[2.0, 10.0, 1.9]), Some(false));
    assert_eq!(is_met(&[2.0]), None);
}
