//! One load balancer, and the changes that probes make to it.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::{Value, json};

use crate::api::{Api, Reply, items, until};

/// The ports of `backend.py`.
pub const ECHO_PORT: u16 = 30_080;
pub const PROXY_PORT: u16 = 30_081;
pub const METADATA_PORT: u16 = 30_082;
pub const WATCH_PORT: u16 = 30_083;
pub const CLOSED_PORT: u16 = 30_099;

pub struct Balancer<'a> {
    api: &'a Api,
    path: String,
}

/// A TCP listener, with the quickest check that Hetzner allows.
pub fn listener(port: u16, destination: u16) -> Value {
    let check =
        json!({"protocol": "tcp", "port": destination, "interval": 3, "timeout": 2, "retries": 1});
    json!({
        "protocol": "tcp", "listen_port": port, "destination_port": destination,
        "proxyprotocol": false, "health_check": check,
    })
}

pub fn target(server: &Value, is_private: bool) -> Value {
    json!({"type": "server", "server": {"id": server["id"]}, "use_private_ip": is_private})
}

/// What `remove_target` takes.
pub fn name_of(target: &Value) -> Value {
    let kind = target["type"].as_str().unwrap_or_default();
    match kind {
        "server" => json!({"type": kind, "server": {"id": target["server"]["id"]}}),
        _ => json!({"type": kind, kind: target[kind]}),
    }
}

impl<'a> Balancer<'a> {
    pub fn of(api: &'a Api, made: &Value) -> Self {
        Self {
            api,
            path: format!("/load_balancers/{}", made["id"]),
        }
    }

    pub async fn state(&self) -> Result<Value> {
        Ok(self.api.get(&self.path).await?["load_balancer"].take())
    }

    /// Returns while the action runs.
    pub async fn start(&self, action: &str, body: Value) -> Result<Reply> {
        let path = format!("{}/actions/{action}", self.path);
        self.api.send(Method::POST, &path, body).await
    }

    pub async fn attempt(&self, action: &str, body: Value) -> Result<Reply> {
        self.api.finish(self.start(action, body).await?).await
    }

    pub async fn act(&self, action: &str, body: Value) -> Result<()> {
        let reply = self.attempt(action, body).await?.accepted();
        reply.map(drop).with_context(|| format!("cannot {action}"))
    }

    /// Each probe begins with this, so that none depends on how another ended.
    pub async fn cleared(&self) -> Result<&Self> {
        let state = self.state().await?;
        for service in items(&state["services"]) {
            self.act(
                "delete_service",
                json!({"listen_port": service["listen_port"]}),
            )
            .await?;
        }
        for target in items(&state["targets"]) {
            self.act("remove_target", name_of(target)).await?;
        }
        Ok(self)
    }

    pub async fn address(&self, port: u16) -> Result<SocketAddr> {
        let state = self.state().await?;
        let ip = state["public_net"]["ipv4"]["ip"].as_str();
        Ok(SocketAddr::new(
            ip.context("it has no IPv4 address")?.parse()?,
            port,
        ))
    }

    /// Of its first target. Empty until there is one.
    pub async fn health(&self, port: u16) -> Result<String> {
        let state = self.state().await?;
        let mut states = items(&state["targets"][0]["health_status"]).iter();
        let own = states.find(|one| one["listen_port"] == port);
        Ok(own
            .and_then(|one| one["status"].as_str())
            .unwrap_or_default()
            .into())
    }

    pub async fn until_health(&self, port: u16, wanted: &str) -> Result<()> {
        until(&format!("a target is {wanted}"), async || {
            Ok((self.health(port).await? == wanted).then_some(()))
        })
        .await
    }
}
