//! The live run against the simulator, which is all that it has ever been run against.

mod gateway;
mod rehearsal;

use clap::{CommandFactory, Parser};
use hetzner_simulator::{Behaviour, Effect, Fault, ServerSpec, TrafficSwitches};
use nix::sys::signal::Signal;

use self::rehearsal::Rehearsal;

const UNCHECKED: [&str; 6] = [
    "stuck-action-holds-lock",
    "load-balancers-count-as-members",
    "selector-overflow-refused",
    "robot-refills-steadily",
    "robot-block-cuts-connection",
    "robot-bad-login-is-403",
];

/// Each switch with its value in one run: its default first, and then the others in turn.
fn switches(turn: usize) -> Vec<(String, String)> {
    let mut command = Behaviour::command();
    command.build();
    let with_default = command.get_arguments().filter_map(|switch| {
        let default = switch.get_default_values().first()?.to_str()?.to_owned();
        let possible = switch.get_possible_values();
        let mut values: Vec<String> = possible.iter().map(|one| one.get_name().into()).collect();
        values.sort_by_key(|value| *value != default);
        Some((
            switch.get_long()?.to_owned(),
            values.get(turn % values.len().max(1))?.clone(),
        ))
    });
    with_default.collect()
}

async fn assert_finds(turn: usize, traffic: [bool; 3]) {
    let mut switches = switches(turn);
    let flags = switches
        .iter()
        .map(|(name, value)| format!("--{name}={value}"));
    let behaviour = Behaviour::parse_from(["simulator".to_owned()].into_iter().chain(flags));
    let [
        checks_carry_proxy_header,
        new_target_in_rotation,
        update_resets_health,
    ] = traffic;
    let traffic_switches = TrafficSwitches {
        checks_carry_proxy_header,
        new_target_in_rotation,
        update_resets_health,
    };
    let rehearsal = Rehearsal::new(behaviour, traffic_switches).await;
    let run = rehearsal.run(&[], "yes\n").await;
    assert!(run.has_passed, "{run}");

    let names = [
        "checks_carry_proxy_header",
        "new_target_in_rotation",
        "update_resets_health",
    ];
    switches.extend(
        names
            .into_iter()
            .zip(traffic)
            .map(|(name, is_on)| (name.into(), is_on.to_string())),
    );
    assert!(switches.len() > 30);
    for (name, value) in switches {
        let expected = if UNCHECKED.contains(&name.as_str()) {
            format!("| `{name}` |")
        } else {
            format!("| `{name}={value}` |")
        };
        assert!(
            run.table.contains(&expected),
            "{expected} is missing from\n{run}"
        );
    }
    assert_eq!(run.table.matches("not checked").count(), UNCHECKED.len());
    assert_eq!(run.table.matches("| hccmd ").count(), 5, "{run}");

    // What it said that it would make, at the simulator's price of 1.19 for each.
    assert!(
        run.log.contains("3 cx22 servers and 4 lb11 load balancers") && run.log.contains("8.330")
    );
    assert_eq!(rehearsal.made("/servers").len(), 3);
    assert!(rehearsal.made("/load_balancers").len() <= 4);
    rehearsal.assert_all_was_labelled();
    assert_eq!(rehearsal.left(), [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_finds_each_switch_at_its_default() {
    assert_finds(0, [false, false, false]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn it_finds_each_switch_at_its_second_value() {
    assert_finds(1, [true, true, true]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn it_finds_each_switch_at_its_third_value() {
    assert_finds(2, [true, false, true]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn without_a_yes_nothing_is_made() {
    let rehearsal = Rehearsal::plain().await;
    for answer in ["", "\n", "no\n"] {
        let run = rehearsal.run(&[], answer).await;
        assert!(
            !run.has_passed && run.log.contains("nothing was made"),
            "{run}"
        );
    }
    let run = rehearsal.run(&["--yes", "--location=mars"], "").await;
    assert!(
        !run.has_passed && run.log.contains("one of fsn1, "),
        "{run}"
    );
    assert_eq!(rehearsal.hetzner.writes().len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_project_that_is_not_empty_is_refused_and_never_cleaned() {
    let rehearsal = Rehearsal::plain().await;
    rehearsal.hetzner.add_server(ServerSpec::new("production"));
    let run = rehearsal.run(&["--yes"], "").await;
    assert!(
        !run.has_passed && run.log.contains("not empty: it has servers"),
        "{run}"
    );
    assert!(rehearsal.run(&["--cleanup"], "").await.has_passed);
    assert_eq!(rehearsal.hetzner.writes().len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_on_the_way_leaves_nothing() {
    let rehearsal = Rehearsal::plain().await;
    let hetzner = &rehearsal.hetzner;
    hetzner.inject(Fault::on("POST", "/load_balancers", Effect::LoseReply));
    hetzner.inject(Fault::on("DELETE", "/servers/*", Effect::Error(503, "unavailable")).times(2));
    let run = rehearsal.run(&["--yes"], "").await;
    assert!(
        !run.has_passed && run.log.contains("Nothing is left"),
        "{run}"
    );
    assert_eq!(rehearsal.made("/servers").len(), 3);
    assert_eq!(rehearsal.left(), [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn signals_leave_nothing_and_after_a_kill_one_command_does() {
    for signal in [Signal::SIGINT, Signal::SIGHUP, Signal::SIGKILL] {
        let rehearsal = Rehearsal::plain().await;
        let run = rehearsal.interrupt_with(signal).await;
        assert!(!run.has_passed, "{run}");
        if signal == Signal::SIGKILL {
            assert!(rehearsal.left().contains(&"servers"));
            assert!(rehearsal.run(&["--cleanup"], "").await.has_passed);
        }
        assert_eq!(rehearsal.left(), [""; 0], "{run}");
    }
}
