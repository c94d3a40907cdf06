//! The fault campaign against the planners, in one thread and in virtual time. See `docs/faults.md`.
//!
//! The planners, the snapshot, the stores, the ledger's format and the scheduler are the real ones.
//! What the engine does with sockets and tasks is stood in for here.

mod api_server;
mod cloud;
mod daemon;
mod executor;
mod ledger;
mod reads;
mod stage;
mod watch;
mod world;

use std::collections::BTreeMap;

use campaign::{History, Violation};

use self::stage::InProcess;

const QUICK: std::ops::Range<u64> = 0..100;

/// Also returns what happened.
fn run(history: &History, is_traced: bool) -> (Result<(), Violation>, Vec<String>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    runtime.block_on(async {
        let mut stage = InProcess::new(history, is_traced).await;
        (campaign::play(&mut stage, history).await, stage.into_trace())
    })
}

#[test]
fn histories_that_found_faults_pass() {
    for (seed, situation) in [
        (491, "two load balancers are kept for one name"),
        (1427, "a second, outdated record also lists a Service"),
        (1489, "a write to the ledger lands unanswered"),
        (1580, "the first switched target's Node is Ready and its server off"),
        (3423, "a namesake follows at once on a Service that was removed by force"),
        (5882, "lists miss a certificate that was just issued"),
        (6133, "lists miss a kept load balancer as its Service comes back"),
    ] {
        let verdict = run(&History::plain(seed), false).0;
        assert_eq!(verdict.map_err(|violation| violation.to_string()), Ok(()), "seed {seed}: {situation}");
    }
}

#[test]
fn the_planners_survive_every_history() {
    let seeds = campaign::seeds(QUICK);
    let mut failures = BTreeMap::<&str, Vec<u64>>::new();
    for &seed in &seeds {
        let history = History::generate(seed);
        let Err(violation) = run(&history, false).0 else { continue };
        failures.entry(violation.invariant).or_default().push(seed);
        eprintln!("CAMPAIGN_SEEDS={seed} fails with {violation}\n{history}");
        if seeds == [seed] {
            let short = campaign::shrink(history, &violation, |shorter| run(shorter, false).0);
            let (verdict, trace) = run(&short, true);
            let violation = verdict.expect_err("a history replays");
            eprintln!("Shortened, it fails with {violation}\n{short}{}\n", trace.join("\n"));
        }
    }
    assert!(failures.is_empty(), "of {} seeds, these fail: {failures:?}", seeds.len());
}
