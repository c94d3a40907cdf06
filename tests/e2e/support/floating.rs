//! Services with Floating IPs.

use rig::{Launch, ServiceSpec, eventually};
use serde_json::{Value, json};

use super::{Cluster, Hurry, text};

pub const NAMED: &str = "hccmd/floating-ip";
pub const NO_AGENTS: &str = "[floating_ips]\nrequire_agent = false\n";

pub fn floating(name: &str) -> ServiceSpec {
    ServiceSpec::new(name).class("hccmd/floating-ip")
}

/// The address that a Service publishes for it.
pub fn address_of(ip: &Value) -> String {
    text(&ip["ip"]).replace("/64", "1")
}

impl Cluster {
    /// hccmd that takes every Node to hold the addresses.
    pub fn agentless(&self) -> Launch {
        self.routed().hurried().config(NO_AGENTS)
    }

    pub fn floating_ip(&self, id: &Value) -> Option<Value> {
        let mut all = self.hetzner.floating_ips().into_iter();
        all.find(|ip| ip["id"] == *id)
    }

    pub async fn published(&self, service: &str) -> Vec<String> {
        let ingress = self.ingress(service).await;
        ingress.iter().map(|entry| text(&entry["ip"])).collect()
    }

    /// Waits until the Service's first address is assigned, and returns its Floating IP.
    pub async fn held(&self, service: &str) -> Value {
        eventually(&format!("{service} has an assigned address"), async || {
            let first = self.published(service).await.into_iter().next()?;
            let mut all = self.hetzner.floating_ips().into_iter();
            all.find(|ip| address_of(ip) == first && !ip["server"].is_null())
        })
        .await
    }

    pub async fn hold(&self, spec: ServiceSpec) -> Value {
        let metadata = &self.kube.add_service(spec).await["metadata"];
        let [namespace, name] = ["namespace", "name"].map(|key| text(&metadata[key]));
        self.held(&format!("{namespace}/{name}")).await
    }

    pub async fn until_on(&self, ip: &Value, server: u64) {
        eventually(&format!("{} is on {server}", ip["name"]), async || {
            self.floating_ip(&ip["id"]).unwrap()["server"] == server
        })
        .await;
    }

    /// What the Node's agent would do.
    pub async fn report_held(&self, node: &str, addresses: &[String]) {
        let annotations = json!({"hccmd/held-addresses": addresses.join(", ")});
        let patch = json!({"metadata": {"annotations": annotations}});
        self.kube.patch_node(node, patch).await;
    }

    /// What the EndpointSlice controller would do, for a Service in `default`.
    pub async fn set_pods(&self, service: &str, ready_on: &[&str], terminating_on: &[&str]) {
        let endpoint = |node: &str, is_ready: bool| {
            let conditions = json!({"ready": is_ready, "serving": true, "terminating": !is_ready});
            let ip = format!("10.244.{}.9", &node[1..]);
            json!({"addresses": [ip], "nodeName": node, "conditions": conditions})
        };
        let ready = ready_on.iter().map(|node| endpoint(node, true));
        let terminating = terminating_on.iter().map(|node| endpoint(node, false));
        let labels = json!({"kubernetes.io/service-name": service});
        let slice = json!({
            "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
            "metadata": {"namespace": "default", "name": service, "labels": labels},
            "endpoints": ready.chain(terminating).collect::<Value>(),
        });
        self.kube.apply_yaml(&slice.to_string()).await;
    }
}
