//! An HTTP relay to the API server that can refuse requests and alter replies.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header::CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use crate::kube::Kube;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    List,
    Watch,
}

/// Lasts until it is dropped.
pub struct Gateway {
    relay: Arc<Relay>,
    kubeconfig: PathBuf,
    server: JoinHandle<()>,
}

struct Relay {
    upstream: Kube,
    rules: Mutex<Rules>,
    watches_end: Arc<Notify>,
    requests: Mutex<Vec<Uri>>,
}

#[derive(Default)]
struct Rules {
    /// A verb, the plural of a kind, and the status code.
    refusals: Vec<(Verb, String, u16)>,
    replacements: Vec<(String, String)>,
}

impl Gateway {
    pub(crate) async fn start(upstream: Kube, dir: &Path) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let kubeconfig = dir.join(format!("gateway-{}.kubeconfig", address.port()));
        let config = json!({
            "clusters": [{"name": "gateway", "cluster": {"server": format!("http://{address}")}}],
            "contexts": [{"name": "gateway", "context": {"cluster": "gateway"}}],
            "current-context": "gateway",
        });
        std::fs::write(&kubeconfig, config.to_string())?;
        let relay = Arc::new(Relay {
            upstream,
            rules: Mutex::default(),
            watches_end: Arc::default(),
            requests: Mutex::default(),
        });
        let routes = Router::new().fallback(answer).with_state(relay.clone());
        let server = tokio::spawn(async move { drop(axum::serve(listener, routes).await) });
        Ok(Self {
            relay,
            kubeconfig,
            server,
        })
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Also ends every open watch, so that each has to ask again.
    pub fn refuse(&self, verbs: &[Verb], plural: &str, code: u16) {
        self.relay
            .rules()
            .refusals
            .extend(verbs.iter().map(|&verb| (verb, plural.into(), code)));
        self.relay.watches_end.notify_waiters();
    }

    /// In every reply from now on.
    pub fn replace(&self, text: &str, with: &str) {
        self.relay
            .rules()
            .replacements
            .push((text.into(), with.into()));
    }

    /// How many requests so far had this path, and these words in their query.
    pub fn count(&self, path: &str, words: &str) -> usize {
        let is_meant =
            |uri: &Uri| uri.path() == path && uri.query().unwrap_or_default().contains(words);
        self.relay
            .requests()
            .iter()
            .filter(|uri| is_meant(uri))
            .count()
    }

    pub fn behave(&self) {
        *self.relay.rules() = Rules::default();
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Relay {
    fn rules(&self) -> MutexGuard<'_, Rules> {
        self.rules.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn requests(&self) -> MutexGuard<'_, Vec<Uri>> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn refusal(&self, verb: Verb, uri: &Uri) -> Option<StatusCode> {
        let plural = uri.path().rsplit('/').next()?;
        let code = self
            .rules()
            .refusals
            .iter()
            .find(|rule| rule.0 == verb && rule.1 == plural)?
            .2;
        StatusCode::from_u16(code).ok()
    }

    fn altered(&self, line: String) -> String {
        self.rules()
            .replacements
            .iter()
            .fold(line, |line, (text, with)| line.replace(text, with))
    }
}

async fn answer(
    State(relay): State<Arc<Relay>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    relay.requests().push(uri.clone());
    let is_watch = uri
        .query()
        .is_some_and(|query| query.contains("watch=true"));
    let ended = relay.watches_end.clone().notified_owned();
    if method == Method::GET
        && let Some(code) = relay.refusal(if is_watch { Verb::Watch } else { Verb::List }, &uri)
    {
        let status = json!({"kind": "Status", "status": "Failure", "message": "refused", "code": code.as_u16()});
        return (code, status.to_string()).into_response();
    }
    let mut request = relay.upstream.request(method, &uri.to_string()).body(body);
    if let Some(content_type) = headers.get(CONTENT_TYPE) {
        request = request.header(CONTENT_TYPE, content_type);
    }
    let Ok(reply) = request.send().await else {
        return StatusCode::BAD_GATEWAY.into_response();
    };
    let code = reply.status();
    let lines = lines(reply).map(move |line| anyhow::Ok(relay.altered(line)));
    let body = if is_watch {
        Body::from_stream(lines.take_until(ended))
    } else {
        Body::from_stream(lines)
    };
    (code, body).into_response()
}

/// The API server ends each reply, and each event of a watch, with a line break.
fn lines(reply: reqwest::Response) -> impl Stream<Item = String> {
    stream::unfold(reply, async |mut reply| {
        let mut bytes = Vec::new();
        while !bytes.ends_with(b"\n") {
            bytes.extend(reply.chunk().await.ok()??);
        }
        Some((String::from_utf8(bytes).ok()?, reply))
    })
}
