//! No one object stops the controller.

use super::{pods::*, until_ready};
use crate::support::*;

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";

#[tokio::test]
async fn taints_of_any_date_are_kept_as_they_are() {
    let (cluster, [_, _]) = Cluster::with_nodes().await;
    let times = [
        "9999-12-31T23:59:59Z",
        "9999-01-01T00:00:00Z",
        "0000-01-01T00:00:00Z",
        "0001-01-01T00:00:01Z",
    ];
    let taint = |(index, time)| json!({"key": format!("t{index}"), "value": "v", "effect": "NoExecute", "timeAdded": time});
    let dated: Vec<Value> = times.into_iter().enumerate().map(taint).collect();
    let all = [
        dated.clone(),
        vec![json!({"key": CLOUD_TAINT, "effect": "NoSchedule"})],
    ]
    .concat();
    let ready = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": times[0], "lastTransitionTime": times[2]});
    let status = json!({"conditions": [ready, null], "daemonEndpoints": {"kubeletEndpoint": {"Port": i32::MIN}}});
    cluster
        .kube
        .patch_node("n1", json!({"spec": {"taints": all}, "status": status}))
        .await;
    // In UTC this is in the year 10000, which the API server can print but not read.
    let unreadable =
        json!([{"key": "t", "effect": "NoSchedule", "timeAdded": "9999-12-31T23:59:59-10:00"}]);
    cluster
        .kube
        .patch_node("n2", json!({"spec": {"taints": unreadable}}))
        .await;

    let daemon = cluster.hccmd().spawn();
    assert_eq!(
        cluster.initialised("n1").await["spec"]["taints"],
        json!(dated)
    );
    cluster.join(3).await;
    cluster.initialised("n3").await;
    until_ready(&daemon).await;
}

#[tokio::test]
async fn a_lease_with_extreme_values_is_taken_over() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let spec = json!({
        "holderIdentity": "gone", "leaseDurationSeconds": 1, "leaseTransitions": i32::MAX,
        "acquireTime": "9999-12-31T23:59:59.000000Z", "renewTime": "9999-12-31T23:59:59.000000Z",
    });
    let metadata = json!({"name": "cloud-controller-manager", "labels": {"kept": "yes"}});
    cluster
        .kube
        .create(LEASES, json!({"metadata": metadata, "spec": spec}))
        .await;
    let _daemon = cluster.hccmd().spawn();
    cluster.initialised("n1").await;
    assert_eq!(
        cluster.kube.get(LEASE).await.unwrap()["metadata"]["labels"]["kept"],
        "yes"
    );
}

#[tokio::test]
async fn odd_slices_and_endless_grace_periods_stop_no_other_pod() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let labels = json!({"endpointslice.kubernetes.io/managed-by": "hccmd"});
    let ports = json!([{"name": "a", "port": 70_000}, {"name": "b", "port": -1}, {"name": "c"}]);
    let slice = json!({"metadata": {"name": "odd", "labels": labels}, "addressType": "IPv4", "ports": ports});
    cluster
        .kube
        .create(
            "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices",
            slice,
        )
        .await;
    let mut spec = hccm_spec();
    spec["nodeName"] = json!("n1");
    spec["terminationGracePeriodSeconds"] = json!(i64::MAX);
    cluster
        .kube
        .create(
            WEB_PODS,
            json!({"metadata": {"name": "endless", "labels": {"app": "web"}}, "spec": spec}),
        )
        .await;
    cluster.kube.delete(&format!("{WEB_PODS}/endless")).await;

    let daemon = draining(cluster.hccmd()).spawn();
    cluster.kube.add_service(drained_service()).await;
    start_web_pod(&cluster, "web", 1).await;
    until_helper_pods(&cluster, "check", &["web"]).await;
    daemon
        .logged("endpointslice/default/odd: ports[0].port cannot be read")
        .await;
}

#[tokio::test]
async fn what_cannot_be_decoded_is_reported_and_keeps_what_it_has() {
    let (cluster, [n1, n2]) = Cluster::with_nodes().await;
    let gateway = cluster.api_gateway().await;
    let launch = || cluster.routed().env("KUBECONFIG", gateway.kubeconfig());
    let daemon = launch().spawn();
    let balancer = cluster.serve(web().port(8123)).await;
    let mut routes = vec![
        ("10.244.1.0/24", "10.0.0.11"),
        ("10.244.2.0/24", "10.0.0.12"),
    ];
    cluster.until_routes(&routes).await;
    cluster.quiet().await;

    gateway.replace(r#""key":"odd""#, r#""key":[]"#);
    gateway.replace(r#""port":8123"#, r#""port":81230"#);
    let taints = json!([{"key": "odd", "effect": "NoSchedule"}]);
    cluster
        .kube
        .patch_node("n2", json!({"spec": {"taints": taints}}))
        .await;
    cluster
        .told("n2", "UnreadableObject", "spec.taints[0].key")
        .await;
    daemon.stop().await;
    let _daemon = launch().spawn();
    cluster
        .told("web", "UnreadableObject", "spec.ports[0].port")
        .await;
    let n3 = cluster.join(3).await;
    routes.push(("10.244.3.0/24", "10.0.0.13"));
    cluster.until_routes(&routes).await;
    assert_eq!(
        server_targets(&cluster.serve(ServiceSpec::new("other")).await),
        [n1, n2, n3]
    );
    cluster.quiet().await;
    let kept = cluster.current(&balancer);
    assert_eq!(
        (ports(&kept), server_targets(&kept)),
        (vec![8123], vec![n1, n2])
    );

    gateway.behave();
    cluster
        .kube
        .annotate("web", "example.com/touched", Some("yes"))
        .await;
    cluster.until_targets(&balancer, &[n1, n2, n3]).await;
}
