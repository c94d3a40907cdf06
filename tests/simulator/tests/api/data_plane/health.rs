//! Health checks, and what the API shows of them.

use std::time::Duration;

use hetzner_simulator::{DataPlane, TrafficSwitches};
use serde_json::json;

use super::backend::{Backend, FIRST};
use super::balancer::{Balancer, NEVER, fast_checks, in_rotation_unchecked, listener, until};
use crate::client::HOUR;

fn idle_until_checked() -> TrafficSwitches {
    TrafficSwitches {
        new_target_in_rotation: false,
        ..TrafficSwitches::default()
    }
}

#[tokio::test]
async fn the_api_shows_health_late() {
    let backend = Backend::start(FIRST, 0).await.unwrap();
    let options = DataPlane {
        report_lag: HOUR,
        ..fast_checks(idle_until_checked())
    };
    let balancer = Balancer::start(options, &[FIRST], listener(backend.port)).await;
    balancer.rotation_becomes(&[FIRST]).await;
    assert_eq!(balancer.health(0)["status"], "unknown");
    balancer.configure(|options| options.report_lag = Duration::ZERO);
    assert_eq!(balancer.health(0)["status"], "healthy");
}

#[tokio::test]
async fn a_new_target_starts_in_rotation_if_switched_for_its_load_balancer() {
    let backend = Backend::start(FIRST, 0).await.unwrap();
    for (name, status, answer) in [("web", "healthy", Some(FIRST)), ("other", "unknown", None)] {
        let switches_by_name = [(name.to_owned(), in_rotation_unchecked().switches)].into();
        let options = DataPlane {
            check_second: NEVER,
            switches: idle_until_checked(),
            switches_by_name,
            ..DataPlane::default()
        };
        let balancer = Balancer::start(options, &[FIRST], listener(backend.port)).await;
        assert_eq!(balancer.health(0)["status"], status);
        assert_eq!(balancer.get().await.as_deref(), answer);
    }
}

#[tokio::test]
async fn an_update_resets_health_if_switched() {
    for (update_resets_health, status) in [(false, "healthy"), (true, "unknown")] {
        let backend = Backend::start(FIRST, 0).await.unwrap();
        let options = fast_checks(TrafficSwitches {
            update_resets_health,
            ..idle_until_checked()
        });
        let balancer = Balancer::start(options, &[FIRST], listener(backend.port)).await;
        balancer.rotation_becomes(&[FIRST]).await;

        balancer.configure(|options| options.check_second = NEVER);
        balancer.act("update_service", json!({"listen_port": 80}));
        // Once this later change shows, the update has been seen too.
        balancer.act(
            "add_service",
            json!({"protocol": "tcp", "listen_port": 81, "destination_port": backend.port}),
        );
        until("the second listener opens", || {
            balancer.sim.frontend(balancer.id, 81).is_some()
        })
        .await;
        assert_eq!(balancer.health(0)["status"], status);
    }
}

#[tokio::test]
async fn http_checks_judge_the_reply() {
    let unhealthy = |detail| json!({"listen_port": 80, "status": "unhealthy", "detail": detail});
    let mut wrong_status = unhealthy("unexpected_http_status");
    wrong_status["http_status_code"] = 200.into();
    let healthy = json!({"listen_port": 80, "status": "healthy"});
    let backend = Backend::start(FIRST, 0).await.unwrap();
    for (http, expected) in [
        (
            json!({"path": "/ping", "domain": "example.test", "response": FIRST}),
            healthy.clone(),
        ),
        (json!({"status_codes": ["404", "2*"]}), healthy),
        (json!({"status_codes": ["3??", "*1"]}), wrong_status),
        (
            json!({"response": "something else"}),
            unhealthy("unexpected_http_content"),
        ),
        (json!({"path": "/hang"}), unhealthy("layer7_timeout")),
        (json!({"tls": true}), unhealthy("unspecified")),
    ] {
        let mut listener = listener(backend.port);
        listener["health_check"]["protocol"] = "http".into();
        listener["health_check"]["http"] = http.clone();
        let balancer = Balancer::start(fast_checks(idle_until_checked()), &[FIRST], listener).await;
        until(&format!("{http} gives {expected}"), || {
            balancer.health(0) == expected
        })
        .await;
    }
    assert!(
        backend
            .requests()
            .contains(&"GET /ping HTTP/1.0\r\nHost: example.test\r\n\r\n".to_owned())
    );
}
