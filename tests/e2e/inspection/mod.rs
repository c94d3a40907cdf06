//! The commands that only look: `doctor`, `status`, `explain` and `config`.

mod config;
mod doctor;
mod pending;
mod status;

use rig::Finished;

/// With single spaces, so that column widths do not matter.
#[track_caller]
fn assert_lines(finished: &Finished, expected: &[&str]) {
    let lines: Vec<String> = finished
        .stdout
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    for words in expected {
        assert!(
            lines.iter().any(|line| line.contains(words)),
            "{words:?} in\n{}{}",
            finished.stdout,
            finished.stderr
        );
    }
}
