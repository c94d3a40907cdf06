//! Whether k3s's own cloud controller and servicelb have made way.

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, api::ListParams};
use serde::de::IgnoredAny;

use super::{Findings, first_few};
use crate::{
    config::Settings,
    inspect::{Survey, leader::Leader},
    model::kubernetes::{node::Node, wire::Wire},
};

const K3S_FIX: &str =
    "Run `hccmd install k3s` on every server, and restart k3s on one after the other";
const SERVICELB_LABEL: &str = "svccontroller.k3s.cattle.io/svcname";

pub async fn rivals(found: &mut Findings, client: &Client, settings: &Settings) {
    // servicelb runs inside k3s's own cloud controller, and may stay where we serve no Service.
    if !settings.serves_load_balancers() {
        return;
    }
    let proxies = ListParams::default().labels(SERVICELB_LABEL).limit(1);
    let pods = Api::<Wire<Pod, IgnoredAny, IgnoredAny>>::all(client.clone());
    let listed = pods.list(&proxies).await;
    if listed.is_ok_and(|pods| !pods.items.is_empty()) {
        let fix = format!(
            "{K3S_FIX}. Then remove what it leaves: `kubectl -n kube-system delete daemonset -l \
             {SERVICELB_LABEL}`"
        );
        found.fault(
            "k3s",
            "k3s's servicelb is running: it holds host ports, and overwrites Services' addresses",
            &fix,
        );
    }
    // hccmd's own identity may not read this Lease; the Nodes' arguments cover that case.
    let holder = Leader::of(
        client.clone(),
        "kube-system",
        "k3s-cloud-controller-manager",
    );
    if let Ok(Some(holder)) = holder.await {
        found.fault(
            "k3s",
            format!(
                "k3s's own cloud controller is running as {}",
                holder.identity
            ),
            K3S_FIX,
        );
    }
}

pub fn arguments(found: &mut Findings, survey: &Survey) {
    let settings = &survey.snapshot.settings;
    let nodes = survey.snapshot.objects.nodes.iter();
    let servers = nodes.filter(|node| is_k3s_server(node) && !has_made_way(node, settings));
    let servers = first_few(servers.map(|node| node.name()));
    if !servers.is_empty() {
        let message =
            format!("k3s's own cloud controller or servicelb is not disabled on {servers}");
        found.fault("k3s", message, K3S_FIX);
    }
    found.pass("k3s", "No sign of k3s's own cloud controller or servicelb");
}

pub fn command_line(node: &Node) -> String {
    node.k3s_arguments.as_deref().unwrap_or_default().join(" ")
}

fn is_k3s_server(node: &Node) -> bool {
    let is_control_plane = node
        .labels
        .contains_key("node-role.kubernetes.io/control-plane");
    is_control_plane && !node.is_rke2 && command_line(node).starts_with("server")
}

fn has_made_way(node: &Node, settings: &Settings) -> bool {
    let arguments = command_line(node);
    // With our load balancers off, servicelb is what carries the cluster's ingress.
    let is_servicelb_fine = !settings.serves_load_balancers() || arguments.contains("servicelb");
    arguments.contains("disable-cloud-controller") && is_servicelb_fine
}
