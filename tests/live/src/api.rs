//! A plain client of the Cloud API. It shares nothing with hccmd's, whose assumptions it checks.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::{Client, Method};
use serde_json::{Value, json};
use tokio::time::sleep;

/// Servers take a minute to start, and some actions have taken five.
const PATIENCE: Duration = Duration::from_secs(360);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

pub struct Api {
    http: Client,
    pub endpoint: String,
    pub token: String,
}

pub struct Reply {
    pub status: u16,
    pub body: Value,
    /// The size of the bucket that the request used.
    pub limit: Option<String>,
}

impl Reply {
    /// `None` if the request was accepted, and its action has not failed.
    pub fn refusal(&self) -> Option<&str> {
        let code = self.body["error"]["code"].as_str();
        let of_action = self.action_error()["code"].as_str();
        let without_code = (self.status >= 400).then_some("no error code");
        code.or(of_action).or(without_code)
    }

    /// A firewall's changes have a list of actions.
    fn action_error(&self) -> &Value {
        let mut errors = items(&self.body["actions"]).iter().map(|one| &one["error"]);
        errors
            .find(|one| one.is_object())
            .unwrap_or(&self.body["action"]["error"])
    }

    pub fn accepted(self) -> Result<Value> {
        match self.refusal() {
            None => Ok(self.body),
            Some(_) => Err(self.unexpected()),
        }
    }

    pub fn unexpected(&self) -> anyhow::Error {
        let cause = [&self.body["error"], self.action_error()]
            .into_iter()
            .find(|cause| cause.is_object());
        match cause {
            Some(cause) => anyhow!("Hetzner answered {} {cause}", self.status),
            None => anyhow!("Hetzner answered {}", self.status),
        }
    }
}

impl Api {
    pub fn new(endpoint: &str, token: &str) -> Result<Self> {
        let is_a_word = !token.is_empty() && token.chars().all(|c| c.is_ascii_graphic());
        ensure!(
            is_a_word,
            "the token must be one word, as Hetzner's console shows it"
        );
        Ok(Self {
            http: rig::internet_client()?.build()?,
            endpoint: endpoint.trim_end_matches('/').into(),
            token: token.into(),
        })
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self {
            http: self.http.clone(),
            endpoint: self.endpoint.clone(),
            token: token.into(),
        }
    }

    pub fn without_token(&self, text: &str) -> String {
        text.replace(&self.token, "<token>")
    }

    /// A null body is none.
    pub async fn send(&self, method: Method, path: &str, body: Value) -> Result<Reply> {
        let url = format!("{}{path}", self.endpoint);
        let mut request = self.http.request(method, url).bearer_auth(&self.token);
        if !body.is_null() {
            request = request.json(&body);
        }
        let reply = request.send().await.context("no answer from Hetzner")?;
        let limit = reply.headers().get("ratelimit-limit");
        Ok(Reply {
            status: reply.status().as_u16(),
            limit: limit.and_then(|value| value.to_str().ok()).map(Into::into),
            body: serde_json::from_slice(&reply.bytes().await?).unwrap_or_default(),
        })
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, Value::Null).await?.accepted()
    }

    /// The first 50.
    pub async fn list(&self, plural: &str, query: &str) -> Result<Vec<Value>> {
        let page = self.get(&format!("/{plural}?per_page=50&{query}")).await?;
        let items = page[plural].as_array().cloned();
        items.with_context(|| format!("the list of {plural} is missing"))
    }

    /// Returns once the actions that it started have ended.
    pub async fn change(&self, method: Method, path: &str, body: Value) -> Result<Reply> {
        self.finish(self.send(method, path, body).await?).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Reply> {
        self.change(Method::POST, path, body).await
    }

    /// Puts the ended action in the place of the running one.
    pub async fn finish(&self, mut reply: Reply) -> Result<Reply> {
        if reply.body["action"].is_object() {
            reply.body["action"] = self.ended(&reply.body["action"]).await?;
        }
        let listed = reply.body.get_mut("actions").and_then(Value::as_array_mut);
        for action in listed.into_iter().flatten() {
            *action = self.ended(action).await?;
        }
        for action in items(&reply.body["next_actions"]) {
            self.ended(action).await?;
        }
        Ok(reply)
    }

    pub async fn is_running(&self, action: &Value) -> Result<bool> {
        Ok(self.current(action).await?["status"] == "running")
    }

    async fn current(&self, action: &Value) -> Result<Value> {
        Ok(self.get(&format!("/actions/{}", action["id"])).await?["action"].take())
    }

    async fn ended(&self, action: &Value) -> Result<Value> {
        until(
            &format!("the action {} ends", action["command"]),
            async || {
                let now = self.current(action).await?;
                Ok((now["status"] != "running").then_some(now))
            },
        )
        .await
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// What all that the run makes has in common.
pub fn labelled(name: &str, mut body: Value) -> Value {
    body["name"] = json!(format!("{}-{name}", crate::project::NAME));
    body["labels"][crate::project::NAME] = json!("true");
    body
}

/// Asks ever less often, since each look may be a request.
pub async fn until<T>(what: &str, mut look: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(found) = look().await? {
            return Ok(found);
        }
        ensure!(
            started.elapsed() < PATIENCE,
            "waited {PATIENCE:?} in vain until {what}"
        );
        sleep((started.elapsed() / 4).clamp(FIRST_PAUSE, LONGEST_PAUSE)).await;
    }
}
