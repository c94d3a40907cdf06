//! Waiting for the cluster or the project to reach a state.

use rig::{CLOUD_TAINT, ServiceSpec, eventually};
use serde_json::Value;

use super::{Cluster, ingress, list, ports, server_targets, taints, text};

impl Cluster {
    pub async fn initialised(&self, node: &str) -> Value {
        let untainted = |node: &Value| !taints(node).contains(&CLOUD_TAINT.to_owned());
        eventually(&format!("{node} is initialised"), async || {
            self.kube.node(node).await.filter(untainted)
        })
        .await
    }

    pub async fn node_until(&self, node: &str, what: &str, test: impl Fn(&Value) -> bool) -> Value {
        eventually(what, async || self.kube.node(node).await.filter(&test)).await
    }

    pub async fn node_gone(&self, node: &str) {
        eventually(&format!("{node} is deleted"), async || {
            self.kube.node(node).await.is_none()
        })
        .await;
    }

    /// Waits for the Service's address, and returns the load balancer that forwards to it.
    pub async fn served(&self, service: &str) -> Value {
        eventually(&format!("{service} is served"), async || {
            let service = self
                .kube
                .service(service)
                .await
                .filter(|service| !ingress(service).is_empty())?;
            let node_ports: Vec<&Value> = list(&service["spec"]["ports"])
                .iter()
                .map(|port| &port["nodePort"])
                .collect();
            let forwards = |listener: &Value| node_ports.contains(&&listener["destination_port"]);
            self.hetzner
                .load_balancers()
                .into_iter()
                .find(|balancer| list(&balancer["services"]).iter().any(forwards))
        })
        .await
    }

    pub async fn serve(&self, spec: ServiceSpec) -> Value {
        let metadata = &self.kube.add_service(spec).await["metadata"];
        self.served(&format!(
            "{}/{}",
            text(&metadata["namespace"]),
            text(&metadata["name"])
        ))
        .await
    }

    pub async fn remove_service(&self, service: &str) {
        self.kube.delete_service(service).await;
        eventually(&format!("{service} is gone"), async || {
            self.kube.service(service).await.is_none()
        })
        .await;
    }

    pub async fn until(
        &self,
        balancer: &Value,
        what: &str,
        test: impl Fn(&Value) -> bool,
    ) -> Value {
        eventually(what, async || Some(self.current(balancer)).filter(&test)).await
    }

    pub async fn until_targets(&self, balancer: &Value, servers: &[u64]) -> Value {
        self.until(balancer, &format!("targets {servers:?}"), |now| {
            server_targets(now) == servers
        })
        .await
    }

    pub async fn until_ports(&self, balancer: &Value, wanted: &[u64]) -> Value {
        self.until(balancer, &format!("ports {wanted:?}"), |now| {
            ports(now) == wanted
        })
        .await
    }

    pub async fn until_routes(&self, wanted: &[(&str, &str)]) {
        let wanted: Vec<(String, String)> = wanted
            .iter()
            .map(|&(to, via)| (to.into(), via.into()))
            .collect();
        eventually(&format!("routes {wanted:?}"), async || {
            self.hetzner.routes(self.network) == wanted
        })
        .await;
    }

    pub async fn until_unwarned(&self, service: &str) {
        self.quiet().await;
        eventually(&format!("{service} has no warning"), async || {
            let status = self.kube.service(service).await.unwrap()["status"].take();
            status["conditions"].as_array().is_none_or(Vec::is_empty)
        })
        .await;
    }

    /// Waits for an Event, and returns its message.
    pub async fn told(&self, object: &str, reason: &str, words: &str) -> String {
        eventually(
            &format!("{object} has the Event {reason} with {words:?}"),
            async || {
                let events = self.kube.events(object).await;
                events
                    .into_iter()
                    .find(|event| event.reason == reason && event.message.contains(words))
                    .map(|event| event.message)
            },
        )
        .await
    }
}
