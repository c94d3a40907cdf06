//! Brings a cluster to where every test begins: empty, but for the shipped RBAC.

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use super::CONTROLLER_USER;
use crate::kube::{JSON, Kube, MERGE_PATCH, object_path, parse_yaml};
use crate::wait::{PATIENCE, within};

pub(super) const KUBERNETES_SERVICE: &str = "/api/v1/namespaces/default/services/kubernetes";
const MANIFEST: &str = include_str!("../../../../k3s-manifests/hccmd.yaml");

const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";
const CORE: &str = "/api/v1";
const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

/// Admission rules go first, as they could block the rest; namespaces go once they are empty.
const RESOURCES: &[(&str, &str)] = &[
    (ADMISSION, "validatingwebhookconfigurations"),
    (ADMISSION, "mutatingwebhookconfigurations"),
    (ADMISSION, "validatingadmissionpolicybindings"),
    (ADMISSION, "validatingadmissionpolicies"),
    (CORE, "nodes"),
    (CORE, "pods"),
    (CORE, "services"),
    (CORE, "serviceaccounts"),
    (CORE, "secrets"),
    (CORE, "configmaps"),
    (CORE, "events"),
    ("/apis/apps/v1", "deployments"),
    ("/apis/apps/v1", "daemonsets"),
    ("/apis/discovery.k8s.io/v1", "endpointslices"),
    ("/apis/coordination.k8s.io/v1", "leases"),
    ("/apis/certificates.k8s.io/v1", "certificatesigningrequests"),
    (RBAC, "clusterrolebindings"),
    (RBAC, "clusterroles"),
    (RBAC, "rolebindings"),
    (RBAC, "roles"),
    (CORE, "namespaces"),
];

pub(super) async fn reset(kube: &Kube) -> Result<()> {
    let manifest = parse_yaml(MANIFEST)?;
    for &(group, plural) in RESOURCES {
        let mut objects = kube.try_list(&format!("{group}/{plural}")).await?;
        objects.retain(|object| plural == "events" || !is_built_in(object));
        // Intact RBAC stays, so that the authoriser's cache never sees it missing.
        objects.retain(|object| {
            group != RBAC || !manifest.iter().any(|ours| is_same_rbac(ours, object))
        });
        let removals = stream::iter(objects).map(Ok);
        removals
            .try_for_each_concurrent(16, |object| remove(kube, group, plural, object))
            .await?;
    }
    for object in &manifest {
        kube.apply(object).await?;
    }
    within(PATIENCE, async || {
        is_authorised(kube).await.unwrap_or(false)
    })
    .await
    .context("the manifest's RBAC never took effect")
}

fn is_built_in(object: &Value) -> bool {
    let mut authors = object["metadata"]["managedFields"]
        .as_array()
        .into_iter()
        .flatten();
    authors.any(|author| author["manager"] == "kube-apiserver")
}

fn is_same_rbac(left: &Value, right: &Value) -> bool {
    [
        "/metadata/name",
        "/metadata/namespace",
        "/rules",
        "/roleRef",
        "/subjects",
    ]
    .iter()
    .all(|field| left.pointer(field) == right.pointer(field))
}

async fn remove(kube: &Kube, group: &str, plural: &str, object: Value) -> Result<()> {
    let metadata = &object["metadata"];
    let name = metadata["name"].as_str().context("an object has no name")?;
    let path = object_path(group, metadata["namespace"].as_str(), plural, name);
    let unless_gone = async |method: Method, path: &str, content_type: &str, body: Value| {
        let (code, reply) = kube
            .exchange(method.clone(), path, Some((content_type, &body)))
            .await?;
        ensure!(
            code < 300 || code == 404,
            "{method} {path} failed with {code}: {reply}"
        );
        Ok(())
    };

    if !metadata["finalizers"].is_null() {
        unless_gone(
            Method::PATCH,
            &path,
            MERGE_PATCH,
            json!({ "metadata": { "finalizers": null } }),
        )
        .await?;
    }
    let at_once = json!({ "gracePeriodSeconds": 0, "propagationPolicy": "Background" });
    unless_gone(Method::DELETE, &path, JSON, at_once).await?;
    // The namespace controller would do this, if there were one.
    if plural == "namespaces"
        && let (200, mut namespace) = kube.exchange(Method::GET, &path, None).await?
    {
        namespace["spec"]["finalizers"] = json!([]);
        unless_gone(Method::PUT, &format!("{path}/finalize"), JSON, namespace).await?;
    }
    Ok(())
}

/// Asks about one permission from each of the manifest's two roles.
async fn is_authorised(kube: &Kube) -> Result<bool> {
    for attributes in [
        json!({ "verb": "list", "resource": "nodes" }),
        json!({ "verb": "create", "group": "coordination.k8s.io", "resource": "leases", "namespace": "kube-system" }),
    ] {
        let review =
            json!({ "spec": { "user": CONTROLLER_USER, "resourceAttributes": attributes } });
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        if kube.send(Method::POST, path, Some((JSON, &review))).await?["status"]["allowed"] != true
        {
            return Ok(false);
        }
    }
    Ok(true)
}
