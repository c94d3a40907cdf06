//! Learns the Services' addresses, and says on this host's Node which it holds.

use std::{
    collections::BTreeSet,
    env, fs,
    net::IpAddr,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use futures::StreamExt;
use kube::{
    Client,
    api::{GetParams, Patch, PatchParams, PostParams},
    core::Request,
};
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{Addresses, Options};
use crate::{
    clients::kubernetes::{
        ApiServer,
        api::collection,
        connection::Connection,
        explain,
        watch::{Intake, RETRY, Signal},
    },
    config::Settings,
    controllers::fleet::is_public,
    model::kubernetes::{
        floating::{HELD_ADDRESSES, HELD_IN_BOOT},
        node::NodeWire,
        service::{Service, ServiceWire},
        store::Store,
    },
    telemetry::health::{Dependency, HEALTH},
    text::join,
};

const KUBELET_KUBECONFIGS: [&str; 4] = [
    "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
    "/var/lib/rancher/rke2/agent/kubelet.kubeconfig",
    "/etc/kubernetes/kubeconfig-kubelet",
    "/etc/kubernetes/kubelet.conf",
];
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
/// Far more than a project may have.
const MAX_ADDRESSES: usize = 1000;
/// For a Node that has been made again, or restored without the annotations.
const RECHECK: Duration = Duration::from_secs(20);
const REPORT_RETRY: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
enum ReportError {
    #[error("{}", explain(.0))]
    Request(#[from] kube::Error),

    #[error("the credentials are those of {0}, and no kubelet's; give --node-name")]
    NoKubelet(String),
}

/// Never returns.
pub async fn follow(
    options: &Options,
    published: &watch::Sender<Addresses>,
    held: watch::Receiver<Addresses>,
) {
    let settings = Settings {
        kubeconfig: find_kubeconfig(options).await,
        ..Settings::default()
    };
    let connection = Connection::default();
    let client = connection.client(None);
    tokio::join!(connection.maintain(&settings), async {
        connection.established().await;
        tokio::join!(
            watch_services(&client, published),
            keep_reporting(options, &client, held)
        );
    });
}

/// `None` in a pod. A kubelet's appears only once it has joined.
async fn find_kubeconfig(options: &Options) -> Option<PathBuf> {
    if options.kubeconfig.is_some() || env::var_os("KUBERNETES_SERVICE_HOST").is_some() {
        return options.kubeconfig.clone();
    }
    loop {
        let mut paths = KUBELET_KUBECONFIGS.iter().map(Path::new);
        if let Some(path) = paths.find(|path| path.exists()) {
            return Some(path.into());
        }
        let wait = format!(
            "waiting for the kubelet's kubeconfig: none at {}; --kubeconfig names another place",
            join(KUBELET_KUBECONFIGS)
        );
        HEALTH.set_wait(Dependency::Credentials, Some(wait));
        sleep(RETRY).await;
    }
}

async fn watch_services(client: &Client, published: &watch::Sender<Addresses>) {
    let mut signals = client.watch::<ServiceWire>(None, RETRY * 10);
    let mut intake = Intake::<Service>::default();
    let mut services = Store::default();
    while let Some(signal) = signals.next().await {
        match signal {
            Signal::Change(event) => {
                let delivery = intake.take(event, |service| service.floating.is_some());
                if delivery.is_some_and(|one| one.store_in(&mut services, Instant::now())) {
                    published.send_replace(Some(addresses(&services)));
                }
            }
            Signal::Link(link) => {
                HEALTH.set_wait(Dependency::Watch("Services"), link.wait_for("Services"))
            }
            Signal::Time(..) => {}
        }
    }
}

/// A private address in a status must not cut this host off from a neighbour.
fn addresses(services: &Store<Service>) -> BTreeSet<IpAddr> {
    let all = services.iter().flat_map(|service| service.published_ips());
    all.filter(|&ip| is_public(ip))
        .take(MAX_ADDRESSES)
        .collect()
}

async fn keep_reporting(options: &Options, client: &Client, mut held: watch::Receiver<Addresses>) {
    let mut node = options.node_name.clone();
    loop {
        let Some(addresses) = held.borrow_and_update().clone() else {
            let _ = held.changed().await;
            continue;
        };
        let result = report(client, &mut node, &addresses).await;
        HEALTH.set_wait_after(&result, Dependency::ApiServer, "this host's Node");
        let _ = match result {
            Ok(()) if addresses.is_empty() => Ok(held.changed().await),
            Ok(()) => timeout(RECHECK, held.changed()).await,
            Err(_) => timeout(REPORT_RETRY, held.changed()).await,
        };
    }
}

async fn report(
    client: &Client,
    node: &mut Option<String>,
    held: &BTreeSet<IpAddr>,
) -> Result<(), ReportError> {
    let name = match node {
        Some(name) => name,
        None => node.insert(own_node(client).await?),
    };
    let mut list = None;
    let mut boot_id = None;
    if !held.is_empty() {
        list = Some(join(held));
        boot_id = fs::read_to_string(BOOT_ID)
            .ok()
            .map(|id| id.trim().to_owned());
    }
    let nodes = collection::<NodeWire>(None);
    let current: NodeWire = ApiServer::send(client, nodes.get(name, &GetParams::default())).await?;
    let stated = current.metadata.annotations.unwrap_or_default();
    if stated.get(HELD_ADDRESSES) == list.as_ref() && stated.get(HELD_IN_BOOT) == boot_id.as_ref() {
        return Ok(());
    }
    let patch = json!({"metadata": {"annotations": {HELD_ADDRESSES: list, HELD_IN_BOOT: boot_id}}});
    // Through the status, where a pod's ServiceAccount can reach no taint.
    let request = nodes.patch_subresource(
        "status",
        name,
        &PatchParams::default(),
        &Patch::Merge(patch),
    );
    ApiServer::send::<IgnoredAny>(client, request).await?;
    Ok(())
}

async fn own_node(client: &Client) -> Result<String, ReportError> {
    let reviews = Request::new("/apis/authentication.k8s.io/v1/selfsubjectreviews");
    let request = reviews.create(&PostParams::default(), b"{}".to_vec());
    let review: Json = ApiServer::send(client, request).await?;
    let user = review["status"]["userInfo"]["username"]
        .as_str()
        .unwrap_or_default();
    match user.strip_prefix("system:node:") {
        Some(name) => Ok(name.into()),
        None => Err(ReportError::NoKubelet(user.into())),
    }
}
