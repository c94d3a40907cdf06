//! A small Kubernetes client for tests: plain paths, plain JSON, and a panic on any failure.

mod events;
mod nodes;
mod services;
mod signing;

use anyhow::{Context, Result, ensure};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Certificate, Client, Identity, Method, RequestBuilder};
use serde_json::Value;

use crate::http;
pub use events::Event;
pub use nodes::{CLOUD_TAINT, NodeSpec};
pub use services::ServiceSpec;
pub use signing::{SIGNING_REQUESTS, serving_request};

pub(crate) const JSON: &str = "application/json";
pub(crate) const MERGE_PATCH: &str = "application/merge-patch+json";
const APPLY_PATCH: &str = "application/apply-patch+yaml";

/// Its connections belong to the runtime that made them, so it cannot be shared between tests.
#[derive(Clone)]
pub struct Kube {
    client: Client,
    url: String,
}

impl Kube {
    /// `identity` holds a client certificate and its key.
    pub(crate) fn new(url: String, authority: &str, identity: &str) -> Result<Self> {
        let client = http::loopback_client()
            .add_root_certificate(Certificate::from_pem(authority.as_bytes())?)
            .identity(Identity::from_pem(identity.as_bytes())?)
            .build()?;
        Ok(Self { client, url })
    }

    pub async fn create(&self, path: &str, object: Value) -> Value {
        or_panic(self.send(Method::POST, path, Some((JSON, &object))).await)
    }

    pub async fn get(&self, path: &str) -> Option<Value> {
        match or_panic(self.exchange(Method::GET, path, None).await) {
            (200, object) => Some(object),
            (404, _) => None,
            (code, reply) => panic!("GET {path} failed with {code}: {reply}"),
        }
    }

    pub async fn list(&self, path: &str) -> Vec<Value> {
        or_panic(self.try_list(path).await)
    }

    /// Applies a JSON merge patch.
    pub async fn patch(&self, path: &str, patch: Value) -> Value {
        or_panic(
            self.send(Method::PATCH, path, Some((MERGE_PATCH, &patch)))
                .await,
        )
    }

    pub async fn replace(&self, path: &str, object: Value) -> Value {
        or_panic(self.send(Method::PUT, path, Some((JSON, &object))).await)
    }

    /// Returns at once, even if a finalizer keeps the object.
    pub async fn delete(&self, path: &str) {
        or_panic(self.send(Method::DELETE, path, None).await);
    }

    /// Applies each document, as `kubectl apply --server-side --force-conflicts` would.
    pub async fn apply_yaml(&self, yaml: &str) {
        for object in or_panic(parse_yaml(yaml)) {
            or_panic(self.apply(&object).await);
        }
    }

    /// The status code of a request that is allowed to fail.
    pub async fn status_of(&self, method: &str, path: &str, body: Option<Value>) -> u16 {
        let method: Method = method.parse().expect("not an HTTP method");
        let content_type = if method == Method::PATCH {
            MERGE_PATCH
        } else {
            JSON
        };
        or_panic(
            self.exchange(method, path, body.as_ref().map(|body| (content_type, body)))
                .await,
        )
        .0
    }

    /// The API server ignores `status` in a patch of the object itself, so that part goes apart.
    async fn patch_with_status(&self, path: &str, mut patch: Value) -> Value {
        if let Some(status) = patch
            .as_object_mut()
            .and_then(|fields| fields.remove("status"))
        {
            self.patch(
                &format!("{path}/status"),
                serde_json::json!({ "status": status }),
            )
            .await;
        }
        self.patch(path, patch).await
    }

    pub(crate) async fn try_list(&self, path: &str) -> Result<Vec<Value>> {
        let mut list = self.send(Method::GET, path, None).await?;
        let is_list = list["kind"]
            .as_str()
            .is_some_and(|kind| kind.ends_with("List"));
        match list.get_mut("items").map(Value::take).unwrap_or_default() {
            // Kubernetes 1.30 leaves `items` out of the empty lists of some kinds.
            Value::Null if is_list => Ok(Vec::new()),
            items => serde_json::from_value(items).with_context(|| format!("{path} is not a list")),
        }
    }

    pub(crate) async fn apply(&self, object: &Value) -> Result<()> {
        let field = |pointer| {
            let value = object.pointer(pointer).and_then(Value::as_str);
            value.with_context(|| format!("{pointer} is missing from {object}"))
        };
        let version = field("/apiVersion")?;
        let kind = field("/kind")?;
        let name = field("/metadata/name")?;
        let group = if version == "v1" {
            "/api/v1".into()
        } else {
            format!("/apis/{version}")
        };

        let discovery = self.send(Method::GET, &group, None).await?;
        let resources = discovery["resources"].as_array().into_iter().flatten();
        let (plural, namespaced) = resources
            .filter(|resource| resource["kind"] == kind)
            .filter_map(|resource| {
                Some((resource["name"].as_str()?, resource["namespaced"] == true))
            })
            .find(|(plural, _)| !plural.contains('/'))
            .with_context(|| format!("{version} has no kind {kind}"))?;
        let namespace = namespaced.then(|| field("/metadata/namespace").unwrap_or("default"));

        let path = format!(
            "{}?fieldManager=rig&force=true",
            object_path(&group, namespace, plural, name)
        );
        self.send(Method::PATCH, &path, Some((APPLY_PATCH, object)))
            .await
            .map(drop)
    }

    /// Anything but success is an error.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Value> {
        let (code, reply) = self.exchange(method.clone(), path, body).await?;
        ensure!(
            code < 300,
            "{method} {path} failed with {code}: {}",
            reply.get("message").unwrap_or(&reply)
        );
        Ok(reply)
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    /// A reply that is not JSON comes back as a string.
    pub(crate) async fn exchange(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<(u16, Value)> {
        let mut request = self.request(method, path);
        if let Some((content_type, body)) = body {
            request = request
                .header(CONTENT_TYPE, content_type)
                .body(body.to_string());
        }
        let response = request.send().await?;
        let code = response.status().as_u16();
        let text = response.text().await?;
        Ok((
            code,
            serde_json::from_str(&text).unwrap_or(Value::String(text)),
        ))
    }
}

pub(crate) fn object_path(
    group: &str,
    namespace: Option<&str>,
    plural: &str,
    name: &str,
) -> String {
    match namespace {
        Some(namespace) => format!("{group}/namespaces/{namespace}/{plural}/{name}"),
        None => format!("{group}/{plural}/{name}"),
    }
}

pub(crate) fn parse_yaml(yaml: &str) -> Result<Vec<Value>> {
    serde_saphyr::from_multiple(yaml).map_err(|error| anyhow::anyhow!("invalid YAML: {error}"))
}

/// Splits "team/web"; a bare "web" is in the default namespace.
fn namespace_and_name(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or(("default", name))
}

#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error:#}"),
    }
}
