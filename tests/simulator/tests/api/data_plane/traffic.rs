//! Where connections go, and what they carry.

use std::time::Duration;

use hetzner_simulator::{DataPlane, Options, TrafficSwitches};
use serde_json::json;

use super::backend::{Backend, FIRST, SECOND};
use super::balancer::{Balancer, fast_checks, get, in_rotation_unchecked, listener, until};
use crate::client::server_target;

#[test]
fn the_data_plane_is_off_by_default_and_allows_only_loopback() {
    assert!(Options::default().data_plane.is_none());
    assert!(
        DataPlane::default()
            .allowed_targets
            .iter()
            .all(|range| range.network().is_loopback())
    );
}

#[tokio::test]
async fn connections_take_turns_among_the_targets_that_pass() {
    let (first, second) = Backend::pair().await;
    let options = fast_checks(TrafficSwitches::default());
    let balancer = Balancer::start(options, &[FIRST, SECOND], listener(first.port)).await;
    balancer.rotation_becomes(&[FIRST, SECOND]).await;
    assert_eq!(
        [balancer.get().await.unwrap(), balancer.get().await.unwrap()],
        [FIRST, SECOND]
    );

    drop(second);
    balancer.rotation_becomes(&[FIRST]).await;
    assert_eq!(
        [balancer.get().await.unwrap(), balancer.get().await.unwrap()],
        [FIRST, FIRST]
    );
    assert_eq!(
        balancer.health(0),
        json!({"listen_port": 80, "status": "healthy"})
    );
    assert_eq!(
        balancer.health(1),
        json!({"listen_port": 80, "status": "unhealthy", "detail": "layer4_no_connection"})
    );
}

#[tokio::test]
async fn a_dead_target_in_rotation_loses_its_share() {
    let (first, second) = Backend::pair().await;
    drop(second);
    let balancer = Balancer::start(
        in_rotation_unchecked(),
        &[FIRST, SECOND],
        listener(first.port),
    )
    .await;
    assert_eq!(
        [balancer.get().await, balancer.get().await],
        [Some(FIRST.to_owned()), None]
    );
    assert!(balancer.drop_reasons()[0].starts_with(SECOND));
}

#[tokio::test]
async fn an_open_connection_outlives_its_targets_fall() {
    let traffic = Backend::start(FIRST, 0).await.unwrap();
    let checked = Backend::start(FIRST, 0).await.unwrap();
    let mut listener = listener(traffic.port);
    listener["health_check"]["port"] = checked.port.into();
    let balancer =
        Balancer::start(fast_checks(TrafficSwitches::default()), &[FIRST], listener).await;
    balancer.rotation_becomes(&[FIRST]).await;
    let open = balancer.connect().await;
    // Connections are passed on in order, so this answer shows that `open` has its target.
    assert!(balancer.get().await.is_some());

    drop(checked);
    balancer.rotation_becomes(&[]).await;
    assert_eq!(balancer.get().await, None);
    assert_eq!(balancer.drop_reasons(), ["no target is in rotation"]);
    assert_eq!(get(open).await.unwrap(), FIRST);
}

#[tokio::test]
async fn an_address_outside_the_allowed_ranges_gets_neither_checks_nor_traffic() {
    let (first, second) = Backend::pair().await;
    let allowed_targets = vec![format!("{FIRST}/32").parse().unwrap()];
    let options = DataPlane {
        allowed_targets,
        ..in_rotation_unchecked()
    };
    let balancer = Balancer::start(options, &[FIRST, SECOND], listener(first.port)).await;
    assert_eq!(
        [balancer.get().await, balancer.get().await],
        [Some(FIRST.to_owned()), None]
    );
    assert!(balancer.drop_reasons()[0].ends_with("not in `allowed_targets`"));

    balancer.configure(|options| options.check_second = Duration::from_millis(20));
    balancer.act("update_service", json!({"listen_port": 80}));
    balancer.rotation_becomes(&[FIRST]).await;
    assert_eq!(second.requests(), [""; 0]);
}

#[tokio::test]
async fn traffic_carries_the_proxy_header_and_checks_do_if_switched() {
    for checks_carry_proxy_header in [false, true] {
        let backend = Backend::start(FIRST, 0).await.unwrap();
        let mut listener = listener(backend.port);
        listener["proxyprotocol"] = true.into();
        let options = fast_checks(TrafficSwitches {
            checks_carry_proxy_header,
            ..TrafficSwitches::default()
        });
        let balancer = Balancer::start(options, &[FIRST], listener).await;
        balancer.rotation_becomes(&[FIRST]).await;
        until("a check has ended", || !backend.requests().is_empty()).await;
        assert_eq!(
            backend.requests()[0].starts_with("PROXY TCP4 "),
            checks_carry_proxy_header
        );

        let client = balancer.connect().await;
        let ports = format!(
            "{} {}",
            client.local_addr().unwrap().port(),
            balancer.address.port()
        );
        get(client).await.unwrap();
        let expected =
            format!("PROXY TCP4 127.0.0.1 127.0.0.1 {ports}\r\nGET /client HTTP/1.0\r\n\r\n");
        assert!(
            backend.requests().contains(&expected),
            "{:?}",
            backend.requests()
        );
    }
}

#[tokio::test]
async fn traffic_follows_changes_to_the_listener_and_its_targets() {
    let old = Backend::start(FIRST, 0).await.unwrap();
    let new = Backend::start(FIRST, 0).await.unwrap();
    let balancer = Balancer::start(in_rotation_unchecked(), &[FIRST], listener(old.port)).await;
    balancer.act(
        "update_service",
        json!({"listen_port": 80, "destination_port": new.port}),
    );
    balancer.get().await.unwrap();
    assert_eq!((old.requests().len(), new.requests().len()), (0, 1));

    let server = balancer.sim.load_balancers()[0]["targets"][0]["server"]["id"]
        .as_u64()
        .unwrap();
    balancer.act("remove_target", server_target(server, false));
    balancer.rotation_becomes(&[]).await;
    balancer.act("delete_service", json!({"listen_port": 80}));
    until("the listener closes", || {
        balancer.sim.frontend(balancer.id, 80).is_none()
    })
    .await;
}
