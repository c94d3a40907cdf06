//! The fault campaign against the real binary, a real API server and the simulator. See
//! `docs/faults.md`.

mod rights;
mod stage;

use std::{
    ops::Range,
    sync::{Mutex, PoisonError},
    thread,
    time::Instant,
};

use campaign::History;

use self::stage::Real;

const QUICK: Range<u64> = 0..6;
const QUICK_OF_OWN_SORT: Range<u64> = 0..4;
/// A history mostly waits, but each one that is running holds an API server in memory.
const AT_ONCE: usize = 4;

#[tokio::main(flavor = "current_thread")]
async fn run(history: History) {
    let seed = history.seed;
    let began = Instant::now();
    let mut stage = Real::new(&history).await;
    if let Err(violation) = campaign::play(&mut stage, &history).await {
        // The panic also prints the logs of the processes.
        panic!("CAMPAIGN_SEEDS={seed} fails with {violation}\n{history}");
    }
    println!(
        "seed {seed} passes in {:.0?}, with {:?}",
        began.elapsed(),
        history.themes
    );
}

#[test]
fn the_daemon_survives_every_history() {
    assert_all_pass(History::generate, QUICK);
}

#[test]
fn the_daemon_survives_every_address_history() {
    assert_all_pass(History::of_addresses, QUICK_OF_OWN_SORT);
}

#[test]
fn the_daemon_survives_every_access_history() {
    assert_all_pass(History::of_access, QUICK_OF_OWN_SORT);
}

fn assert_all_pass(generate: fn(u64) -> History, quick: Range<u64>) {
    // The tests take turns, so that no more than `AT_ONCE` run.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let seeds = Mutex::new(campaign::seeds(quick).into_iter());
    let failed = Mutex::new(Vec::new());
    let next_seed = || seeds.lock().unwrap_or_else(PoisonError::into_inner).next();
    thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                while let Some(seed) = next_seed() {
                    if std::panic::catch_unwind(|| run(generate(seed))).is_err() {
                        failed.lock().unwrap().push(seed);
                    }
                }
            });
        }
    });
    assert_eq!(failed.into_inner().unwrap(), [0_u64; 0], "these seeds fail");
}
