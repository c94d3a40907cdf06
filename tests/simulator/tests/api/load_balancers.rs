//! A load balancer's life, its locks and its network.

use hetzner_simulator::{BusyCode, EffectsShow, InlinePrivateTargets, ServerSpec};
use serde_json::{Value, json};

use crate::client::{Client, HOUR, balancer_body, length, outcome, server_target, tcp};

#[tokio::test]
async fn a_running_action_locks_only_its_own_resource() {
    let sim = Client::start().await;
    let busy = sim.balancer(json!({}));
    let idle = sim.balancer(json!({}));
    let add = busy.action_path("add_service");
    let started = sim.post(&add, tcp(1)).await;
    assert_eq!(
        (started.status, &started.json["action"]["status"]),
        (201, &json!("running"))
    );
    assert_eq!(sim.post(&add, tcp(2)).await.error(), (423, "locked"));
    assert_eq!(
        sim.send("DELETE", &busy.path(), Value::Null).await.error(),
        (423, "locked")
    );
    sim.switch(|behaviour| behaviour.busy_code = BusyCode::Conflict);
    assert_eq!(
        sim.send("PUT", &busy.path(), json!({"name": "x"}))
            .await
            .error(),
        (409, "conflict")
    );
    assert_eq!(
        sim.post(&idle.action_path("add_service"), tcp(1))
            .await
            .status,
        201
    );
    assert_eq!(
        length(&sim.get("/load_balancers/actions?status=running").await.json["actions"]),
        2
    );
    sim.finish_actions();
    let polled = sim
        .get(&format!(
            "/actions?id={}&id=1",
            started.json["action"]["id"]
        ))
        .await
        .json;
    assert_eq!(
        (length(&polled["actions"]), &polled["actions"][0]["status"]),
        (1, &json!("success"))
    );
    assert_eq!(sim.post(&add, tcp(2)).await.status, 201);
}

#[tokio::test]
async fn effects_show_when_the_action_starts_or_finishes() {
    for (shown, at_first) in [(EffectsShow::AtStart, 1), (EffectsShow::AtFinish, 0)] {
        let sim = Client::start().await;
        sim.switch(|behaviour| behaviour.effects_show = shown);
        let created = sim
            .post(
                "/load_balancers",
                balancer_body(json!({"services": [tcp(1)]})),
            )
            .await
            .json;
        assert_eq!(length(&created["load_balancer"]["services"]), at_first);
        assert_eq!(
            created["load_balancer"]["public_net"]["ipv4"]["ip"].is_string(),
            at_first == 1
        );
        sim.finish_actions();
        assert_eq!(length(&sim.load_balancers()[0]["services"]), 1);
    }
}

#[tokio::test]
async fn creation_checks_name_type_place_and_quota() {
    let sim = Client::start().await;
    sim.configure(|options| options.load_balancer_quota = 2);
    sim.balancer(json!({"name": "taken", "load_balancer_type": 2}));
    for (fields, expected) in [
        (json!({"name": "taken"}), "409 uniqueness_error"),
        (json!({"name": "x".repeat(129)}), "invalid name"),
        (
            json!({"load_balancer_type": "lb99"}),
            "invalid load_balancer_type",
        ),
        (json!({"location": null}), "invalid location"),
        (json!({"network_zone": "eu-central"}), "invalid location"),
        (json!({"network": 1}), "404 not_found"),
        (
            json!({"services": [tcp(1), {"protocol": "udp"}]}),
            "invalid services[1].protocol",
        ),
    ] {
        assert_eq!(outcome(sim.create_balancer(fields)), expected);
    }
    sim.with_token(
        &sim.other_project_token(),
        "POST",
        "/load_balancers",
        balancer_body(json!({})),
    )
    .await;
    assert_eq!(
        outcome(sim.create_balancer(json!({}))),
        "403 resource_limit_exceeded"
    );
    assert_eq!(sim.load_balancers().len(), 1);
}

#[tokio::test]
async fn inline_private_targets_are_accepted_refused_or_ignored() {
    let sim = Client::start().await;
    let network = sim.default_network();
    let server = sim.add_server(ServerSpec::new("a").private_ip(network, "10.0.0.2"));
    let create = |mode| {
        sim.switch(|behaviour| behaviour.inline_private_targets = mode);
        let fields = json!({"network": network, "targets": [server_target(server, true)]});
        sim.create_balancer(fields)
            .map(|balancer| length(&balancer.state()["targets"]))
    };
    assert_eq!(create(InlinePrivateTargets::Accepted), Ok(1));
    assert_eq!(create(InlinePrivateTargets::Ignored), Ok(0));
    assert_eq!(
        outcome(create(InlinePrivateTargets::Refused)),
        "422 load_balancer_not_attached_to_network"
    );
}

#[tokio::test]
async fn deletion_is_an_action_that_protection_prevents() {
    let sim = Client::start().await;
    let balancer = sim.balancer(json!({}));
    balancer.act("change_protection", json!({"delete": true}));
    assert_eq!(
        sim.send("DELETE", &balancer.path(), Value::Null)
            .await
            .error(),
        (423, "protected")
    );
    balancer.act("change_protection", json!({"delete": false}));
    let deleted = sim.send("DELETE", &balancer.path(), Value::Null).await;
    assert_eq!(
        (deleted.status, &deleted.json["action"]["command"]),
        (201, &json!("delete_load_balancer"))
    );
    assert_eq!(sim.get(&balancer.path()).await.error(), (404, "not_found"));
}

#[tokio::test]
async fn a_type_limits_services_and_cannot_shrink_below_them() {
    let sim = Client::start().await;
    let balancer = sim.balancer(json!({"services": (1..=5).map(tcp).collect::<Value>()}));
    assert_eq!(
        balancer.act("add_service", tcp(6)),
        "403 resource_limit_exceeded"
    );
    assert_eq!(
        balancer.act("change_type", json!({"load_balancer_type": "lb21"})),
        "ok"
    );
    assert_eq!(balancer.act("add_service", tcp(6)), "ok");
    assert_eq!(
        balancer.act("change_type", json!({"load_balancer_type": "lb11"})),
        "422 invalid_load_balancer_type"
    );
    assert_eq!(balancer.state()["load_balancer_type"]["max_targets"], 75);
    sim.switch(|behaviour| behaviour.usual_type_limits = false);
    assert_eq!(balancer.state()["load_balancer_type"]["max_targets"], 50);
}

#[tokio::test]
async fn attaching_needs_a_free_address_in_the_same_zone() {
    let sim = Client::start().await;
    let network = sim.default_network();
    sim.add_server(
        ServerSpec::new("a")
            .private_ip(network, "10.0.0.2")
            .alias_ip(network, "10.0.0.3"),
    );
    let balancer = sim.balancer(json!({}));
    let attach = |ip| balancer.act("attach_to_network", json!({"network": network, "ip": ip}));
    for taken in ["10.0.0.1", "10.0.0.2", "10.0.0.3", "10.9.0.1"] {
        assert_eq!(attach(taken), "422 ip_not_available");
    }
    assert_eq!(attach("10.0.0.4"), "ok");
    assert_eq!(attach("10.0.0.5"), "422 load_balancer_already_attached");
    assert_eq!(sim.network(network)["load_balancers"], json!([balancer.id]));
    let overseas = sim.create_balancer(json!({"location": "ash", "network": network}));
    assert_eq!(outcome(overseas), "422 no_subnet_available");
}

#[tokio::test]
async fn detaching_drops_private_targets_or_is_refused_and_may_show_late() {
    let sim = Client::start().await;
    let network = sim.default_network();
    let server = sim.add_server(ServerSpec::new("a").private_ip(network, "10.0.0.2"));
    let balancer =
        sim.balancer(json!({"network": network, "targets": [server_target(server, true)]}));
    let detach = |drops| {
        sim.switch(|behaviour| behaviour.detach_drops_private_targets = drops);
        balancer.act("detach_from_network", json!({"network": network}))
    };
    assert_eq!(detach(false), "invalid network");
    assert_eq!(detach(true), "ok");
    assert_eq!(
        (
            &balancer.state()["targets"],
            &balancer.state()["private_net"]
        ),
        (&json!([]), &json!([]))
    );
    sim.configure(|options| options.detach_lag = HOUR);
    assert_eq!(balancer.state()["private_net"][0]["network"], network);
}

#[tokio::test]
async fn a_private_load_balancer_may_be_created_before_it_is_attached() {
    let sim = Client::start().await;
    let balancer = sim.balancer(json!({"public_interface": false}));
    assert_eq!(balancer.state()["public_net"]["enabled"], false);
    assert_eq!(
        balancer.act(
            "attach_to_network",
            json!({"network": sim.default_network()})
        ),
        "ok"
    );
}

#[tokio::test]
async fn the_public_interface_goes_off_only_when_unused_and_keeps_its_addresses() {
    let sim = Client::start().await;
    let target = server_target(sim.add_server(ServerSpec::new("a")), false);
    let balancer = sim.balancer(json!({"targets": [target]}));
    let disable = || balancer.act("disable_public_interface", Value::Null);
    assert_eq!(disable(), "422 load_balancer_not_attached_to_network");
    balancer.act(
        "attach_to_network",
        json!({"network": sim.default_network()}),
    );
    assert_eq!(disable(), "422 targets_without_use_private_ip");
    balancer.act("remove_target", target.clone());
    assert_eq!(disable(), "ok");
    assert!(balancer.state()["public_net"]["ipv4"]["ip"].is_string());
    assert_eq!(
        balancer.act("add_target", target),
        "422 load_balancer_public_interface_disabled"
    );
}

#[tokio::test]
async fn reverse_dns_needs_an_explicit_name_or_null() {
    let sim = Client::start().await;
    let balancer = sim.balancer(json!({}));
    let ip = balancer.state()["public_net"]["ipv4"]["ip"].take();
    assert_eq!(
        balancer.act("change_dns_ptr", json!({"ip": ip})),
        "invalid dns_ptr"
    );
    assert_eq!(
        balancer.act(
            "change_dns_ptr",
            json!({"ip": ip, "dns_ptr": "example.com."})
        ),
        "invalid dns_ptr"
    );
    assert_eq!(
        balancer.act(
            "change_dns_ptr",
            json!({"ip": "192.0.2.1", "dns_ptr": null})
        ),
        "invalid ip"
    );
    for name in [json!("example.com"), Value::Null] {
        assert_eq!(
            balancer.act("change_dns_ptr", json!({"ip": ip, "dns_ptr": name})),
            "ok"
        );
        assert_eq!(balancer.state()["public_net"]["ipv4"]["dns_ptr"], name);
    }
}

#[tokio::test]
async fn backdating_moves_the_creation_time() {
    let sim = Client::start().await;
    let balancer = sim.balancer(json!({}));
    let created = || {
        balancer.state()["created"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
    };
    let before = created();
    sim.backdate_load_balancer(balancer.id, HOUR);
    assert_eq!(created(), before - HOUR);
}
