//! The Service, and the pods behind it.

use std::net::IpAddr;

use anyhow::Result;
use rollout::commands::{apply, kubectl};
use rollout::wait::until;
use serde_json::json;

use crate::client::{RANGES, Way};

pub const PORT: u16 = 5353;
/// Twice what Hetzner takes to unassign and assign, at the most.
const PRE_STOP_SECONDS: u32 = 15;

/// Returns its IPv4 and its IPv6 address.
pub async fn add_service() -> Result<[IpAddr; 2]> {
    let port = |protocol: &str| json!({"name": protocol.to_lowercase(), "protocol": protocol, "port": PORT});
    apply(&[json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"name": "echo"},
        "spec": {
            "type": "LoadBalancer", "loadBalancerClass": "hccmd/floating-ip",
            "ipFamilyPolicy": "RequireDualStack", "externalTrafficPolicy": "Local",
            "allocateLoadBalancerNodePorts": false, "loadBalancerSourceRanges": RANGES,
            "selector": {"app": "echo"}, "ports": [port("TCP"), port("UDP")],
        },
    })])
    .await?;
    let published = async || {
        let text =
            kubectl("get service echo --output jsonpath={.status.loadBalancer.ingress[*].ip}")
                .await;
        let ips: Vec<IpAddr> = text
            .ok()?
            .split(' ')
            .filter_map(|ip| ip.parse().ok())
            .collect();
        <[IpAddr; 2]>::try_from(ips).ok()
    };
    until("the Service has its addresses", async || {
        published().await.is_some()
    })
    .await?;
    published()
        .await
        .ok_or_else(|| anyhow::anyhow!("the addresses were withdrawn"))
}

pub fn ways(addresses: [IpAddr; 2]) -> Vec<Way> {
    let both = |ip: IpAddr| [Way::Tcp((ip, PORT).into()), Way::Udp((ip, PORT).into())];
    addresses.into_iter().flat_map(both).collect()
}

/// Rolls out pods that may run on these Nodes, at most one on each, and waits until the old ones
/// are gone.
pub async fn run_pods(replicas: usize, nodes: &[String]) -> Result<()> {
    let labels = json!({"app": "echo", "nodes": nodes.join("_")});
    let among = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": nodes});
    let apart =
        json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": labels}});
    let pod = json!({
        "dnsPolicy": "Default",
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [among]}]}},
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]},
        },
        "containers": [{
            "name": "echo", "image": "rollout.test/backend:1", "imagePullPolicy": "Never",
            "command": ["backend", PORT.to_string()],
            "readinessProbe": {"tcpSocket": {"port": PORT}, "periodSeconds": 1, "timeoutSeconds": 5},
            "resources": {"requests": {"cpu": "100m"}},
            "lifecycle": {"preStop": {"sleep": {"seconds": PRE_STOP_SECONDS}}},
        }],
    });
    apply(&[json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "echo"},
        "spec": {
            "replicas": replicas, "selector": {"matchLabels": {"app": "echo"}},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    })])
    .await?;
    kubectl("rollout status deployment echo --timeout 5m").await?;
    until_pods(replicas).await
}

pub async fn until_pods(count: usize) -> Result<()> {
    until(&format!("there are {count} pods, all ready"), async || {
        let ready =
            kubectl("get pods --output jsonpath={.items[*].status.containerStatuses[0].ready}")
                .await;
        ready.is_ok_and(|ready| ready == vec!["true"; count].join(" "))
    })
    .await
}
