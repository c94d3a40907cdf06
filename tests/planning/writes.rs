//! Back-off by cause, over hours that pass in no time.

use std::time::Duration;

use fixtures::{NETWORK, Scene};
use hccmd::{
    model::hetzner::{
        LoadBalancerId, Route, ServerId, Target,
        write::{Change, Write},
    },
    plan::{Blame, Outcome},
};

fn add_target(balancer: i64) -> Write {
    let target = Target::Server {
        id: ServerId(1),
        private: false,
    };
    Write::ChangeLoadBalancer(LoadBalancerId(balancer), Change::AddTarget(target))
}

fn add_route(range: u8) -> Write {
    let route = Route {
        destination: format!("10.244.{range}.0/24").parse().unwrap(),
        gateway: [10, 0, 0, range].into(),
    };
    Write::AddRoute(NETWORK, route)
}

fn refused(blame: Blame) -> Outcome {
    Outcome::Refused {
        cause: "no".into(),
        blame,
    }
}

/// Each second, tries every write that nothing holds up. Those that succeed leave `wanted`.
/// Returns how many were sent.
fn try_for(
    scene: &mut Scene,
    seconds: u32,
    wanted: &mut Vec<Write>,
    answer: impl Fn(&Write) -> Outcome,
) -> usize {
    let snapshot = &mut scene.snapshot;
    let mut sent = 0;
    for _ in 0..seconds {
        snapshot.now += Duration::from_secs(1);
        snapshot.writes.forget_old(snapshot.now);
        wanted.retain(|write| {
            if snapshot.obstacle(write).is_some() {
                return true;
            }
            sent += 1;
            let outcome = answer(write);
            snapshot.note_write(write.clone(), outcome.clone(), snapshot.now);
            outcome != Outcome::Done
        });
    }
    sent
}

#[test]
fn a_common_cause_costs_the_same_however_many_writes_it_holds_up() {
    let targets: Vec<Write> = (1..=40).map(add_target).collect();
    let routes: Vec<Write> = (1..=40).map(add_route).collect();
    for (mut wanted, outcome) in [
        (targets.clone(), refused(Blame::Token)),
        (targets.clone(), refused(Blame::Other)),
        (targets, Outcome::Failed("503".into())),
        (routes, refused(Blame::Limit)),
    ] {
        let mut scene = Scene::new(|_| {});
        try_for(&mut scene, 600, &mut wanted, |_| outcome.clone());
        let sent = try_for(&mut scene, 3600, &mut wanted, |_| outcome.clone());
        // A write that has not been tried lately may probe an outage after 10 s, not 40.
        let most = if outcome.blame().is_some() { 90 } else { 360 };
        assert!((60..=most).contains(&sent), "{outcome:?}: {sent}");

        try_for(&mut scene, 62, &mut wanted, |_| Outcome::Done);
        assert_eq!(wanted, [], "{outcome:?}");
    }
}

#[test]
fn writes_that_fail_for_reasons_of_their_own_keep_no_other_waiting_for_long() {
    for outcome in [refused(Blame::Content), Outcome::Failed("500".into())] {
        let mut scene = Scene::new(|_| {});
        let broken: Vec<Write> = (1..=5).map(add_target).collect();
        let answer = |write: &Write| {
            if broken.contains(write) {
                outcome.clone()
            } else {
                Outcome::Done
            }
        };
        let mut wanted = broken.clone();
        try_for(&mut scene, 600, &mut wanted, answer);
        wanted.push(add_target(6));
        try_for(&mut scene, 11, &mut wanted, answer);
        assert_eq!(wanted, broken, "{outcome:?}");
    }
}
