//! Which of HCCM's pods are set up to act on this cluster.

use std::path::Path;

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use serde::{Deserialize, de::IgnoredAny};

use super::NAME;
use crate::model::kubernetes::{store::Slim, wire::Wire};

const HOME: &str = "kube-system";
const TOKEN_DIRECTORY: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A pod that acts on this cluster, unless its Node is dead.
#[derive(Clone, Debug, PartialEq)]
pub struct Suspect {
    /// `namespace/name`.
    pub key: String,
    pub node: String,
    /// When its grace period ends, if it is terminating.
    pub killed_at: Option<Timestamp>,
}

pub type PodWire = Wire<core::Pod, Spec, Status>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    node_name: String,
    service_account_name: String,
    automount_service_account_token: Option<bool>,
    containers: Vec<Container>,
    volumes: Vec<Volume>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    phase: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    image: String,
    command: Vec<String>,
    args: Vec<String>,
    env: Vec<Variable>,
    volume_mounts: Vec<Mount>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Variable {
    name: String,
    value: String,
    value_from: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Mount {
    name: String,
    mount_path: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    name: String,
    host_path: Option<IgnoredAny>,
    secret: Option<IgnoredAny>,
}

impl Slim for Suspect {
    type Wire = PodWire;

    fn slim(pod: PodWire) -> Option<Self> {
        let Wire {
            metadata,
            spec,
            status,
            ..
        } = pod;
        let namespace = metadata.namespace.unwrap_or_default();
        // Our image in HCCM's chart bears HCCM's labels.
        let is_hccm = spec
            .containers
            .iter()
            .all(|container| !container.image.contains("hccmd"));
        let is_local = spec.is_local(&namespace);
        (is_hccm && is_local && status.phase == "Running").then(|| Self {
            key: format!("{namespace}/{}", metadata.name.unwrap_or_default()),
            node: spec.node_name,
            killed_at: metadata.deletion_timestamp.map(|time| time.0),
        })
    }
}

/// Whether a pod of this spec would act on the cluster that it runs in.
pub fn acts_here(namespace: &str, spec: &serde_json::Value) -> bool {
    Spec::deserialize(spec).is_ok_and(|spec| spec.is_local(namespace))
}

impl Spec {
    /// A hosted control plane has a namespace of its own.
    fn is_local(&self, namespace: &str) -> bool {
        namespace == HOME || self.has_local_credentials()
    }

    fn has_local_credentials(&self) -> bool {
        // A sidecar's credentials say nothing, but a mirror may have renamed the image.
        let is_named = |container: &Container| container.image.contains(NAME);
        let has_named = self.containers.iter().any(is_named);
        let mut candidates = self
            .containers
            .iter()
            .filter(|container| is_named(container) || !has_named);
        candidates.any(|container| self.gives_local_credentials(container))
    }

    fn gives_local_credentials(&self, container: &Container) -> bool {
        if let Some(path) = container.kubeconfig() {
            return self
                .volume_at(container, path)
                .is_some_and(|volume| volume.host_path.is_some());
        }
        match self.volume_at(container, TOKEN_DIRECTORY) {
            // Kubernetes projects a pod's own token. A Secret with an address is another cluster's.
            Some(volume) => {
                volume.secret.is_none() || container.variable("KUBERNETES_SERVICE_HOST").is_none()
            }
            None => {
                let has_account = !matches!(self.service_account_name.as_str(), "" | "default");
                has_account && self.automount_service_account_token != Some(false)
            }
        }
    }

    fn volume_at(&self, container: &Container, path: &str) -> Option<&Volume> {
        let mount = container
            .volume_mounts
            .iter()
            .filter(|mount| Path::new(path).starts_with(&mount.mount_path))
            .max_by_key(|mount| mount.mount_path.len())?;
        self.volumes.iter().find(|volume| volume.name == mount.name)
    }
}

impl Container {
    /// The path of the kubeconfig that it is given, which is empty if it comes from another object.
    fn kubeconfig(&self) -> Option<&str> {
        // A shell may be given the whole command as one argument.
        let words = self
            .command
            .iter()
            .chain(&self.args)
            .flat_map(|text| text.split_whitespace());
        let mut words = words.skip_while(|word| word.split('=').next() != Some("--kubeconfig"));
        let flag = words.next().and_then(|word| {
            word.split_once('=')
                .map(|(_, path)| path)
                .or_else(|| words.next())
        });
        let flag = flag
            .map(|path| path.trim_matches(['"', '\'']))
            .filter(|path| !path.is_empty());
        flag.or_else(|| self.variable("KUBECONFIG"))
    }

    fn variable(&self, name: &str) -> Option<&str> {
        let variable = self.env.iter().rfind(|variable| variable.name == name)?;
        (!variable.value.is_empty() || variable.value_from.is_some()).then_some(&variable.value)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    /// A pod with its own token, as admission leaves it, and `extra` in its container.
    fn acts_here(namespace: &str, extra: Json) -> bool {
        let mut container = json!({"image": NAME, "volumeMounts": [
            {"name": "token", "mountPath": TOKEN_DIRECTORY},
            {"name": "secret", "mountPath": "/etc/guest"},
            {"name": "host", "mountPath": "/etc/kubernetes"},
        ]});
        container
            .as_object_mut()
            .unwrap()
            .extend(extra.as_object().unwrap().clone());
        let volumes = json!([
            {"name": "token", "projected": {}}, {"name": "secret", "secret": {}}, {"name": "host", "hostPath": {}},
        ]);
        let sidecar =
            json!({"image": "proxy", "args": ["--kubeconfig=/etc/kubernetes/admin.conf"]});
        let pod = json!({
            "metadata": {"namespace": namespace, "name": "hccm"},
            "spec": {"containers": [sidecar, container], "volumes": volumes},
            "status": {"phase": "Running"},
        });
        Suspect::slim(serde_json::from_value(pod).unwrap()).is_some()
    }

    #[test]
    fn credentials_tell_which_cluster_a_pod_serves() {
        let address = json!([{"name": "KUBERNETES_SERVICE_HOST", "value": "api.example.com"}]);
        let local = [
            json!({}),
            json!({"args": ["--kubeconfig=", "--authentication-kubeconfig=/etc/guest/config"]}),
            json!({"args": ["--kubeconfig", "/etc/kubernetes/admin.conf"]}),
            json!({"env": [{"name": "KUBECONFIG"}]}),
            json!({"env": address}),
        ];
        for container in local {
            assert!(acts_here("hetzner", container.clone()), "{container}");
        }
        let foreign = [
            json!({"args": ["--kubeconfig=/etc/guest/config"]}),
            json!({"command": ["sh", "-c", "exec hccm --kubeconfig '/etc/guest/config'"]}),
            json!({"env": [{"name": "KUBECONFIG", "value": "/etc/guest/config"}]}),
            json!({"env": [{"name": "KUBECONFIG", "valueFrom": {}}]}),
            json!({"env": address, "volumeMounts": [{"name": "secret", "mountPath": TOKEN_DIRECTORY}]}),
            json!({"volumeMounts": []}),
        ];
        for container in foreign {
            assert!(!acts_here("tenant", container.clone()), "{container}");
            assert!(acts_here(HOME, container.clone()), "{container}");
        }
    }
}
