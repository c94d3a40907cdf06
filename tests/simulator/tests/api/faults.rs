//! Injected faults.

use std::time::Duration;

use hetzner_simulator::{Api, Effect, Fault, ServerSpec};
use serde_json::{Value, json};

use crate::client::{Client, HOUR, balancer_body, length, tcp};

#[tokio::test]
async fn a_fault_skips_then_fires_a_set_number_of_times() {
    let sim = Client::start().await;
    sim.inject(
        Fault::on("*", "/serv*", Effect::Error(503, "unavailable"))
            .after(1)
            .times(2),
    );
    sim.inject(
        Fault::on("GET", "*", Effect::Html(500))
            .api(Api::Robot)
            .always(),
    );
    assert_eq!(sim.get("/networks").await.status, 200);
    for expected in [
        (200, ""),
        (503, "unavailable"),
        (503, "unavailable"),
        (200, ""),
    ] {
        assert_eq!(sim.get("/servers").await.error(), expected);
    }
}

#[tokio::test]
async fn a_fault_can_pick_one_body_until_it_is_cleared() {
    let sim = Client::start().await;
    sim.inject(
        Fault::on("POST", "/load_balancers", Effect::Html(502))
            .body_contains("cursed")
            .always(),
    );
    let create = async |name| {
        sim.post("/load_balancers", balancer_body(json!({"name": name})))
            .await
    };
    assert_eq!(create("fine").await.status, 201);
    assert!(create("cursed").await.text.starts_with("<html>"));
    assert_eq!(create("cursed").await.status, 502);
    sim.clear_faults();
    assert_eq!(create("cursed").await.status, 201);
}

#[tokio::test]
async fn a_write_lands_though_its_reply_is_lost_or_truncated() {
    let sim = Client::start().await;
    sim.inject(Fault::on("POST", "*", Effect::LoseReply));
    sim.inject(Fault::on("POST", "*", Effect::Truncate));
    let create = async || {
        sim.with_token(
            &sim.token(),
            "POST",
            "/load_balancers",
            balancer_body(json!({})),
        )
        .await
    };
    assert!(create().await.is_none());
    let truncated = create().await.unwrap();
    assert!(truncated.text.starts_with('{') && truncated.json.is_null());
    assert_eq!(sim.load_balancers().len(), 2);
}

/// No state shows that a reply is not coming, so the test outlasts the time that one would take.
const TIME_FOR_A_REPLY: Duration = Duration::from_millis(20);

#[tokio::test]
async fn a_delayed_write_lands_and_a_hanging_one_does_not() {
    for (effect, landed) in [
        (Some(Effect::Hang), 0),
        (Some(Effect::Delay(HOUR)), 1),
        (None, 1),
    ] {
        let sim = Client::start().await;
        match effect {
            Some(effect) => sim.inject(Fault::on("POST", "*", effect)),
            None => sim.configure(|options| options.latency = HOUR),
        }
        let well_after_arrival = async {
            while sim.requests().is_empty() {
                tokio::task::yield_now().await;
            }
            tokio::time::sleep(TIME_FOR_A_REPLY).await;
        };
        tokio::select! {
            biased;
            _ = sim.post("/load_balancers", balancer_body(json!({}))) => panic!("{effect:?} was answered"),
            () = well_after_arrival => assert_eq!(sim.load_balancers().len(), landed),
        }
    }
}

#[tokio::test]
async fn a_failing_action_starts_and_changes_nothing() {
    let sim = Client::start().await;
    let balancer = sim.balancer(json!({}));
    sim.inject(
        Fault::on(
            "*",
            "/load_balancers*",
            Effect::ActionFails("action_failed"),
        )
        .times(2),
    );
    sim.get("/load_balancers").await;
    let started = sim.post(&balancer.action_path("add_service"), tcp(1)).await;
    assert_eq!(started.json["action"]["status"], "running");
    assert_eq!(
        sim.post("/load_balancers", balancer_body(json!({})))
            .await
            .status,
        201
    );
    sim.finish_actions();
    let action = sim.action(&started).await;
    assert_eq!(
        (&action["status"], &action["error"]["code"]),
        (&json!("error"), &json!("action_failed"))
    );
    assert_eq!(
        (
            sim.load_balancers().len(),
            length(&balancer.state()["services"])
        ),
        (1, 0)
    );
}

#[tokio::test]
async fn a_stuck_action_shows_its_effect_and_may_hold_the_lock() {
    let sim = Client::start().await;
    sim.configure(|options| options.action_time = std::time::Duration::ZERO);
    let balancer = sim.balancer(json!({}));
    sim.inject(Fault::on(
        "POST",
        "*/attach_to_network",
        Effect::ActionNeverEnds,
    ));
    let stuck = sim
        .post(
            &balancer.action_path("attach_to_network"),
            json!({"network": sim.default_network()}),
        )
        .await;
    assert_eq!(length(&balancer.state()["private_net"]), 1);
    assert_eq!(
        sim.post(&balancer.action_path("add_service"), tcp(1))
            .await
            .error(),
        (423, "locked")
    );
    sim.switch(|behaviour| behaviour.stuck_action_holds_lock = false);
    assert_eq!(
        sim.post(&balancer.action_path("add_service"), tcp(1))
            .await
            .status,
        201
    );
    assert_eq!(sim.running_actions(), 1);
    sim.clear_faults();
    assert_eq!(sim.action(&stuck).await["status"], "success");
}

#[tokio::test]
async fn lists_can_hide_items_and_replies_can_be_rewritten() {
    let sim = Client::start().await;
    let [a, b, c] = ["a", "b", "c"].map(|name| sim.add_server(ServerSpec::new(name)));
    for id in [a, b] {
        sim.inject(Fault::on("GET", "/servers*", Effect::HideFromList(id)).always());
    }
    let hibernate = |reply: &mut Value| reply["servers"][0]["status"] = json!("hibernating");
    sim.inject(Fault::on("GET", "/servers", Effect::Rewrite(hibernate)));
    let servers = sim.get("/servers").await.json["servers"].take();
    assert_eq!(
        (length(&servers), &servers[0]["id"], &servers[0]["status"]),
        (1, &json!(c), &json!("hibernating"))
    );
    assert_eq!(sim.get(&format!("/servers/{a}")).await.status, 200);
}
