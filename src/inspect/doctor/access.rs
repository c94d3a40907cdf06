//! Whether hccmd's Kubernetes identity works, and will go on working.

use jiff::Timestamp;
use k8s_openapi::api::{
    authorization::v1::{SelfSubjectAccessReview, SubjectAccessReview},
    rbac::v1::{ClusterRoleBinding, PolicyRule},
};
use kube::{
    Api, Client, Resource,
    api::{ListParams, PostParams},
    core::Request,
};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Findings;
use crate::{
    clients::kubernetes::{credentials, explain, status_code},
    config::Settings,
};

const MANIFEST: &str = include_str!("../../../k3s-manifests/hccmd.yaml");
const APPROVAL: &str = include_str!("../../../k3s-manifests/extras/kubelet-certificates.yaml");
const APPLY_APPROVAL: &str =
    "Run `hccmd install k3s` again, or apply k3s-manifests/extras/kubelet-certificates.yaml";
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
    if let Ok(credentials) = credentials::find(settings)
        && let Some(end) = credentials.expiry()
    {
        expiry(
            found,
            &format!("The client certificate of {}", credentials.source),
            end,
            "Restart k3s, which renews it, or issue a new kubeconfig",
        );
    }
}

#[derive(Deserialize)]
struct Document {
    kind: String,
    #[serde(default)]
    rules: Vec<PolicyRule>,
}

/// One thing that the shipped manifest allows.
struct Right {
    /// As a review asks for it.
    attributes: Json,
    /// To follow "may".
    words: String,
}

/// Asks the API server about each right in the shipped manifest.
pub async fn rbac(found: &mut Findings, client: &Client, settings: &Settings) {
    // An admin's own rights say nothing, so an admin asks about the identity that the manifest
    // binds.
    let bindings = Api::<ClusterRoleBinding>::all(client.clone());
    let user = match bindings.get("hccmd").await {
        Ok(binding) => bound_user(binding),
        Err(error) if status_code(&error) == Some(404) => match of_the_chart(&bindings).await {
            Some(binding) => bound_user(binding),
            None => {
                return found.fault("rbac", "The ClusterRoleBinding hccmd does not exist", APPLY);
            }
        },
        Err(_) => None,
    };
    let who = user.as_deref().unwrap_or("This identity");
    let mut manifests = vec![(MANIFEST, APPLY)];
    if settings.approves_kubelets {
        manifests.push((APPROVAL, APPLY_APPROVAL));
    }
    for (manifest, fix) in manifests {
        for Right { attributes, words } in needed_rights(manifest, settings) {
            match is_allowed(client, user.as_deref(), attributes).await {
                Ok(true) => {}
                Ok(false) => found.fault("rbac", format!("{who} may not {words}"), fix),
                Err(error) => return found.skip("rbac", explain(&error)),
            }
        }
    }
    if let Some(secret) = &settings.token_secret {
        let (namespace, name) = secret.parts();
        let right =
            json!({"verb": "get", "resource": "secrets", "namespace": namespace, "name": name});
        if let Ok(false) = is_allowed(client, user.as_deref(), right).await {
            let message = format!("{who} may not get the Secret {}", secret.0);
            let fix =
                "Run `hccmd install k3s` again, or apply k3s-manifests/extras/token-secret.yaml";
            found.fault("rbac", message, fix);
        }
    }
    found.pass("rbac", format!("{who} has every right that hccmd needs"));
}

async fn of_the_chart(bindings: &Api<ClusterRoleBinding>) -> Option<ClusterRoleBinding> {
    let labelled = ListParams::default().labels("app.kubernetes.io/name=hccmd");
    bindings.list(&labelled).await.ok()?.items.pop()
}

fn bound_user(binding: ClusterRoleBinding) -> Option<String> {
    let subject = binding.subjects?.into_iter().next()?;
    Some(match subject.namespace {
        Some(namespace) if subject.kind == "ServiceAccount" => {
            format!("system:serviceaccount:{namespace}:{}", subject.name)
        }
        _ => subject.name,
    })
}

fn needed_rights(manifest: &str, settings: &Settings) -> Vec<Right> {
    let mut rights = Vec::new();
    for document in serde_saphyr::from_multiple::<Document>(manifest).unwrap_or_default() {
        let namespace = (document.kind == "Role").then_some(settings.lease_namespace.0.as_str());
        for rule in &document.rules {
            if settings.zero_downtime_enabled || !is_for_helpers(rule) {
                rights.extend(rights_in(rule, namespace));
            }
        }
    }
    rights
}

fn is_for_helpers(rule: &PolicyRule) -> bool {
    let opens_gates = rule
        .resources
        .iter()
        .flatten()
        .any(|path| path == "pods/status");
    opens_gates || rule.verbs.starts_with(&["create".into(), "patch".into()])
}

fn rights_in(rule: &PolicyRule, namespace: Option<&str>) -> Vec<Right> {
    let group = rule.api_groups.iter().flatten().next();
    let path = rule
        .resources
        .iter()
        .flatten()
        .next()
        .map_or("", String::as_str);
    let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
    let names = match &rule.resource_names {
        Some(names) => names.iter().map(Some).collect(),
        None => vec![None],
    };
    let mut rights = Vec::new();
    for verb in &rule.verbs {
        for name in &names {
            let attributes = json!({
                "verb": verb,
                "group": group,
                "resource": resource,
                "subresource": subresource,
                "namespace": namespace,
                "name": name,
            });
            let words = match name {
                Some(name) => format!("{verb} {path} {name}"),
                None => format!("{verb} {path}"),
            };
            rights.push(Right { attributes, words });
        }
    }
    rights
}

/// A review is a POST, but stores nothing.
async fn is_allowed(client: &Client, user: Option<&str>, attributes: Json) -> kube::Result<bool> {
    let mut review = json!({"spec": {"resourceAttributes": attributes}});
    let mut path = SelfSubjectAccessReview::url_path(&(), None);
    if let Some(user) = user {
        review["spec"]["user"] = user.into();
        path = SubjectAccessReview::url_path(&(), None);
    }
    let request = Request::new(path)
        .create(&PostParams::default(), review.to_string().into_bytes())
        .map_err(kube::Error::BuildRequest)?;
    let answer: Json = client.request(request).await?;
    Ok(answer["status"]["allowed"] == true)
}
