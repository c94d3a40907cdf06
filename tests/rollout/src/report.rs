//! Judges the measurements, and prints them as a Markdown table.

use anyhow::{Error, Result};

use crate::cases::Case;
use crate::load::{REQUIRED_RATE, Tally};

pub struct Measurement {
    pub tally: Tally,
    pub api_requests: usize,
}

pub struct Outcome<'a> {
    case: &'a Case,
    measurement: Option<Measurement>,
    pub faults: Vec<String>,
}

impl<'a> Outcome<'a> {
    pub fn not_measured(case: &'a Case, error: &Error) -> Self {
        Self {
            case,
            measurement: None,
            faults: vec![format!("{error:#}")],
        }
    }

    pub fn judge(case: &'a Case, measurement: Measurement, disrupted: Result<()>) -> Self {
        let Measurement {
            tally,
            api_requests,
        } = &measurement;
        let mut faults = Vec::new();
        if let Err(error) = disrupted {
            faults.push(format!("{error:#}"));
        }
        match (tally.failures.len(), case.must_lose_requests) {
            (0, true) => {
                faults.push("the control lost no request, so the other cases prove nothing".into())
            }
            (failed @ 1.., false) => faults.push(format!("{failed} requests failed")),
            _ => {}
        }
        let rate = tally.requests as f64 / tally.duration.as_secs_f64();
        if rate < REQUIRED_RATE {
            faults.push(format!("only {rate:.0} requests a second were sent"));
        }
        if let Some(limit) = case.max_api_requests.filter(|limit| api_requests > limit) {
            faults.push(format!(
                "it cost {api_requests} API requests, and may cost {limit}"
            ));
        }
        Self {
            case,
            measurement: Some(measurement),
            faults,
        }
    }

    pub fn passed(&self) -> bool {
        self.faults.is_empty()
    }

    fn row(&self) -> String {
        let figures = self.measurement.as_ref().map_or(
            "| | | |".to_owned(),
            |Measurement {
                 tally,
                 api_requests,
             }| {
                let failed = tally.failures.len();
                let seconds = tally.duration.as_secs();
                let slowest = tally.slowest.as_millis();
                format!(
                    "{} | {failed} | {api_requests} | {seconds} s | {slowest} ms",
                    tally.requests
                )
            },
        );
        let verdict = if self.passed() { "pass" } else { "**FAIL**" };
        format!(
            "| `{}` | {} | {figures} | {verdict} |",
            self.case.name, self.case.title
        )
    }
}

pub fn print(outcomes: &[Outcome]) {
    println!(
        "\n| Case | What happens | Requests | Failed | API requests | Duration | Slowest answer | \
         Result |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|---|");
    outcomes
        .iter()
        .for_each(|outcome| println!("{}", outcome.row()));
    println!("\nCases that run at the same time each count the API requests that they share.\n");
    let failed: Vec<_> = outcomes
        .iter()
        .filter(|outcome| !outcome.passed())
        .collect();
    for outcome in &failed {
        println!(
            "FAILED {}: {}",
            outcome.case.name,
            outcome.faults.join("; ")
        );
    }
    println!(
        "{} passed, {} failed",
        outcomes.len() - failed.len(),
        failed.len()
    );
}
