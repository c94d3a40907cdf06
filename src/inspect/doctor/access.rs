//! Whether hccmd's Kubernetes identity works, and will go on working.

use jiff::Timestamp;
use k8s_openapi::api::{
    authorization::v1::{SelfSubjectAccessReview, SubjectAccessReview},
    rbac::v1::{ClusterRoleBinding, PolicyRule},
};
use kube::{Api, Client, Resource, api::PostParams, core::Request};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Findings;
use crate::{
    clients::kubernetes::{credentials, explain, status_code},
    config::Settings,
};

const MANIFEST: &str = include_str!("../../../k3s-manifests/hccmd.yaml");
const APPLY: &str =
    "Apply k3s-manifests/hccmd.yaml (`hccmd install k3s` does), or the Talos control-plane patch";

pub fn expiry(found: &mut Findings, what: &str, end: Timestamp, fix: &str) {
    match end.duration_since(Timestamp::now()) {
        left if left.is_negative() => found.fault(
            "certificates",
            format!("{what} expired on {}", end.strftime("%F")),
            fix,
        ),
        left if left.as_hours() < 21 * 24 => found.warn(
            "certificates",
            format!("{what} expires on {}", end.strftime("%F")),
            fix,
        ),
        _ => {}
    }
}

pub fn certificate(found: &mut Findings, settings: &Settings) {
    if let Some((end, source)) = credentials::find(settings)
        .ok()
        .and_then(|credentials| Some((credentials.expiry()?, credentials.source)))
    {
        expiry(
            found,
            &format!("The client certificate of {source}"),
            end,
            "Restart k3s, which renews it, or issue a new kubeconfig",
        );
    }
}

/// Asks the API server about each right in the shipped manifest.
pub async fn rbac(found: &mut Findings, client: &Client, settings: &Settings) {
    #[derive(Deserialize)]
    struct Document {
        kind: String,
        #[serde(default)]
        rules: Vec<PolicyRule>,
    }
    // An admin's own rights say nothing, so an admin asks about the identity that the manifest binds.
    let user = match Api::<ClusterRoleBinding>::all(client.clone())
        .get("hccmd")
        .await
    {
        Ok(binding) => binding
            .subjects
            .into_iter()
            .flatten()
            .next()
            .map(|subject| match subject.namespace {
                Some(namespace) if subject.kind == "ServiceAccount" => {
                    format!("system:serviceaccount:{namespace}:{}", subject.name)
                }
                _ => subject.name,
            }),
        Err(error) if status_code(&error) == Some(404) => {
            return found.fault("rbac", "The ClusterRoleBinding hccmd does not exist", APPLY);
        }
        Err(_) => None,
    };
    let who = user.as_deref().unwrap_or("This identity");
    for document in serde_saphyr::from_multiple::<Document>(MANIFEST).unwrap_or_default() {
        let namespace = (document.kind == "Role").then_some(&settings.lease_namespace.0);
        let is_for_helpers = |rule: &&PolicyRule| {
            rule.resources
                .iter()
                .flatten()
                .any(|path| path == "pods/status")
                || rule.verbs.starts_with(&["create".into(), "patch".into()])
        };
        for rule in document
            .rules
            .iter()
            .filter(|rule| settings.zero_downtime_enabled || !is_for_helpers(rule))
        {
            let names: Vec<Option<&String>> = rule
                .resource_names
                .as_ref()
                .map_or(vec![None], |names| names.iter().map(Some).collect());
            let path = rule
                .resources
                .iter()
                .flatten()
                .next()
                .map_or("", String::as_str);
            let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
            let group = rule.api_groups.iter().flatten().next();
            for (verb, name) in rule
                .verbs
                .iter()
                .flat_map(|verb| names.iter().map(move |name| (verb, name)))
            {
                let right = json!({"verb": verb, "group": group, "resource": resource, "subresource": subresource, "namespace": namespace, "name": name});
                match is_allowed(client, user.as_deref(), right).await {
                    Ok(true) => {}
                    Ok(false) => found.fault(
                        "rbac",
                        format!(
                            "{who} may not {verb} {path}{}",
                            name.map(|name| format!(" {name}")).unwrap_or_default()
                        ),
                        APPLY,
                    ),
                    Err(error) => return found.skip("rbac", explain(&error)),
                }
            }
        }
    }
    found.pass("rbac", format!("{who} has every right that hccmd needs"));
}

/// A review is a POST, but stores nothing.
async fn is_allowed(client: &Client, user: Option<&str>, right: Json) -> kube::Result<bool> {
    let (path, spec) = match user {
        Some(user) => (
            SubjectAccessReview::url_path(&(), None),
            json!({"user": user, "resourceAttributes": right}),
        ),
        None => (
            SelfSubjectAccessReview::url_path(&(), None),
            json!({"resourceAttributes": right}),
        ),
    };
    let request = Request::new(path).create(
        &PostParams::default(),
        json!({"spec": spec}).to_string().into_bytes(),
    );
    Ok(client
        .request::<Json>(request.map_err(kube::Error::BuildRequest)?)
        .await?["status"]["allowed"]
        == true)
}
