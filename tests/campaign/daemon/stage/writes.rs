//! What hccmd has written to Hetzner and to Kubernetes.

use campaign::{HetznerWrite, Project, Writes};
use rig::KubeWrite;

use super::Real;

impl Real {
    pub(super) fn write_counts(&self) -> (usize, usize) {
        (
            self.world.hetzner.writes().len(),
            self.world.kube_writes().len(),
        )
    }

    pub(super) fn unreported_writes(&mut self) -> Writes {
        let hetzner = self.world.hetzner.writes();
        let kubernetes = self.world.kube_writes();
        let (old_hetzner, old_kubernetes) =
            std::mem::replace(&mut self.reported, (hetzner.len(), kubernetes.len()));
        let hetzner = hetzner.into_iter().skip(old_hetzner);
        // A new process offers each standing warning again, and the API server turns it down by its
        // name.
        let is_repeat =
            |one: &KubeWrite| one.resource == "events" && (one.code == 409 || self.has_lost_events);
        let is_a_kubelets =
            |one: &KubeWrite| one.verb == "create" && one.resource.starts_with("certificate");
        let kubernetes = kubernetes
            .iter()
            .skip(old_kubernetes)
            .filter(|one| !is_repeat(one) && !is_a_kubelets(one));
        let twin_token = Some(self.world.hetzner.other_project_token());
        let project = |token: Option<String>| {
            if token == twin_token {
                Project::Twin
            } else {
                Project::Ours
            }
        };
        Writes {
            hetzner: hetzner
                .map(|one| HetznerWrite {
                    project: project(one.token),
                    method: one.method,
                    path: one.path,
                    body: one.body,
                })
                .collect(),
            kubernetes: kubernetes
                .map(|one| format!("{} {} {}", one.verb, one.resource, one.name))
                .collect(),
        }
    }
}
