//! Builds a recorded world again. The APIs choose IDs, UIDs and addresses, so each is replaced
//! throughout the recording as soon as the new one is known. Nothing else is changed.

use crate::support::*;

struct Recording(Value);

impl Recording {
    fn count(&self, kind: &str) -> usize {
        list(&self.0[kind]).len()
    }

    fn replace_text(&mut self, old: &str, new: &str) {
        self.0 = serde_json::from_str(&self.0.to_string().replace(old, new)).unwrap();
    }

    /// The ID and the public addresses of a server, a certificate or a load balancer.
    fn replace_resource(&mut self, old: &Value, new: &Value) {
        for field in ["/id", "/public_net/ipv4/ip", "/public_net/ipv6/ip"] {
            if let (Some(old), Some(new)) = (old.pointer(field), new.pointer(field)) {
                self.replace_text(&old.to_string(), &new.to_string());
            }
        }
    }

    fn replace_uid(&mut self, old: &Value, new: &Value) {
        let [old, new] = [old, new].map(|object| text(&object["metadata"]["uid"]));
        let default_name = |uid: &str| format!("a{}", &uid.replace('-', "")[..31]);
        self.replace_text(&old, &new);
        self.replace_text(&default_name(&old), &default_name(&new));
    }
}

const KINDS: [(&str, &str); 4] = [
    ("nodes", "/api/v1/nodes"),
    ("pods", "/api/v1/namespaces/default/pods"),
    ("services", "/api/v1/namespaces/default/services"),
    (
        "slices",
        "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices",
    ),
];

pub async fn restore(cluster: &Cluster, stored: Value) {
    let mut recording = Recording(stored);
    recording.replace_text(
        &recording.0["network"].to_string(),
        &cluster.network.to_string(),
    );
    let servers = cluster.api("GET", "/servers", Value::Null);
    for (index, new) in list(&servers["servers"]).iter().enumerate() {
        recording.replace_resource(&recording.0["servers"][index].clone(), new);
    }
    for (kind, path) in KINDS {
        for index in 0..recording.count(kind) {
            let old = recording.0[kind][index].clone();
            recording.replace_uid(&old, &create(cluster, path, old.clone()).await);
        }
    }
    restore_hetzner(cluster, &mut recording).await;
    for (kind, path) in &KINDS[..3] {
        for object in list(&recording.0[kind]) {
            let path = format!("{path}/{}/status", text(&object["metadata"]["name"]));
            cluster
                .kube
                .patch(&path, json!({"status": object["status"]}))
                .await;
        }
    }
    let ledger =
        json!({"metadata": {"name": "hccmd-ledger", "annotations": recording.0["ledger"]}});
    cluster
        .kube
        .create(LEDGER.trim_end_matches("/hccmd-ledger"), ledger)
        .await;
}

async fn create(cluster: &Cluster, path: &str, mut object: Value) -> Value {
    let built_in = cluster
        .kube
        .get(&format!("{path}/{}", text(&object["metadata"]["name"])))
        .await;
    object["metadata"]["uid"] = Value::Null;
    match built_in {
        Some(existing) => existing,
        None => cluster.kube.create(path, object).await,
    }
}

async fn restore_hetzner(cluster: &Cluster, recording: &mut Recording) {
    for route in list(&recording.0["routes"]) {
        let path = format!("/networks/{}/actions/add_route", cluster.network);
        cluster.api(
            "POST",
            &path,
            json!({"destination": route[0], "gateway": route[1]}),
        );
    }
    for index in 0..recording.count("certificates") {
        let old = recording.0["certificates"][index].clone();
        let body = json!({"name": old["name"], "type": old["type"], "labels": old["labels"], "domain_names": old["domain_names"]});
        recording.replace_resource(
            &old,
            &cluster.api("POST", "/certificates", body)["certificate"],
        );
    }
    for index in 0..recording.count("load_balancers") {
        let old = recording.0["load_balancers"][index].clone();
        let body = json!({
            "name": old["name"], "labels": old["labels"], "services": old["services"], "targets": old["targets"],
            "public_interface": old["public_net"]["enabled"], "network": old["private_net"][0]["network"],
            "load_balancer_type": "lb11", "location": "fsn1",
        });
        let new = cluster.current(&cluster.api("POST", "/load_balancers", body)["load_balancer"]);
        assert_eq!(new["private_net"], old["private_net"]);
        recording.replace_resource(&old, &new);
    }
}
