//! Finds HCCM's Deployment or DaemonSet.

use k8s_openapi::api::core::v1::{Container, Volume};
use kube::{Client, core::Request};
use serde::Deserialize;
use serde_json::Value as Json;

use super::Error;
use crate::clients::kubernetes::{hccm::acts_here, status_code};

/// Hetzner's own, and Syself's fork.
const NAMES: [&str; 3] = [
    "hcloud-cloud-controller-manager",
    "hetzner-cloud-controller-manager",
    "ccm-hetzner",
];

pub struct Workload {
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub container: Container,
    pub volumes: Vec<Volume>,
    acts_here: bool,
}

impl Workload {
    pub fn key(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    fn of(kind: &'static str, object: &Json, asked: Option<&str>) -> Option<Self> {
        let namespace = object["metadata"]["namespace"].as_str()?;
        let name = object["metadata"]["name"].as_str()?;
        let template = &object["spec"]["template"];
        let mut containers = Vec::<Container>::deserialize(&template["spec"]["containers"]).ok()?;
        let names_hccm = |text: &str| NAMES.iter().any(|known| text.contains(known));
        let own = containers
            .iter()
            .position(|one| names_hccm(&one.name) || one.image.as_deref().is_some_and(names_hccm));
        // A mirror may have renamed the image.
        let is_wanted = match asked {
            Some(asked) => asked == format!("{namespace}/{name}") || asked == name,
            None => {
                own.is_some()
                    || names_hccm(name)
                    || names_hccm(&template["metadata"]["labels"].to_string())
            }
        };
        if !is_wanted || containers.is_empty() {
            return None;
        }
        Some(Self {
            kind,
            namespace: namespace.into(),
            name: name.into(),
            container: containers.swap_remove(own.unwrap_or(0)),
            volumes: Vec::deserialize(&template["spec"]["volumes"]).unwrap_or_default(),
            acts_here: acts_here(namespace, &template["spec"]),
        })
    }
}

pub async fn find(client: &Client, asked: Option<&str>) -> Result<Workload, Error> {
    let mut found = Vec::new();
    for (kind, plural) in [("Deployment", "deployments"), ("DaemonSet", "daemonsets")] {
        let listed = list(client, plural)
            .await
            .map_err(|error| Error::ListWorkloads {
                kind,
                source: error.into(),
            })?;
        let items = listed["items"].as_array().into_iter().flatten();
        found.extend(items.filter_map(|item| Workload::of(kind, item, asked)));
    }
    if found.is_empty() {
        return Err(match asked {
            Some(asked) => Error::UnknownWorkload(asked.into()),
            None => Error::NoWorkload,
        });
    }
    let all = found.iter().map(Workload::key).collect();
    if asked.is_none() {
        found.retain(|workload| workload.acts_here);
    }
    match <[Workload; 1]>::try_from(found) {
        Ok([only]) => Ok(only),
        Err(_) => Err(Error::AmbiguousWorkload(all)),
    }
}

/// In every namespace if that is allowed, and else in HCCM's usual one.
async fn list(client: &Client, plural: &str) -> kube::Result<Json> {
    let get = async |path: String| {
        let request = Request::new(path)
            .list(&Default::default())
            .map_err(kube::Error::BuildRequest)?;
        client.request(request).await
    };
    match get(format!("/apis/apps/v1/{plural}")).await {
        Err(error) if status_code(&error) == Some(403) => {
            get(format!("/apis/apps/v1/namespaces/kube-system/{plural}")).await
        }
        listed => listed,
    }
}
