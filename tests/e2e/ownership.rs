//! Load balancers that are adopted, kept, or someone else's.

use std::time::Duration;

use hetzner_simulator::EffectsShow;

use crate::support::*;

/// As Terraform makes one for the API server, with a target of its own and one by selector.
fn terraformed(cluster: &Cluster, own_target: u64) -> Value {
    let body = json!({
        "name": "edge", "load_balancer_type": "lb11", "location": "fsn1", "network": cluster.network,
        "labels": {"managed-by": "terraform"},
        "services": [{"protocol": "tcp", "listen_port": 6443, "destination_port": 6443}],
        "targets": [
            {"type": "server", "server": {"id": own_target}, "use_private_ip": true},
            {"type": "label_selector", "label_selector": {"selector": "role=cp"}},
        ],
    });
    cluster.current(&cluster.api("POST", "/load_balancers", body)["load_balancer"])
}

fn edge(name: &str) -> ServiceSpec {
    ServiceSpec::new(name).annotation("name", "edge")
}

#[tokio::test]
async fn an_adopted_load_balancer_gets_our_listeners_and_keeps_everything_else() {
    let (cluster, [n1, n2, n3]) = Cluster::with_nodes().await;
    cluster.api(
        "PUT",
        &format!("/servers/{n2}"),
        json!({"labels": {"role": "cp"}}),
    );
    let before = terraformed(&cluster, n1);
    let daemon = cluster.routed().spawn();

    let during = cluster
        .serve(edge("web").port(80).port(6443).annotation("type", "lb21"))
        .await;
    assert_eq!(
        (ports(&during), server_targets(&during)),
        (vec![80, 6443], vec![n1, n3])
    );
    assert_eq!(
        (listener(&during, 6443), &during["labels"]),
        (listener(&before, 6443), &before["labels"])
    );
    cluster.told("web", "PortConflict", "Port 6443").await;
    cluster
        .told("web", "SettingNotApplied", "change type to lb21")
        .await;

    // Its owner's rename must not look like a wish for a second one.
    cluster.api(
        "PUT",
        &format!("/load_balancers/{}", before["id"]),
        json!({"name": "renamed"}),
    );
    cluster
        .assert_converged(daemon, cluster.routed().arg("--leader-elect=false"))
        .await;
    cluster.api(
        "PUT",
        &format!("/load_balancers/{}", before["id"]),
        json!({"name": "edge"}),
    );

    let _daemon = cluster.routed().spawn();
    cluster.remove_service("web").await;
    assert_eq!(cluster.hetzner.load_balancers(), [before]);
}

#[tokio::test]
async fn what_appears_on_an_adopted_load_balancer_after_its_service_has_gone_is_removed() {
    for action in ["*/add_service", "*/add_target"] {
        let (cluster, [n1, _]) = Cluster::with_nodes().await;
        let before = terraformed(&cluster, n1);
        cluster.hetzner.configure(|options| {
            options.behaviour.effects_show = EffectsShow::AtFinish;
            options.behaviour.stuck_action_holds_lock = false;
        });
        cluster
            .hetzner
            .inject(Fault::on("POST", action, Effect::ActionNeverEnds).times(1));
        let daemon = cluster
            .hccmd()
            .hurried()
            .env("HCCMD_HETZNER_ACTION_TIMEOUT", "1")
            .spawn();
        cluster
            .hetzner
            .inject(Fault::on("POST", action, Effect::Error(423, "locked")));
        cluster.kube.add_service(edge("web").port(80)).await;
        daemon.logged("action is still running").await;

        cluster.remove_service("web").await;
        cluster.reread("/load_balancers").await;
        drop(daemon);
        let daemon = cluster
            .hccmd()
            .hurried()
            .arg("--leader-elect=false")
            .spawn();
        cluster.reread("/load_balancers").await;
        cluster.reread("/load_balancers").await;
        cluster.hetzner.clear_faults();
        daemon.logged(": remove ").await;
        eventually("it is as its owner made it", async || {
            cluster.hetzner.load_balancers() == [before.clone()]
        })
        .await;
    }
}

#[tokio::test]
async fn an_adopted_load_balancer_that_its_owner_replaces_is_waited_for() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let first = terraformed(&cluster, n1);
    let _daemon = cluster.hccmd().hurried().spawn();
    cluster.serve(edge("web")).await;

    cluster.api(
        "DELETE",
        &format!("/load_balancers/{}", first["id"]),
        Value::Null,
    );
    cluster
        .told("web", "SyncLoadBalancerFailed", "Waiting for its owner")
        .await;
    eventually("the lost address is withdrawn", async || {
        cluster.ingress("web").await.is_empty()
    })
    .await;
    let second = terraformed(&cluster, n1);
    assert_eq!(cluster.served("web").await["id"], second["id"]);
}

#[tokio::test]
async fn stripped_labels_cause_no_second_load_balancer_and_no_write() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().hurried().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.quiet().await;
    cluster.clear_requests();
    cluster.api(
        "PUT",
        &format!("/load_balancers/{}", balancer["id"]),
        json!({"name": "imported", "labels": {}}),
    );
    cluster.hetzner.inject(
        Fault::on(
            "GET",
            "/load_balancers",
            Effect::HideFromList(balancer["id"].as_u64().unwrap()),
        )
        .times(2),
    );
    cluster.reread("/load_balancers").await;
    cluster.reread("/load_balancers").await;
    cluster.assert_no_hetzner_write();
    cluster.assert_converged(daemon, cluster.hccmd()).await;
}

#[tokio::test]
async fn what_hccm_adopted_is_not_deleted_with_the_service() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let uid = cluster.kube.add_service(edge("web")).await["metadata"]["uid"].clone();
    let body = json!({
        "name": "edge", "load_balancer_type": "lb11", "location": "fsn1", "labels": {UID_LABEL: uid, "team": "a"},
        "services": [{"protocol": "tcp", "listen_port": 80, "destination_port": 30001}],
        "targets": [{"type": "server", "server": {"id": n1}}],
    });
    let balancer = cluster.api("POST", "/load_balancers", body)["load_balancer"].clone();
    cluster
        .hetzner
        .backdate_load_balancer(balancer["id"].as_u64().unwrap(), Duration::from_secs(600));
    let _daemon = cluster.hccmd().spawn();

    cluster.served("web").await;
    cluster.remove_service("web").await;
    let left = cluster.current(&balancer);
    assert_eq!(
        (ports(&left), server_targets(&left), &left["labels"]),
        (vec![], vec![], &json!({"team": "a"}))
    );
}

#[tokio::test]
async fn a_kept_load_balancer_forwards_nothing_and_returns_with_its_addresses() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    let spec = |name: &str| match name {
        "annotated" => ServiceSpec::new(name).annotation("hccmd/retain", "true"),
        "mistyped" => ServiceSpec::new(name).annotation("name", "mistyped"),
        _ => ServiceSpec::new(name),
    };
    for name in ["annotated", "protected", "mistyped", "forced"] {
        let balancer = cluster.serve(spec(name)).await;
        let addresses = cluster.ingress(name).await;
        match name {
            // Set after hccmd's last read, so only the check before deleting can see it.
            "protected" => cluster.act(&balancer, "change_protection", json!({"delete": true})),
            "mistyped" => {
                cluster
                    .kube
                    .annotate(name, "hccmd/retain", Some("ture"))
                    .await
            }
            _ => {}
        }
        if name == "forced" {
            cluster.quiet().await;
            daemon.signal(Signal::SIGSTOP);
            cluster
                .kube
                .patch_service(name, json!({"metadata": {"finalizers": null}}))
                .await;
            cluster.remove_service(name).await;
            daemon.signal(Signal::SIGCONT);
            cluster
                .until(&balancer, "it is kept", |now| {
                    now["labels"]["hccmd/service"] == name
                })
                .await;
        } else {
            cluster.remove_service(name).await;
        }
        assert_eq!(ports(&cluster.current(&balancer)), [0; 0], "{name}");

        assert_eq!(
            cluster.serve(spec(name)).await["id"],
            balancer["id"],
            "{name}"
        );
        assert_eq!(cluster.ingress(name).await, addresses);
    }
    assert_eq!(cluster.count("DELETE", ""), 0);

    cluster
        .kube
        .annotate("annotated", "hccmd/retain", None)
        .await;
    cluster.remove_service("annotated").await;
    assert_eq!(cluster.hetzner.load_balancers().len(), 3);
    cluster.assert_converged(daemon, cluster.hccmd()).await;
}

#[tokio::test]
async fn a_restored_cluster_changes_nothing_until_it_takes_over() {
    let (cluster, [n1, _]) = Cluster::with_nodes().await;
    let prod = cluster.routed().arg("--cluster-name=prod").spawn();
    let balancer = cluster.serve(web()).await;
    let stripped = cluster.serve(ServiceSpec::new("old")).await;
    cluster.quiet().await;
    prod.stop().await;
    assert_eq!(balancer["labels"]["hccmd/cluster"], "prod");
    cluster.api(
        "PUT",
        &format!("/load_balancers/{}", stripped["id"]),
        json!({"labels": {}}),
    );
    cluster.clear_requests();

    let clone = || cluster.routed().arg("--cluster-name=staging");
    let daemon = clone().spawn();
    cluster
        .told("web", "LoadBalancerNotOurs", "hccmd/take-over-from=prod")
        .await;
    cluster.kube.delete_node("n2").await;
    cluster.remove_service("old").await;
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();

    cluster
        .kube
        .annotate("web", "hccmd/take-over-from", Some("prod"))
        .await;
    assert_eq!(
        cluster.until_targets(&balancer, &[n1]).await["labels"]["hccmd/cluster"],
        "staging"
    );
    cluster.assert_converged(daemon, clone()).await;
}

#[tokio::test]
async fn a_load_balancer_of_an_unknown_hccm_service_is_left_alone() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let body = json!({"name": "edge", "load_balancer_type": "lb11", "location": "fsn1", "labels": {UID_LABEL: "elsewhere"}});
    let balancer = cluster.api("POST", "/load_balancers", body)["load_balancer"].clone();
    let _daemon = cluster.hccmd().spawn();
    cluster.kube.add_service(edge("web")).await;
    cluster
        .told(
            "web",
            "LoadBalancerNotOurs",
            "hccmd/take-over-from=elsewhere",
        )
        .await;
    cluster.assert_no_hetzner_write();

    cluster
        .kube
        .annotate("web", "hccmd/take-over-from", Some("elsewhere"))
        .await;
    assert_eq!(cluster.served("web").await["id"], balancer["id"]);
}

#[tokio::test]
async fn another_classes_service_is_never_touched() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster
        .kube
        .add_service(ServiceSpec::new("theirs").class("example.com/other"))
        .await;
    let finalizer =
        json!({"metadata": {"finalizers": ["service.kubernetes.io/load-balancer-cleanup"]}});
    cluster.kube.patch_service("theirs", finalizer).await;
    cluster.kube.delete_service("theirs").await;
    let before = cluster.kube.service("theirs").await.unwrap();
    let _daemon = cluster.hccmd().spawn();

    cluster.serve(web()).await;
    cluster.quiet().await;
    assert_eq!(
        (
            cluster.kube.service("theirs").await,
            cluster.hetzner.load_balancers().len()
        ),
        (Some(before), 1)
    );
}
