//! Routes, in a network that no server is in.

use anyhow::{Result, bail};
use reqwest::Method;
use serde_json::{Value, json};

use super::actions::{ATTEMPTS, TOO_QUICK};
use super::{by_code, is_accepted};
use crate::api::Reply;
use crate::report::{Finding, Report};
use crate::scene::{Scene, create, new_network};

/// Each probe below adds to the routes, so the network is made with room for all of them.
const FIRST_ROUTES: u8 = 100 - 2 * ATTEMPTS - 1;

fn route(destination: &str) -> Value {
    json!({"destination": destination, "gateway": "10.0.0.2"})
}

fn numbered(number: u8) -> Value {
    route(&format!("10.200.{number}.0/24"))
}

pub async fn run(scene: &Scene<'_>, report: &mut Report) {
    let mut network = Value::Null;
    let making = async {
        let mut new = new_network(scene.offer);
        new["routes"] = (0..FIRST_ROUTES).map(numbered).collect();
        network = create(scene.api, "network", "routes", new).await?;
        Ok(())
    };
    if !report
        .expect("A network can be made with routes", making)
        .await
    {
        return;
    }
    let table = Table {
        scene,
        path: format!("/networks/{}/actions/add_route", network["id"]),
    };
    report
        .ask(
            "A default route may overlap the others",
            "default-route-may-overlap",
            table.default_route(),
        )
        .await;
    report
        .ask(
            "Route changes that are sent together run in turn",
            "route-changes-queue",
            table.together(),
        )
        .await;
    report
        .ask(
            "The error for a network's 101st route",
            "network-limit-error",
            table.overflow(),
        )
        .await;
}

struct Table<'a> {
    scene: &'a Scene<'a>,
    path: String,
}

impl Table<'_> {
    async fn start(&self, route: Value) -> Result<Reply> {
        self.scene.api.send(Method::POST, &self.path, route).await
    }

    async fn default_route(&self) -> Result<Finding> {
        let reply = self.scene.api.post(&self.path, route("0.0.0.0/0")).await?;
        Ok(Finding::whether(is_accepted(&reply)?))
    }

    async fn together(&self) -> Result<Finding> {
        let api = self.scene.api;
        for attempt in 0..ATTEMPTS {
            let first = self.start(numbered(100 + 2 * attempt)).await?;
            let second = self.start(numbered(101 + 2 * attempt)).await?;
            let was_running =
                first.refusal().is_none() && api.is_running(&first.body["action"]).await?;
            api.finish(first).await?.accepted()?;
            let second = api.finish(second).await?;
            if was_running || second.refusal().is_some() {
                return Ok(by_code(
                    &second,
                    &[("", "true"), ("locked", "false"), ("conflict", "false")],
                ));
            }
        }
        bail!(TOO_QUICK)
    }

    async fn overflow(&self) -> Result<Finding> {
        let values = [
            ("resource_limit_exceeded", "resource-limit-exceeded"),
            ("invalid_input", "invalid-input"),
        ];
        for more in 0..=100 - FIRST_ROUTES {
            let reply = self
                .scene
                .api
                .post(&self.path, numbered(150 + more))
                .await?;
            if reply.refusal().is_some() {
                return Ok(by_code(&reply, &values));
            }
        }
        Ok(Finding::other("it is accepted"))
    }
}
