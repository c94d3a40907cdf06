//! What in Kubernetes stands in hccmd's way.

use std::path::Path;

use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{Api, Client, api::ListParams};
use serde::de::IgnoredAny;

use super::{Findings, Level};
use crate::{
    clients::kubernetes::hccm::{Lookout, Sight},
    config::Settings,
    controllers::fleet::{Identity, Machine},
    inspect::{
        Survey,
        survey::{View, lease_holder},
    },
    model::{
        Severity,
        kubernetes::{node::Node, store::Seen, wire::Wire},
    },
    plan::Step,
    text::join,
};

const K3S_FIX: &str =
    "Run `hccmd install k3s` on every server, and restart k3s on one after the other";
const SERVICELB_LABEL: &str = "svccontroller.k3s.cattle.io/svcname";

pub async fn rivals(found: &mut Findings, client: &Client, settings: &Settings) {
    match Lookout::new(client.clone()).look().await {
        Ok(Sight::Running(pod)) => found.fault(
            "hccm",
            format!("HCCM is running as pod {pod}, so hccmd holds off"),
            "Scale it to zero or remove it",
        ),
        Ok(Sight::Absent) => found.pass("hccm", "HCCM is not running"),
        Ok(Sight::Blind) => found.skip("hccm", "Pods may not be listed"),
        Err(cause) => found.skip("hccm", cause.to_string()),
    }
    // servicelb runs inside k3s's own cloud controller, and may stay where we serve no Service.
    if !settings.serves_load_balancers() {
        return;
    }
    let proxies = ListParams::default().labels(SERVICELB_LABEL).limit(1);
    let pods = Api::<Wire<Pod, IgnoredAny, IgnoredAny>>::all(client.clone());
    if pods
        .list(&proxies)
        .await
        .is_ok_and(|pods| !pods.items.is_empty())
    {
        let fix = format!(
            "{K3S_FIX}. Then remove what it leaves: `kubectl -n kube-system delete daemonset -l {SERVICELB_LABEL}`"
        );
        found.fault(
            "k3s",
            "k3s's servicelb is running: it holds host ports, and overwrites Services' addresses",
            &fix,
        );
    }
    // hccmd's own identity may not read this Lease; the Nodes' arguments cover that case.
    if let Ok(Some(holder)) = lease_holder(
        client.clone(),
        "kube-system",
        "k3s-cloud-controller-manager",
    )
    .await
    {
        found.fault(
            "k3s",
            format!("k3s's own cloud controller is running as {holder}"),
            K3S_FIX,
        );
    }
}

pub async fn objects(found: &mut Findings, survey: &Survey, view: &View<'_>) {
    let arguments = |node: &Node| node.k3s_arguments.as_deref().unwrap_or_default().join(" ");
    let names = |test: &dyn Fn(&Seen<Node>) -> bool| {
        join(
            survey
                .snapshot
                .objects
                .nodes
                .iter()
                .filter(|node| test(node))
                .map(Seen::name)
                .take(10),
        )
    };
    // With our load balancers off, servicelb is what carries the cluster's ingress.
    let needs_servicelb = !survey.snapshot.settings.serves_load_balancers();
    let has_own_controller = |arguments: String| {
        let is_servicelb_fine = needs_servicelb || arguments.contains("servicelb");
        arguments.starts_with("server")
            && !(arguments.contains("disable-cloud-controller") && is_servicelb_fine)
    };
    let servers = names(&|node| {
        has_own_controller(arguments(node))
            && !node.is_rke2
            && node
                .labels
                .contains_key("node-role.kubernetes.io/control-plane")
    });
    if !servers.is_empty() {
        found.fault(
            "k3s",
            format!("k3s's own cloud controller or servicelb is not disabled on {servers}"),
            K3S_FIX,
        );
    }
    found.pass("k3s", "No sign of k3s's own cloud controller or servicelb");

    let never_asked = |machine: &&Machine<'_>| {
        machine.inferred && matches!(machine.identity, Identity::Cloud(_) | Identity::Robot(..))
    };
    let unasked = join(
        view.fleet
            .machines
            .iter()
            .filter(never_asked)
            .map(|machine| machine.node.name())
            .take(10),
    );
    if !unasked.is_empty() {
        let message = format!(
            "These joined without the external cloud provider, so they are never deleted and keep their kubelet's addresses: {unasked}"
        );
        found.warn(
            "kubelets",
            message,
            "Give the kubelet --cloud-provider=external, delete the Node and restart the kubelet",
        );
    }
    found.pass(
        "kubelets",
        "Every Node at Hetzner asked for the external cloud provider",
    );

    match survey.leader().await {
        Ok(Some(holder)) => found.pass("leader", format!("{holder} holds the Lease")),
        Ok(None) if survey.snapshot.settings.leader_elect => found.fault(
            "leader",
            "No hccmd holds the Lease",
            "See `systemctl status hccmd` or `talosctl logs ext-hccmd`",
        ),
        Ok(None) => found.pass("leader", "Leader election is off"),
        Err(cause) => found.skip("leader", cause),
    }

    for notice in &survey.plan.warnings {
        let row = notice.reason.row();
        let level = match row.severity {
            Severity::Fault => Level::Fault,
            Severity::Harmless | Severity::Normal => Level::Warning,
        };
        found.add(
            "objects",
            level,
            format!("{}: {}", notice.object, notice.message),
            &format!("{}. `hccmd explain {}` shows more", row.fix, notice.object),
        );
    }
    let due = survey
        .plan
        .jobs
        .iter()
        .flat_map(|job| &job.steps)
        .filter_map(Step::describe)
        .count();
    if due > 0 {
        found.warn(
            "objects",
            format!("Changes are due: {due}"),
            "`hccmd plan` lists them. If they stay, the leader's log says why",
        );
    }
    found.pass("objects", "No Node or Service has a warning");

    let config = Api::<ConfigMap>::namespaced(survey.clients.kube.clone(), "kube-system")
        .get("kube-proxy")
        .await;
    let mut config_lines = config
        .iter()
        .flat_map(|map| map.data.iter().flatten())
        .flat_map(|(_, text)| text.lines());
    let uses_ipvs = config_lines.any(|line| line.replace(['"', '\'', ' '], "") == "mode:ipvs")
        || !names(&|node| arguments(node).contains("proxy-mode=ipvs")).is_empty()
        || Path::new("/sys/class/net/kube-ipvs0").exists();
    let is_vip = |entry: &crate::model::kubernetes::service::Ingress| {
        entry.ip.is_some() && entry.ip_mode.as_deref() != Some("Proxy")
    };
    for request in view
        .requests
        .iter()
        .filter(|request| uses_ipvs && request.service.ingress.iter().any(is_vip))
    {
        let message = format!(
            "{} has ipMode VIP under IPVS, so Nodes swallow their replies to health checks",
            request.reference()
        );
        found.fault(
            "ipvs",
            message,
            "Annotate it hccmd/ip-mode=proxy, or set load_balancers.ip_mode",
        );
    }
    found.pass(
        "ipvs",
        if uses_ipvs {
            "No address has ipMode VIP"
        } else {
            "No sign of IPVS"
        },
    );
}
