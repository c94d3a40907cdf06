//! What was asked to be private or restricted is never opened while it is not.

use crate::support::*;

const FINALIZER: &str = "service.kubernetes.io/load-balancer-cleanup";

fn private(name: &str, port: u16) -> ServiceSpec {
    edge(name, port).annotation("disable-public-network", "true")
}

fn restricted() -> ServiceSpec {
    web().spec(json!({"loadBalancerSourceRanges": ["192.0.2.0/24"]}))
}

fn is_public(balancer: &Value) -> bool {
    balancer["public_net"]["enabled"] == true
}

#[tokio::test]
async fn no_listener_is_added_until_the_public_interface_is_seen_to_be_off() {
    let step = "turn the public interface off";
    for (effect, words) in [
        (Effect::Error(503, "unavailable"), step),
        (Effect::Error(422, "invalid_input"), step),
        (Effect::Error(403, "forbidden"), "The token is read-only"),
        (Effect::ActionFails("failed"), step),
    ] {
        let (cluster, [_]) = Cluster::with_nodes().await;
        let _daemon = cluster.routed().spawn();
        let balancer = cluster
            .serve(edge("web", 80).annotation("hccmd/retain", "true"))
            .await;
        cluster.remove_service("web").await;
        cluster
            .hetzner
            .inject(Fault::on("POST", "*/disable_public_interface", effect).always());

        cluster.kube.add_service(private("web", 80)).await;
        cluster
            .told("web", "PublicInterfaceOn", "It gets no listener")
            .await;
        cluster.told("web", "SyncLoadBalancerFailed", words).await;
        assert_eq!(
            (
                cluster.count("POST", "add_service"),
                cluster.ingress("web").await
            ),
            (0, vec![])
        );

        cluster.hetzner.clear_faults();
        let served = cluster.served("web").await;
        assert_eq!(
            (&served["id"], is_public(&served), private_targets(&served)),
            (&balancer["id"], false, 1)
        );
    }
}

#[tokio::test]
async fn an_adopted_load_balancer_is_made_private_if_nobody_else_needs_it_public() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let balancer = cluster.foreign_balancer("edge", &[6443]);
    let daemon = cluster.routed().hurried().spawn();
    cluster.kube.add_service(private("web", 80)).await;
    cluster
        .told(
            "web",
            "PublicInterfaceOn",
            "listeners that hccmd did not make (6443)",
        )
        .await;
    cluster.quiet().await;
    assert_eq!(
        (
            ports(&cluster.current(&balancer)),
            is_public(&cluster.current(&balancer))
        ),
        (vec![6443], true)
    );

    cluster.act(&balancer, "delete_service", json!({"listen_port": 6443}));
    assert!(!is_public(&cluster.served("web").await));
    cluster.assert_converged(daemon, cluster.routed()).await;
}

#[tokio::test]
async fn a_private_service_neither_joins_a_public_one_nor_takes_it_offline() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.routed().spawn();
    let balancer = cluster.serve(edge("public", 80)).await;
    cluster.kube.add_service(private("secret", 22)).await;
    cluster
        .told(
            "secret",
            "PublicInterfaceOn",
            "service/default/public is public on it",
        )
        .await;
    cluster.quiet().await;
    assert_eq!(
        (
            ports(&cluster.current(&balancer)),
            is_public(&cluster.current(&balancer))
        ),
        (vec![80], true)
    );

    cluster
        .kube
        .annotate("public", "disable-public-network", Some("true"))
        .await;
    assert!(!is_public(&cluster.served("secret").await));

    cluster
        .kube
        .annotate("public", "disable-public-network", Some("false"))
        .await;
    cluster
        .told("public", "SettingNotApplied", "service/default/secret")
        .await;
    cluster.quiet().await;
    assert!(!is_public(&cluster.current(&balancer)));
    cluster.remove_service("secret").await;
    cluster.until(&balancer, "it is public", is_public).await;
}

#[tokio::test]
async fn made_together_with_a_public_service_a_private_one_gets_no_listener() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster
        .kube
        .add_service(edge("a", 80).annotation("disable-public-network", "false"))
        .await;
    cluster.kube.add_service(private("b", 22)).await;
    let _daemon = cluster.routed().spawn();
    let balancer = cluster.served("a").await;
    cluster
        .told("b", "PublicInterfaceOn", "It gets no listener")
        .await;
    assert_eq!(ports(&cluster.current(&balancer)), [80]);
}

#[tokio::test]
async fn a_public_interface_turned_on_since_the_last_read_gets_no_new_port() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.routed().spawn();
    let balancer = cluster.serve(private("web", 80)).await;
    cluster.quiet().await;
    cluster.act(&balancer, "enable_public_interface", Value::Null);
    cluster
        .hetzner
        .inject(Fault::on("POST", "*/disable_public_interface", Effect::Html(503)).always());

    let two_ports = json!([{"name": "a", "port": 80}, {"name": "b", "port": 443}]);
    cluster
        .kube
        .patch_service("web", json!({"spec": {"ports": two_ports}}))
        .await;
    cluster
        .told(
            "web",
            "SyncLoadBalancerFailed",
            "turn the public interface off",
        )
        .await;
    assert!(!ports(&cluster.current(&balancer)).contains(&443));
}

#[tokio::test]
async fn what_servicelb_left_behind_opens_nothing() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let adoptable = cluster.foreign_balancer("edge", &[]);
    let adopting = edge("adopting", 80).spec(json!({"loadBalancerSourceRanges": ["192.0.2.0/24"]}));
    let left = json!({
        "metadata": {"finalizers": [FINALIZER]},
        "status": {"loadBalancer": {"ingress": [{"ip": cluster.public_ip(n1)}]}},
    });
    for (name, spec) in [("web", restricted()), ("adopting", adopting)] {
        cluster.kube.add_service(spec).await;
        cluster.kube.patch_service(name, left.clone()).await;
    }
    let _daemon = cluster.hccmd().spawn();
    for name in ["web", "adopting"] {
        cluster
            .told(
                name,
                "SourceRangesNotEnforced",
                "No load balancer is set up",
            )
            .await;
    }
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();

    cluster
        .kube
        .annotate("web", "hccmd/ignore-source-ranges", Some("true"))
        .await;
    assert_ne!(cluster.served("web").await["id"], adoptable["id"]);
    cluster
        .told("web", "EnsuringLoadBalancer", "Creating")
        .await;
}

#[tokio::test]
async fn a_running_service_with_source_ranges_gets_no_new_port_and_no_new_load_balancer() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().hurried().spawn();
    let balancer = cluster.serve(web().named_port("a", 80)).await;
    let mut spec = cluster.kube.service("web").await.unwrap()["spec"].clone();
    spec["loadBalancerSourceRanges"] = json!(["192.0.2.0/24"]);
    spec["ports"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "b", "port": 22}));
    cluster
        .kube
        .patch_service("web", json!({"spec": spec}))
        .await;
    cluster
        .told("web", "SourceRangesNotEnforced", "open to everyone")
        .await;
    cluster.quiet().await;
    assert_eq!(ports(&cluster.current(&balancer)), [80]);

    cluster.api(
        "DELETE",
        &format!("/load_balancers/{}", balancer["id"]),
        Value::Null,
    );
    cluster
        .told(
            "web",
            "SourceRangesNotEnforced",
            "No load balancer is set up",
        )
        .await;
    assert_eq!(cluster.hetzner.load_balancers().len(), 0);
}
