//! Has the released binary store one of each mark, and collects what it left.

use std::path::Path;

use super::{launch, scenery};
use crate::support::*;

/// Far from the replay's, so that an ID can be replaced wherever it occurs.
const FIRST_ID: u64 = 7_000_001;
const PODS: &str = "/api/v1/namespaces/default/pods";

pub async fn record(binary: &Path) -> Value {
    let cluster = scenery(FIRST_ID).await;
    let doomed = cluster.join(4).await;
    let node = |n: u8| NodeSpec::new(&format!("n{n}")).pod_cidr(&format!("10.244.{n}.0/24"));
    for spec in [
        node(1),
        node(2).untainted().node_ip("10.0.0.12"),
        node(3)
            .untainted()
            .provider_id("k3s://n3")
            .node_ip("10.0.0.13"),
        NodeSpec::new("metal").node_ip("10.0.1.5"),
    ] {
        cluster.kube.add_node(spec).await;
    }
    cluster.foreign_balancer("terraform", &[6443]);
    let daemon = launch(&cluster).program(binary).spawn();
    cluster.initialised("n4").await;
    cluster.hetzner.delete_server(doomed);
    cluster.kube.set_ready("n4", false).await;
    cluster.node_gone("n4").await;

    add_services(&cluster).await;
    cluster.quiet().await;
    daemon.stop().await;
    collect(&cluster).await
}

async fn add_services(cluster: &Cluster) {
    let named = |service: &str, name: &str| ServiceSpec::new(service).annotation("name", name);
    let secure = ServiceSpec::new("secure")
        .port(443)
        .annotation("protocol", "https")
        .annotation("certificate-type", "managed")
        .annotation("http-managed-certificate-domains", "example.com");
    for spec in [
        web().annotation("hccmd/retain", "true"),
        named("away", "kept").annotation("hccmd/retain", "true"),
        edge("host", 80).annotation("hccmd/retain", "true"),
        edge("guest", 22),
        named("adopting", "terraform"),
        named("proxied", "proxied").annotation("uses-proxyprotocol", "true"),
        ServiceSpec::new("private").annotation("disable-public-network", "true"),
        secure,
    ] {
        cluster.serve(spec).await;
    }
    cluster.remove_service("away").await;
    cluster.remove_service("host").await;

    let local = json!({"selector": {"app": "web"}, "externalTrafficPolicy": "Local"});
    cluster
        .kube
        .add_service(
            ServiceSpec::new("draining")
                .annotation("hccmd/zero-downtime", "true")
                .spec(local),
        )
        .await;
    let container =
        json!({"name": "c", "image": "web", "lifecycle": {"preStop": {"sleep": {"seconds": 30}}}});
    let gates = json!([{"conditionType": "hccmd/load-balancer-ready"}]);
    let spec = json!({"nodeName": "n1", "containers": [container], "readinessGates": gates});
    cluster
        .kube
        .create(
            PODS,
            json!({"metadata": {"name": "web", "labels": {"app": "web"}}, "spec": spec}),
        )
        .await;
    let ready = json!([{"type": "ContainersReady", "status": "True"}]);
    let status = json!({"phase": "Running", "podIP": "10.244.1.5", "conditions": ready});
    cluster
        .kube
        .patch(&format!("{PODS}/web/status"), json!({"status": status}))
        .await;
    eventually("the gate is open", async || {
        let pod = cluster.kube.get(&format!("{PODS}/web")).await.unwrap();
        list(&pod["status"]["conditions"])
            .iter()
            .any(|one| one["reason"] == "LoadBalancerReady")
    })
    .await;
}

async fn collect(cluster: &Cluster) -> Value {
    let objects = async |path: &str| -> Vec<Value> {
        let mut objects = cluster.kube.list(path).await;
        // In the order of their making, so that an owner comes before what it owns.
        objects.sort_by_key(|object| object["metadata"]["ownerReferences"].is_array());
        for object in &mut objects {
            let metadata = object["metadata"].as_object_mut().unwrap();
            metadata.retain(|field, _| {
                !["managedFields", "resourceVersion", "generation"].contains(&field.as_str())
            });
        }
        objects
    };
    let only = |mut resources: Vec<Value>, fields: &[&str]| {
        for resource in &mut resources {
            resource
                .as_object_mut()
                .unwrap()
                .retain(|field, _| fields.contains(&field.as_str()));
        }
        resources
    };
    let mut balancers = only(
        cluster.hetzner.load_balancers(),
        &[
            "id",
            "name",
            "labels",
            "public_net",
            "private_net",
            "services",
            "targets",
        ],
    );
    for balancer in &mut balancers {
        let targets = only(
            list(&balancer["targets"]).to_vec(),
            &["type", "server", "ip", "use_private_ip"],
        );
        balancer["targets"] = json!(targets);
    }
    let servers = list(&cluster.api("GET", "/servers", Value::Null)["servers"]).to_vec();
    json!({
        "network": cluster.network,
        "routes": cluster.hetzner.routes(cluster.network),
        "servers": only(servers, &["id", "name", "public_net"]),
        "certificates": only(cluster.hetzner.certificates(), &["id", "name", "type", "labels", "domain_names"]),
        "load_balancers": balancers,
        "nodes": objects("/api/v1/nodes").await,
        "pods": objects(PODS).await,
        "services": objects("/api/v1/services").await,
        "slices": objects("/apis/discovery.k8s.io/v1/endpointslices?labelSelector=hccmd/helper-of").await,
        "ledger": cluster.kube.get(LEDGER).await.unwrap()["metadata"]["annotations"],
    })
}
