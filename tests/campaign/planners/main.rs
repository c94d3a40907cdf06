//! The fault campaign against the planners, in one thread and in virtual time. See
//! `docs/faults.md`.
//!
//! The whole engine is the real one, with the ledger's store and the Events. Only its backend is
//! not.

mod api_server;
mod backend;
mod cloud;
mod process;
mod requests;
mod stage;
mod watch;
mod world;

use std::{collections::BTreeMap, ops::Range};

use campaign::{History, Violation};

use self::stage::InProcess;

const QUICK: Range<u64> = 0..100;
const QUICK_OF_OWN_SORT: Range<u64> = 0..30;

/// The lengths that the lists are said to have. hccmd reads a small project whole, and a large one
/// by ID, name and label.
const PAGES: [u32; 2] = [1, 40];

/// In a project of each size. A failure comes with the size that it was found in.
fn run_in_each(history: &History) -> Result<(), (Violation, u32)> {
    for pages in PAGES {
        let verdict = run(history, pages, false).0;
        verdict.map_err(|violation| (violation, pages))?;
    }
    Ok(())
}

/// Also returns what happened.
fn run(history: &History, pages: u32, is_traced: bool) -> (Result<(), Violation>, Vec<String>) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .start_paused(true)
        .build()
        .unwrap();
    runtime.block_on(async {
        let mut stage = InProcess::new(history, pages, is_traced).await;
        (
            campaign::play(&mut stage, history).await,
            stage.into_trace(),
        )
    })
}

#[test]
fn histories_that_found_faults_pass() {
    let cases = [
        (491, "two load balancers are kept for one name"),
        (1427, "a second, outdated record also lists a Service"),
        (1489, "a write to the ledger lands unanswered"),
        (
            1580,
            "the first switched target's Node is Ready and its server off",
        ),
        (
            3423,
            "a namesake follows at once on a Service that was removed by force",
        ),
        (5882, "lists miss a certificate that was just issued"),
        (
            6133,
            "lists miss a kept load balancer as its Service comes back",
        ),
    ];
    assert_each_passes(History::plain, &cases);
}

#[test]
fn themed_histories_that_found_faults_pass() {
    let cases = [
        (
            52,
            "a cluster of Robot servers deletes its last load balancer",
        ),
        (58, "a copy stands in a helper's place"),
        (
            211,
            "a Robot server and its Node are replaced under the same name",
        ),
        (
            255,
            "another namespace joins a load balancer that its host is leaving",
        ),
        (293, "a restart meets a gate that cannot open"),
        (303, "a restart meets the target of a rebuilt server"),
        (
            308,
            "a move is reverted to a load balancer that cannot serve one port",
        ),
        (507, "a Service is deleted while it moves"),
        (
            510,
            "a restart in a large project meets a Ready Node whose server is gone",
        ),
        (
            716,
            "a namesake waits for the record of a Service that was removed by force",
        ),
        (
            791,
            "a stranger takes the gateway of a Node that has lost its server",
        ),
        (
            851,
            "a restart meets the held target of a Node with k3s's provider ID",
        ),
        (
            1082,
            "the first of two Services that share a load balancer cannot be written",
        ),
        (
            1150,
            "a restart lists a pod with a shut gate before its EndpointSlices",
        ),
        (
            1636,
            "a restart meets policy Cluster and a Node with k3s's provider ID",
        ),
        (
            1882,
            "a Service is deleted while its move cannot be recorded",
        ),
        (
            1938,
            "a route whose action was overdue appears, and is then removed by hand",
        ),
        (
            2750,
            "lists miss a load balancer whose creation was overdue, and its Service is deleted",
        ),
        (
            3199,
            "a route whose action was overdue is removed before it is seen",
        ),
        (
            5191,
            "a Node without a server gets the range of one that was replaced",
        ),
        (
            6312,
            "a Service is deleted while the load balancer that it moves to is being made",
        ),
        (
            6373,
            "an invalid Service whose listener uses the helpers changes its traffic policy",
        ),
        (
            6676,
            "a warning that has changed many times comes to an end",
        ),
        (
            7029,
            "a restore brings back a Node that was deleted at the limit",
        ),
        (
            8886,
            "a restart meets a full route table and a rebuilt server",
        ),
    ];
    assert_each_passes(History::generate, &cases);
}

#[test]
fn address_histories_that_found_faults_pass() {
    let cases = [
        (19, "a restart meets an address that no Node can serve"),
        (
            95,
            "a Node joins while a Service names a stranger's address",
        ),
        (
            1493,
            "an address moves to a Node that has just been deleted",
        ),
        (
            4195,
            "lists miss what the last process ordered for a Service that has gone",
        ),
        (7836, "a Node is deleted between a move and its record"),
        (9764, "a Service leaves before a list has shown its address"),
        (9952, "a named address comes back from a stranger"),
    ];
    assert_each_passes(History::of_addresses, &cases);
}

#[test]
fn access_histories_that_found_faults_pass() {
    let cases = [
        (9, "a restart lists Nodes before certificate requests"),
        (98, "targets turn public while the NodePort changes"),
        (770, "the NodePort changes as the first target turns public"),
    ];
    assert_each_passes(History::of_access, &cases);
}

#[test]
fn the_planners_survive_every_history() {
    assert_all_pass(History::generate, QUICK);
}

#[test]
fn the_planners_survive_every_address_history() {
    assert_all_pass(History::of_addresses, QUICK_OF_OWN_SORT);
}

#[test]
fn the_planners_survive_every_access_history() {
    assert_all_pass(History::of_access, QUICK_OF_OWN_SORT);
}

fn assert_each_passes(generate: fn(u64) -> History, cases: &[(u64, &str)]) {
    for &(seed, situation) in cases {
        let verdict = run_in_each(&generate(seed));
        assert_eq!(
            verdict.map_err(|(violation, pages)| format!("{violation}, with {pages} pages")),
            Ok(()),
            "seed {seed}: {situation}"
        );
    }
}

fn assert_all_pass(generate: fn(u64) -> History, quick: Range<u64>) {
    let seeds = campaign::seeds(quick);
    let mut failures = BTreeMap::<&str, Vec<u64>>::new();
    for &seed in &seeds {
        let history = generate(seed);
        let Err((violation, pages)) = run_in_each(&history) else {
            continue;
        };
        failures.entry(violation.invariant).or_default().push(seed);
        eprintln!(
            "CAMPAIGN_SEEDS={seed} fails with {violation}\nLists have {pages} pages.\n{history}"
        );
        if seeds == [seed] {
            let short =
                campaign::shrink(history, &violation, |shorter| run(shorter, pages, false).0);
            let (verdict, trace) = run(&short, pages, true);
            let violation = verdict.expect_err("a history replays");
            eprintln!(
                "Shortened, it fails with {violation}\n{short}{}\n",
                trace.join("\n")
            );
        }
    }
    assert!(
        failures.is_empty(),
        "of {} seeds, these fail: {failures:?}",
        seeds.len()
    );
}
