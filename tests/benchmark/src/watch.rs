//! Times a controller's work from a Kubernetes watch, which costs the API server less than polling.

use std::collections::HashSet;
use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Certificate, Client, Identity, Response};
use rig::{CLOUD_TAINT, World};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::task::JoinHandle;

/// Waits for a number of objects to be finished from now on.
pub struct Watch(JoinHandle<Result<Instant>>);

impl Watch {
    /// A Node is initialised once it has lost the cloud taint and has its private address.
    pub async fn initialised_nodes(world: &World, count: usize) -> Result<Self> {
        Self::start(world, "/api/v1/nodes", count, |node| {
            node.spec
                .taints
                .iter()
                .all(|taint| taint.key != CLOUD_TAINT)
                && node
                    .status
                    .addresses
                    .iter()
                    .any(|address| address.r#type == "InternalIP")
        })
        .await
    }

    pub async fn published_services(world: &World, count: usize) -> Result<Self> {
        let path = "/api/v1/namespaces/default/services";
        Self::start(world, path, count, |service| {
            !service.status.load_balancer.ingress.is_empty()
        })
        .await
    }

    /// When the last of them was seen.
    pub async fn finished(self) -> Result<Instant> {
        self.0.await?
    }

    async fn start(
        world: &World,
        path: &str,
        count: usize,
        is_finished: fn(&Object) -> bool,
    ) -> Result<Self> {
        // The cache's version, because a watch from a later one would first wait for the cache.
        let list = world
            .kube
            .get(&format!("{path}?resourceVersion=0"))
            .await
            .context("no such list")?;
        let version = list["metadata"]["resourceVersion"]
            .as_str()
            .context("a list has no version")?;
        let url = format!(
            "{}{path}?watch=true&resourceVersion={version}",
            world.api_url()
        );
        let events = admin_client(world)?
            .get(url)
            .send()
            .await?
            .error_for_status()?;
        Ok(Self(tokio::spawn(follow(events, count, is_finished))))
    }
}

async fn follow(
    mut events: Response,
    count: usize,
    is_finished: fn(&Object) -> bool,
) -> Result<Instant> {
    let mut finished = HashSet::new();
    let mut unread = Vec::new();
    while let Some(chunk) = events.chunk().await? {
        let arrived = Instant::now();
        unread.extend_from_slice(&chunk);
        let whole_lines = unread
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |end| end + 1);
        for event in
            serde_json::Deserializer::from_slice(&unread[..whole_lines]).into_iter::<Event>()
        {
            let Event { r#type, object } =
                event.context("the watch sent something other than an object")?;
            ensure!(r#type != "DELETED", "{} was deleted", object.metadata.name);
            if is_finished(&object) {
                finished.insert(object.metadata.name);
            }
        }
        if finished.len() >= count {
            return Ok(arrived);
        }
        unread.drain(..whole_lines);
    }
    bail!(
        "the watch ended with {} of {count} objects finished",
        finished.len()
    )
}

fn admin_client(world: &World) -> Result<Client> {
    let read = |extension| fs::read(world.admin_kubeconfig().with_extension(extension));
    let client = Client::builder()
        .no_proxy()
        .add_root_certificate(Certificate::from_pem(&read("ca.crt")?)?)
        .identity(Identity::from_pem(&[read("crt")?, read("key")?].concat())?);
    Ok(client.build()?)
}

#[derive(Deserialize)]
struct Event {
    r#type: String,
    object: Object,
}

/// A Node or a Service.
#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

#[derive(Deserialize)]
struct Spec {
    #[serde(default)]
    taints: Vec<Taint>,
}

#[derive(Deserialize)]
struct Taint {
    key: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    addresses: Vec<Address>,
    load_balancer: LoadBalancer,
}

#[derive(Deserialize)]
struct Address {
    r#type: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoadBalancer {
    ingress: Vec<IgnoredAny>,
}
