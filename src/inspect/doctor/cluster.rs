//! What in Kubernetes stands in hccmd's way.

use std::path::Path;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};

use super::{Findings, first_few, k3s};
use crate::{
    clients::kubernetes::hccm::{Lookout, Sight},
    controllers::fleet::{Identity, Machine},
    inspect::{Survey, leader::Leader, survey::View, troubles::Troubles},
    model::kubernetes::service::Ingress,
    plan::Step,
};

pub async fn hccm(found: &mut Findings, client: &Client) {
    match Lookout::new(client.clone()).look().await {
        Ok(Sight::Running(pod)) => found.fault(
            "hccm",
            format!("HCCM is running as pod {pod}, so hccmd holds off"),
            "Stop it: `kubectl -n kube-system scale deployment hcloud-cloud-controller-manager \
             --replicas 0`, or remove its DaemonSet",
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

/// Returns the leader, if one is known.
pub async fn leader(found: &mut Findings, survey: &Survey) -> Option<Leader> {
    let leader = survey.leader().await;
    match &leader {
        Ok(Some(leader)) => {
            for wait in leader.report.iter().flat_map(|report| &report.waits) {
                let fix = "Do on the leader's host what the message says: its token, rights or \
                           network differ from this command's. It then goes on by itself";
                found.fault("leader", format!("{}: {wait}", leader.identity), fix);
            }
            found.pass("leader", format!("{} holds the Lease", leader.identity));
        }
        Ok(None) if survey.snapshot.settings.leader_elect => found.fault(
            "leader",
            "No hccmd holds the Lease",
            "Start it on a control-plane host: `systemctl restart hccmd`, or `talosctl service \
             ext-hccmd restart`",
        ),
        Ok(None) => found.pass("leader", "Leader election is off"),
        Err(cause) => found.skip("leader", cause.to_string()),
    }
    leader.ok().flatten()
}

pub fn objects(found: &mut Findings, survey: &Survey, leader: Option<&Leader>) {
    let troubles = Troubles::gather(survey, leader);
    for trouble in &troubles.all {
        found.add_trouble("objects", trouble);
    }
    for refusal in &troubles.unattached {
        let fix = "Lift the cause in the answer, or make that change yourself with `hcloud`";
        found.add_refusal("objects", refusal, fix);
    }
    let jobs = survey.plan.jobs.iter();
    let mut due = Vec::new();
    for job in jobs.filter(|job| !troubles.hold_up(job)) {
        let changes = job.steps.iter().filter_map(Step::describe);
        due.extend(changes.map(|change| format!("{}: {change}", job.subject)));
    }
    if !due.is_empty() {
        found.warn(
            "objects",
            format!("Changes are due: {}. {}", due.len(), first_few(due.iter())),
            "A leader makes them within load_balancers.drift_period. If it has other settings \
             than this command, run `systemctl reload hccmd` on each control-plane host",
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
