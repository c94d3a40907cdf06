//! What in Kubernetes stands in hccmd's way.

use std::path::Path;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};

use super::{Findings, Level, first_few, k3s};
use crate::{
    clients::kubernetes::hccm::{Lookout, Sight},
    controllers::fleet::{Identity, Machine},
    inspect::{Survey, survey::View},
    model::{Severity, kubernetes::service::Ingress},
    plan::Step,
};

pub async fn hccm(found: &mut Findings, client: &Client) {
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
}

pub fn kubelets(found: &mut Findings, view: &View<'_>) {
    let machines = view.fleet.machines.iter();
    let unasked = machines.filter(|machine| never_asked(machine));
    let unasked = first_few(unasked.map(|machine| machine.node.name()));
    if !unasked.is_empty() {
        let message = format!(
            "These joined without the external cloud provider, so they are never deleted and keep \
             their kubelet's addresses: {unasked}"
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
}

fn never_asked(machine: &Machine<'_>) -> bool {
    machine.inferred && matches!(machine.identity, Identity::Cloud(_) | Identity::Robot(..))
}

pub async fn leader(found: &mut Findings, survey: &Survey) {
    match survey.leader().await {
        Ok(Some(holder)) => found.pass("leader", format!("{holder} holds the Lease")),
        Ok(None) if survey.snapshot.settings.leader_elect => found.fault(
            "leader",
            "No hccmd holds the Lease",
            "See `systemctl status hccmd` or `talosctl logs ext-hccmd`",
        ),
        Ok(None) => found.pass("leader", "Leader election is off"),
        Err(cause) => found.skip("leader", cause.to_string()),
    }
}

pub fn objects(found: &mut Findings, survey: &Survey) {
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
}

pub async fn ipvs(found: &mut Findings, survey: &Survey, view: &View<'_>) {
    if !uses_ipvs(survey).await {
        return found.pass("ipvs", "No sign of IPVS");
    }
    for request in &view.requests {
        if request.service.ingress.iter().any(is_vip) {
            let service = request.reference();
            let message = format!(
                "{service} has ipMode VIP under IPVS, so Nodes swallow their replies to health \
                 checks"
            );
            let fix = "Annotate it hccmd/ip-mode=proxy, or set load_balancers.ip_mode";
            found.fault("ipvs", message, fix);
        }
    }
    found.pass("ipvs", "No address has ipMode VIP");
}

async fn uses_ipvs(survey: &Survey) -> bool {
    let maps = Api::<ConfigMap>::namespaced(survey.clients.kube.clone(), "kube-system");
    let kube_proxy = maps.get("kube-proxy").await.unwrap_or_default();
    let files = kube_proxy.data.unwrap_or_default();
    let is_configured = files
        .values()
        .flat_map(|text| text.lines())
        .any(|line| line.replace(['"', '\'', ' '], "") == "mode:ipvs");
    let is_told_to_k3s = survey
        .snapshot
        .objects
        .nodes
        .iter()
        .any(|node| k3s::command_line(node).contains("proxy-mode=ipvs"));
    is_configured || is_told_to_k3s || Path::new("/sys/class/net/kube-ipvs0").exists()
}

fn is_vip(entry: &Ingress) -> bool {
    entry.ip.is_some() && entry.ip_mode.as_deref() != Some("Proxy")
}
