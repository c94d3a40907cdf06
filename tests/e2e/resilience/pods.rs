//! Pods that the tests play: HCCM's, and those of a Service in zero-downtime mode.

use crate::support::*;

pub const WEB_PODS: &str = "/api/v1/namespaces/default/pods";
pub const HCCM: &str = "hcloud-cloud-controller-manager";

pub fn draining(launch: Launch) -> Launch {
    launch.config("[zero_downtime]\ndetection_time = 1\nreport_lag = 0")
}

pub fn drained_service() -> ServiceSpec {
    let spec = json!({"selector": {"app": "web"}, "externalTrafficPolicy": "Local"});
    web().spec(spec).annotation("hccmd/zero-downtime", "true")
}

/// It runs on `n1` with the address `10.244.1.<host>`, and serves on for most of an hour after its
/// deletion.
pub async fn start_web_pod(cluster: &Cluster, name: &str, host: u8) {
    let container = json!({"name": "c", "image": "web", "lifecycle": {"preStop": {"exec": {"command": ["sleep", "3000"]}}}});
    let spec =
        json!({"nodeName": "n1", "containers": [container], "terminationGracePeriodSeconds": 3600});
    let pod = json!({"metadata": {"name": name, "labels": {"app": "web"}}, "spec": spec});
    cluster.kube.create(WEB_PODS, pod).await;
    let ip = format!("10.244.1.{host}");
    let ready =
        json!([{"type": "ContainersReady", "status": "True"}, {"type": "Ready", "status": "True"}]);
    let status =
        json!({"phase": "Running", "podIP": ip, "podIPs": [{"ip": ip}], "conditions": ready});
    cluster
        .kube
        .patch(
            &format!("{WEB_PODS}/{name}/status"),
            json!({"status": status}),
        )
        .await;
}

pub async fn kill_web_pod(cluster: &Cluster, name: &str) {
    cluster
        .kube
        .delete(&format!("{WEB_PODS}/{name}?gracePeriodSeconds=0"))
        .await;
}

/// The names of the pods in a helper, each with `~` if it is terminating.
pub async fn helper_pods(cluster: &Cluster, role: &str) -> Vec<String> {
    let path =
        format!("/apis/discovery.k8s.io/v1/endpointslices?labelSelector=hccmd/helper-role={role}");
    let slices = cluster.kube.list(&path).await;
    let name = |endpoint: &Value| {
        let mark = if endpoint["conditions"]["terminating"] == true {
            "~"
        } else {
            ""
        };
        text(&endpoint["targetRef"]["name"]) + mark
    };
    let mut names: Vec<String> = slices
        .iter()
        .flat_map(|slice| list(&slice["endpoints"]))
        .map(name)
        .collect();
    names.sort();
    names
}

pub async fn until_helper_pods(cluster: &Cluster, role: &str, wanted: &[&str]) {
    eventually(&format!("{role} has {wanted:?}"), async || {
        helper_pods(cluster, role).await == wanted
    })
    .await;
}

pub fn hccm_spec() -> Value {
    json!({"containers": [{"name": "c", "image": format!("hetznercloud/{HCCM}:v1.35.0")}]})
}

/// Starts the pod `hccm`, and returns its path.
pub async fn start_hccm(cluster: &Cluster, namespace: &str, spec: Value) -> String {
    cluster
        .kube
        .status_of(
            "POST",
            "/api/v1/namespaces",
            Some(json!({"metadata": {"name": namespace}})),
        )
        .await;
    let pods = format!("/api/v1/namespaces/{namespace}/pods");
    cluster
        .kube
        .create(
            &pods,
            json!({"metadata": {"name": "hccm", "labels": {"app": HCCM}}, "spec": spec}),
        )
        .await;
    cluster
        .kube
        .patch(
            &format!("{pods}/hccm/status"),
            json!({"status": {"phase": "Running"}}),
        )
        .await;
    format!("{pods}/hccm")
}
