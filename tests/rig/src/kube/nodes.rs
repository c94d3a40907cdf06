//! Nodes, as a kubelet would register them.

use serde_json::{Value, json};

use super::Kube;

/// What a kubelet puts on its Node until a cloud controller has initialised it.
pub const CLOUD_TAINT: &str = "node.cloudprovider.kubernetes.io/uninitialized";

#[derive(Clone, Debug)]
#[must_use]
pub struct NodeSpec(Value);

impl NodeSpec {
    /// A Ready Node with the cloud taint and a Hostname address.
    pub fn new(name: &str) -> Self {
        Self(json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": { "name": name },
            "spec": {
                "podCIDRs": [],
                "taints": [{ "key": CLOUD_TAINT, "value": "true", "effect": "NoSchedule" }],
            },
            "status": {
                "addresses": [{ "type": "Hostname", "address": name }],
                "conditions": [ready_condition(true)],
            },
        }))
    }

    /// Removes the cloud taint only.
    pub fn untainted(mut self) -> Self {
        self.list("/spec/taints")
            .retain(|taint| taint["key"] != CLOUD_TAINT);
        self
    }

    pub fn not_ready(mut self) -> Self {
        self.0["status"]["conditions"] = json!([ready_condition(false)]);
        self
    }

    pub fn provider_id(mut self, id: &str) -> Self {
        self.0["spec"]["providerID"] = id.into();
        self
    }

    /// Call it twice for a dual-stack Node.
    pub fn pod_cidr(mut self, range: &str) -> Self {
        self.list("/spec/podCIDRs").push(range.into());
        self.0["spec"]["podCIDR"] = self.0["spec"]["podCIDRs"][0].clone();
        self
    }

    /// What the kubelet's `--node-ip` does. It takes one address, or two with a comma between.
    pub fn node_ip(self, addresses: &str) -> Self {
        let node = self.annotation("alpha.kubernetes.io/provided-node-ip", addresses);
        addresses
            .split(',')
            .fold(node, |node, address| node.address("InternalIP", address))
    }

    pub fn address(mut self, kind: &str, address: &str) -> Self {
        self.list("/status/addresses")
            .push(json!({ "type": kind, "address": address }));
        self
    }

    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.0["metadata"]["labels"][key] = value.into();
        self
    }

    pub fn annotation(mut self, key: &str, value: &str) -> Self {
        self.0["metadata"]["annotations"][key] = value.into();
        self
    }

    /// Adds a `NoSchedule` taint.
    pub fn taint(mut self, key: &str) -> Self {
        self.list("/spec/taints")
            .push(json!({ "key": key, "effect": "NoSchedule" }));
        self
    }

    fn list(&mut self, pointer: &str) -> &mut Vec<Value> {
        self.0
            .pointer_mut(pointer)
            .and_then(Value::as_array_mut)
            .expect("`new` makes every list")
    }
}

impl Kube {
    pub async fn add_node(&self, node: NodeSpec) -> Value {
        self.create("/api/v1/nodes", node.0).await
    }

    pub async fn node(&self, name: &str) -> Option<Value> {
        self.get(&path(name)).await
    }

    /// A merge patch, which may include `status`.
    pub async fn patch_node(&self, name: &str, patch: Value) -> Value {
        self.patch_with_status(&path(name), patch).await
    }

    /// Leaves the Node's other conditions as they are.
    pub async fn set_ready(&self, name: &str, ready: bool) {
        let patch = json!({ "status": { "conditions": [ready_condition(ready)] } });
        let body = Some(("application/strategic-merge-patch+json", &patch));
        super::or_panic(
            self.send(
                reqwest::Method::PATCH,
                &format!("{}/status", path(name)),
                body,
            )
            .await,
        );
    }

    pub async fn delete_node(&self, name: &str) {
        self.delete(&path(name)).await;
    }
}

fn path(name: &str) -> String {
    format!("/api/v1/nodes/{name}")
}

/// A Node whose kubelet has gone silent is `Unknown`, not `False`.
fn ready_condition(ready: bool) -> Value {
    let (status, reason) = if ready {
        ("True", "KubeletReady")
    } else {
        ("Unknown", "NodeStatusUnknown")
    };
    let now = format!("{:.0}", jiff::Timestamp::now());
    json!({
        "type": "Ready",
        "status": status,
        "reason": reason,
        "lastHeartbeatTime": now,
        "lastTransitionTime": now,
    })
}
