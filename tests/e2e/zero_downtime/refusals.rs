//! Kubernetes refuses our writes, and the Service is served as if the mode were off.

use super::*;

const POLICIES: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
const BINDINGS: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings";
const ROLE: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles/hccmd";
const NO_SLICES: &str = "no hand-made slices";

async fn refuse_slices(cluster: &Cluster) {
    let rule = json!({
        "apiGroups": ["discovery.k8s.io"], "apiVersions": ["v1"], "resources": ["endpointslices"],
        "operations": ["CREATE", "UPDATE"],
    });
    let validation = json!({"expression": "false", "message": NO_SLICES, "reason": "Forbidden"});
    let policy =
        json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]});
    cluster
        .kube
        .create(
            POLICIES,
            json!({"metadata": {"name": "slices"}, "spec": policy}),
        )
        .await;
    let binding = json!({"policyName": "slices", "validationActions": ["Deny"]});
    cluster
        .kube
        .create(
            BINDINGS,
            json!({"metadata": {"name": "slices"}, "spec": binding}),
        )
        .await;
    until_slices_are_answered_with(cluster, 403).await;
}

async fn allow_slices(cluster: &Cluster) {
    cluster.kube.delete(&format!("{BINDINGS}/slices")).await;
    until_slices_are_answered_with(cluster, 201).await;
}

async fn until_slices_are_answered_with(cluster: &Cluster, code: u16) {
    let probe = json!({"metadata": {"name": "probe"}, "addressType": "IPv4", "endpoints": []});
    let path = format!("{SLICES}?dryRun=All");
    eventually("admission follows", async || {
        cluster
            .kube
            .status_of("POST", &path, Some(probe.clone()))
            .await
            == code
    })
    .await;
}

/// Takes away every right to one resource.
async fn revoke(cluster: &Cluster, resource: &str) {
    let role = cluster.kube.get(ROLE).await.unwrap();
    let rules: Vec<&Value> = list(&role["rules"])
        .iter()
        .filter(|rule| rule["resources"][0] != resource)
        .collect();
    cluster.kube.patch(ROLE, json!({"rules": rules})).await;
    cluster.quiet().await;
}

async fn until_warning_stands(cluster: &Cluster, words: &str) {
    eventually(&format!("the condition says {words:?}"), async || {
        let service = cluster.kube.service("web").await.unwrap();
        list(&service["status"]["conditions"])
            .iter()
            .any(|one| text(&one["message"]).contains(words))
    })
    .await;
}

#[tokio::test]
async fn a_new_load_balancer_never_uses_helpers_that_cannot_be_filled() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    refuse_slices(&cluster).await;
    let _daemon = quick(&cluster).spawn();
    cluster.kube.add_service(opted_in("Local")).await;
    start_pod(&cluster, "web", "web", 1, 8080, 30).await;

    until_wired(&cluster, "web", "web").await;
    let cause = cluster.told("web", UNAVAILABLE, NO_SLICES).await;
    assert!(!cause.contains("RBAC"), "{cause}");
    until_gate(&cluster, "web", "True", "").await;
    until_warning_stands(&cluster, "cannot be given the right endpoints").await;
    assert_eq!(cluster.count("POST", "update_service"), 0);

    allow_slices(&cluster).await;
    until_on_helpers(&cluster).await;
}

#[tokio::test]
async fn a_new_listener_never_uses_helpers_that_lack_its_port() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    let balancer = serve_one_pod(&cluster).await;
    refuse_slices(&cluster).await;
    let mut ports = cluster.kube.service("web").await.unwrap()["spec"]["ports"].clone();
    ports
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "tls", "port": 443, "targetPort": 8443}));
    let service = cluster
        .kube
        .patch_service("web", json!({"spec": {"ports": ports}}))
        .await;

    cluster.told("web", UNAVAILABLE, NO_SLICES).await;
    let now = until_wired(&cluster, "web", "web").await;
    assert_eq!(now["id"], balancer["id"]);
    assert_eq!(
        listener(&now, 443)["destination_port"],
        service["spec"]["ports"][1]["nodePort"]
    );
    let helpers_port = cluster.kube.service("web-hccmd-traffic").await.unwrap()["spec"]["ports"][1]
        ["nodePort"]
        .clone();
    assert!(
        cluster
            .hetzner
            .writes()
            .iter()
            .all(|write| write.body["destination_port"] != helpers_port)
    );
    allow_slices(&cluster).await;
}

#[tokio::test]
async fn listeners_leave_helpers_that_fall_behind_before_any_gate_opens() {
    let (cluster, [_, _]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    serve_one_pod(&cluster).await;
    refuse_slices(&cluster).await;
    cluster.hetzner.inject(
        Fault::on(
            "POST",
            "*/update_service",
            Effect::Error(503, "unavailable"),
        )
        .always(),
    );

    start_pod(&cluster, "successor", "web", 2, 8080, 30).await;
    cluster.told("web", UNAVAILABLE, NO_SLICES).await;
    until_gate(
        &cluster,
        "successor",
        "False",
        "waiting for the listeners to leave",
    )
    .await;
    cluster.hetzner.clear_faults();
    until_wired(&cluster, "web", "web").await;
    until_gate(&cluster, "successor", "True", "").await;

    allow_slices(&cluster).await;
    until_on_helpers(&cluster).await;
    assert_eq!(endpoints(&cluster, "check").await, ["n1:8080", "n2:8080"]);
}

#[tokio::test]
async fn listeners_leave_helpers_whose_pods_cannot_be_listed() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = quick(&cluster).spawn();
    serve_one_pod(&cluster).await;
    daemon.stop().await;
    revoke(&cluster, "pods").await;

    let _daemon = quick(&cluster).spawn();
    cluster
        .told("web", UNAVAILABLE, "apply hccmd's RBAC manifest")
        .await;
    until_wired(&cluster, "web", "web").await;
}

#[tokio::test]
async fn a_gate_that_cannot_be_written_is_told_of_on_the_service() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    revoke(&cluster, "pods/status").await;
    let _daemon = quick(&cluster).spawn();
    cluster.kube.add_service(opted_in("Local")).await;
    start_pod(&cluster, "web", "web", 1, 8080, 30).await;
    let message = cluster
        .told(
            "web",
            UNAVAILABLE,
            "Cannot open the readiness gate of pod default/web",
        )
        .await;
    assert!(
        message.ends_with("apply hccmd's RBAC manifest"),
        "{message}"
    );
}

#[tokio::test]
async fn a_quota_is_not_blamed_on_rbac() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let spec = json!({"selector": {"app": "web"}, "externalTrafficPolicy": "Local"});
    let service = ServiceSpec::new("rationed/web")
        .spec(spec)
        .annotation("hccmd/zero-downtime", "true");
    cluster.kube.add_service(service).await;
    let quotas = "/api/v1/namespaces/rationed/resourcequotas";
    let one = json!({"services.nodeports": "1"});
    cluster
        .kube
        .create(
            quotas,
            json!({"metadata": {"name": "ports"}, "spec": {"hard": one}}),
        )
        .await;
    cluster
        .kube
        .patch(
            &format!("{quotas}/ports/status"),
            json!({"status": {"hard": one, "used": one}}),
        )
        .await;
    cluster.quiet().await;

    let _daemon = quick(&cluster).spawn();
    let message = cluster
        .told("rationed/web", UNAVAILABLE, "exceeded quota")
        .await;
    assert!(message.ends_with("raise that ResourceQuota"), "{message}");
    cluster.served("rationed/web").await;
    cluster.kube.delete(&format!("{quotas}/ports")).await;
}

#[tokio::test]
async fn with_policy_cluster_a_check_that_falls_behind_is_left_too() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    cluster.kube.add_service(opted_in("Cluster")).await;
    until_wired(&cluster, "web", "web-hccmd-check").await;
    refuse_slices(&cluster).await;

    start_pod(&cluster, "web", "web", 1, 8080, 0).await;
    until_wired(&cluster, "web", "web").await;
    allow_slices(&cluster).await;
    until_wired(&cluster, "web", "web-hccmd-check").await;
}

#[tokio::test]
async fn a_helper_that_cannot_be_deleted_is_told_of_on_the_service() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    serve_one_pod(&cluster).await;
    let mut role = cluster.kube.get(ROLE).await.unwrap();
    role["rules"]
        .as_array_mut()
        .unwrap()
        .retain(|rule| rule["verbs"] != json!(["create", "patch", "delete"]));
    cluster.kube.replace(ROLE, role).await;

    cluster
        .kube
        .annotate("web", "hccmd/zero-downtime", None)
        .await;
    cluster
        .told(
            "web",
            UNAVAILABLE,
            "Cannot delete helper Service web-hccmd-check",
        )
        .await;
}
