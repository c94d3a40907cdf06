//! How firewalls show and count their rules, and what they let through.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::floating_ips::{answers, await_answer, move_to};
use super::traffic::{PORT, set_up};
use crate::api::{Api, Reply, items};
use crate::balancer::{ECHO_PORT, listener, target};
use crate::report::{Finding, Report};
use crate::scene::{Scene, create};
use crate::traffic::Connection;

/// A change takes a moment to reach the server, so it is looked for this often.
const LOOKS: u32 = 4;
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

struct Firewall<'a> {
    api: &'a Api,
    path: String,
}

pub async fn run(scene: &Scene<'_>, report: &mut Report) {
    let mut made = Vec::new();
    let making = async {
        for name in ["first", "second"] {
            made.push(Firewall::make(scene.api, name).await?);
        }
        Ok(())
    };
    report
        .expect("A firewall can be made without rules", making)
        .await;
    let [first, second] = &made[..] else { return };
    let claim = "A firewall shows a rule as it was sent, in its shortest form";
    report.expect(claim, shown_rule(first)).await;
    let question = "What counts toward a firewall's limit";
    report.ask(question, "firewall-limit", limit(first)).await;
    let question = "A server's firewalls filter its Floating IPs too";
    report
        .ask(
            question,
            "firewalls-filter-floating-ips",
            floating(scene, first),
        )
        .await;
    let claim = "A firewall shuts out a public target's load balancer, and a second one that admits \
                 only its address lets in checks and traffic";
    report
        .expect(claim, public_target(scene, [first, second]))
        .await;
    let claim = "A private target needs no rule";
    report
        .expect(claim, private_target(scene, [first, second]))
        .await;
    let claim = "A server whose last firewall is taken off is open again";
    report.expect(claim, reopened(scene, [first, second])).await;
}

impl<'a> Firewall<'a> {
    async fn make(api: &'a Api, name: &str) -> Result<Self> {
        let made = create(api, "firewall", name, json!({})).await?;
        let path = format!("/firewalls/{}", made["id"]);
        Ok(Self { api, path })
    }

    async fn state(&self) -> Result<Value> {
        Ok(self.api.get(&self.path).await?["firewall"].take())
    }

    async fn set(&self, rules: &[Value]) -> Result<Reply> {
        let path = format!("{}/actions/set_rules", self.path);
        self.api.post(&path, json!({"rules": rules})).await
    }

    /// `action` is `apply_to` or `remove_from`.
    async fn shift(&self, action: &str, server: &Value) -> Result<()> {
        let path = format!("{}/actions/{action}_resources", self.path);
        let body = json!({action: [{"type": "server", "server": {"id": server["id"]}}]});
        self.api.post(&path, body).await?.accepted().map(drop)
    }

    /// Leaves it on the server, without rules.
    async fn shut(&self, server: &Value) -> Result<()> {
        self.set(&[]).await?.accepted()?;
        if items(&self.state().await?["applied_to"]).is_empty() {
            self.shift("apply_to", server).await?;
        }
        Ok(())
    }
}

fn rule(port: impl ToString, sources: &[impl ToString]) -> Value {
    let sources: Value = sources.iter().map(ToString::to_string).collect();
    json!({"direction": "in", "protocol": "tcp", "port": port.to_string(), "source_ips": sources})
}

async fn shown_rule(firewall: &Firewall<'_>) -> Result<()> {
    let mut sent = rule("80-80", &["192.0.2.0/24", "2001:DB8:0::/64"]);
    sent["description"] = json!("hccmd: Service default/web");
    firewall.set(&[sent.clone()]).await?.accepted()?;
    let shown = firewall.state().await?["rules"][0].take();
    let sources = items(&shown["source_ips"]);
    let has = |range: &str| sources.contains(&json!(range));
    let has_sources = sources.len() == 2 && has("192.0.2.0/24") && has("2001:db8::/64");
    ensure!(
        has_sources && shown["port"] == "80" && shown["description"] == sent["description"],
        "it shows {shown}"
    );
    Ok(())
}

async fn limit(firewall: &Firewall<'_>) -> Result<Finding> {
    let sixty_rules_on = async |count: u8| {
        let sources: Vec<String> = (0..count)
            .map(|host| format!("192.0.2.{host}/32"))
            .collect();
        let rules: Vec<Value> = (1..=60).map(|port: u8| rule(port, &sources)).collect();
        let reply = firewall.set(&rules).await?;
        let is_over_limit = reply.refusal() == Some("resource_limit_exceeded");
        anyhow::Ok(!is_over_limit && super::is_accepted(&reply)?)
    };
    Ok(
        match [sixty_rules_on(1).await?, sixty_rules_on(10).await?] {
            [true, true] => Finding::of("60 rules on the same 10 ranges pass", "different-ranges"),
            [true, false] => Finding::of("60 rules pass with one range, not 10", "each-range"),
            [false, _] => Finding::of("60 rules are refused", "fifty-rules"),
        },
    )
}

async fn falls_silent(mut answers: impl AsyncFnMut() -> bool) -> bool {
    for _ in 0..LOOKS {
        sleep(BETWEEN_LOOKS).await;
        if !answers().await {
            return true;
        }
    }
    false
}

async fn floating(scene: &Scene<'_>, firewall: &Firewall<'_>) -> Result<Finding> {
    let ip = &scene.floating.answered;
    move_to(scene, ip, &scene.plain).await?;
    await_answer(ip.address).await?;
    firewall.shut(&scene.plain).await?;
    Ok(Finding::whether(
        falls_silent(async || answers(ip.address).await).await,
    ))
}

async fn public_target(scene: &Scene<'_>, [first, second]: [&Firewall<'_>; 2]) -> Result<()> {
    first.shut(&scene.plain).await?;
    second.shut(&scene.plain).await?;
    let balancer = set_up(
        scene,
        &[listener(PORT, ECHO_PORT)],
        target(&scene.plain, false),
    )
    .await?;
    balancer.until_health(PORT, "unhealthy").await?;
    let address = balancer.address(PORT).await?;
    second
        .set(&[rule(ECHO_PORT, &[format!("{}/32", address.ip())])])
        .await?
        .accepted()?;
    balancer.until_health(PORT, "healthy").await?;
    Connection::open_at_last(address).await.map(drop)
}

async fn private_target(scene: &Scene<'_>, firewalls: [&Firewall<'_>; 2]) -> Result<()> {
    for firewall in firewalls {
        firewall.shut(&scene.plain).await?;
    }
    let balancer = set_up(
        scene,
        &[listener(PORT, ECHO_PORT)],
        target(&scene.plain, true),
    )
    .await?;
    Connection::open_at_last(balancer.address(PORT).await?)
        .await
        .map(drop)
}

/// hccmd's own checks, which follow, need the server open.
async fn reopened(scene: &Scene<'_>, firewalls: [&Firewall<'_>; 2]) -> Result<()> {
    for firewall in firewalls {
        firewall.shift("remove_from", &scene.plain).await?;
    }
    let balancer = set_up(
        scene,
        &[listener(PORT, ECHO_PORT)],
        target(&scene.plain, false),
    )
    .await?;
    Connection::open_at_last(balancer.address(PORT).await?)
        .await
        .map(drop)
}
