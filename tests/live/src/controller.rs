//! hccmd itself, between the local API server and the project.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rig::{CLOUD_TAINT, Daemon, NodeSpec, ServiceSpec, World};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::api::{items, until};
use crate::balancer::{Balancer, ECHO_PORT, name_of, target};
use crate::project::{NAME, remove};
use crate::report::Report;
use crate::say;
use crate::scene::Scene;
use crate::traffic::Connection;

const SERVICE: &str = "web";
const PORT: u16 = 8080;
const DRIFT_PERIOD: Duration = Duration::from_secs(2);

struct Trial<'a> {
    scene: &'a Scene<'a>,
    world: &'a World,
    daemon: Daemon,
}

pub async fn run(scene: &Scene<'_>, world: &World, report: &mut Report) {
    // Its metadata service stays the rig's, since this machine need not be at Hetzner.
    let daemon = world
        .hccmd()
        .env("HCLOUD_ENDPOINT", &scene.api.endpoint)
        .env("HCLOUD_TOKEN", &scene.api.token)
        .env("HCLOUD_NETWORK", scene.network["id"].to_string())
        .env(
            "HCCMD_LOAD_BALANCERS_DRIFT_PERIOD",
            DRIFT_PERIOD.as_secs().to_string(),
        )
        .arg(&format!("--cluster-name={NAME}"))
        .arg("--cluster-cidr=10.244.0.0/16")
        .spawn();
    let trial = Trial {
        scene,
        world,
        daemon,
    };
    // Each stands on the one before it.
    let has_passed = report
        .expect(
            "hccmd initialises Nodes and routes their pods",
            trial.join(),
        )
        .await
        && report
            .expect(
                "hccmd serves a Service through private targets",
                trial.serve(),
            )
            .await
        && report
            .expect("A listener reads back as hccmd sent it", trial.update())
            .await
        && report
            .expect("hccmd restores a target that was removed", trial.drift())
            .await
        && report
            .expect(
                "hccmd deletes the Node and route of a deleted server",
                trial.lose_server(),
            )
            .await
        && report
            .expect(
                "hccmd deletes the load balancer with its Service",
                trial.leave(),
            )
            .await;
    if !has_passed {
        say(&format!(
            "hccmd's log:\n{}",
            scene.api.without_token(&trial.daemon.log())
        ));
    }
}

fn name(server: &Value) -> &str {
    server["name"].as_str().unwrap_or_default()
}

impl Trial<'_> {
    async fn until(&self, what: &str, mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
        until(what, async || {
            ensure!(self.daemon.is_running(), "hccmd has ended");
            Ok(holds().await?.then_some(()))
        })
        .await
    }

    async fn until_routes(&self, count: usize) -> Result<()> {
        let path = format!("/networks/{}", self.scene.network["id"]);
        self.until(&format!("there are {count} routes"), async || {
            Ok(items(&self.scene.api.get(&path).await?["network"]["routes"]).len() == count)
        })
        .await
    }

    async fn made(&self) -> Result<Option<Value>> {
        let query = format!("label_selector=hccmd/cluster%3D{NAME}");
        Ok(self.scene.api.list("load_balancers", &query).await?.pop())
    }

    async fn until_balancer(
        &self,
        what: &str,
        holds: impl Fn(&Value) -> bool,
    ) -> Result<Balancer<'_>> {
        self.until(what, async || {
            Ok(self.made().await?.is_some_and(|made| holds(&made)))
        })
        .await?;
        let made = self.made().await?.context("the load balancer has gone")?;
        Ok(Balancer::of(self.scene.api, &made))
    }

    async fn until_targeted(&self) -> Result<Balancer<'_>> {
        self.until_balancer("both Nodes are targets", |made| {
            items(&made["targets"]).len() == 2
        })
        .await
    }

    async fn join(&self) -> Result<()> {
        let kube = &self.world.kube;
        for (number, server) in (1..).zip([&self.scene.plain, &self.scene.hidden]) {
            let range = format!("10.244.{number}.0/24");
            kube.add_node(NodeSpec::new(name(server)).pod_cidr(&range))
                .await;
            self.until("the Node is initialised", async || {
                let node = kube
                    .node(name(server))
                    .await
                    .context("the Node was deleted")?;
                let is_tainted = items(&node["spec"]["taints"])
                    .iter()
                    .any(|one| one["key"] == CLOUD_TAINT);
                Ok(!is_tainted
                    && node["spec"]["providerID"] == format!("hcloud://{}", server["id"]))
            })
            .await?;
        }
        self.until_routes(2).await
    }

    async fn serve(&self) -> Result<()> {
        let kube = &self.world.kube;
        let service = ServiceSpec::new(SERVICE)
            .annotation("location", &self.scene.offer.location)
            .annotation("use-private-ip", "true")
            .annotation("health-check-protocol", "tcp")
            .annotation("health-check-interval", "3")
            .spec(json!({"ports": [{"port": PORT, "nodePort": ECHO_PORT}]}));
        kube.add_service(service).await;
        self.until("the Service has its address", async || {
            let service = kube.service(SERVICE).await.unwrap_or_default();
            Ok(service["status"]["loadBalancer"]["ingress"][0]["ip"].is_string())
        })
        .await?;
        let address = self.until_targeted().await?.address(PORT).await?;
        Connection::open_at_last(address).await.map(drop)
    }

    /// A value that Hetzner stores otherwise would be written again and again.
    async fn update(&self) -> Result<()> {
        self.world
            .kube
            .annotate(SERVICE, "protocol", Some("http"))
            .await;
        let is_http = |made: &Value| made["services"][0]["protocol"] == "http";
        self.until_balancer("the listener is updated", is_http)
            .await?;
        let updates = || self.daemon.log().matches("update listener").count();
        self.until("hccmd has logged the update", async || Ok(updates() > 0))
            .await?;
        sleep(DRIFT_PERIOD * 3).await;
        ensure!(updates() == 1, "it was updated {} times", updates());
        Ok(())
    }

    async fn drift(&self) -> Result<()> {
        let balancer = self.until_targeted().await?;
        balancer
            .act("remove_target", name_of(&target(&self.scene.plain, true)))
            .await?;
        self.until_targeted().await.map(drop)
    }

    async fn lose_server(&self) -> Result<()> {
        let kube = &self.world.kube;
        let server = &self.scene.hidden;
        remove(self.scene.api, "servers", server).await?;
        kube.set_ready(name(server), false).await;
        self.until("the Node is deleted", async || {
            Ok(kube.node(name(server)).await.is_none())
        })
        .await?;
        self.until_routes(1).await
    }

    async fn leave(&self) -> Result<()> {
        let kube = &self.world.kube;
        kube.delete_service(SERVICE).await;
        self.until("the Service is gone", async || {
            Ok(kube.service(SERVICE).await.is_none())
        })
        .await?;
        ensure!(self.made().await?.is_none(), "the load balancer is left");
        Ok(())
    }
}
