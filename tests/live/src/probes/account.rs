//! Tokens, lists, types, addresses and certificates.

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use super::by_code;
use crate::api::{Api, items, labelled, until};
use crate::balancer::{Balancer, ECHO_PORT, listener};
use crate::project::{NAME, remove};
use crate::report::{Finding, Report};
use crate::scene::{Scene, create, new_balancer};

/// In nobody's zone, so nothing is ever issued for it.
const DOMAIN: &str = "hccmd-live.example.com";

pub async fn run(scene: &Scene<'_>, read_only: Option<&Api>, report: &mut Report) {
    let question = "The error for a write with a read-only token";
    match read_only {
        Some(api) => {
            report
                .ask(question, "read-only-error", read_only_write(scene, api))
                .await
        }
        None => report.skip(
            question,
            "read-only-error",
            "HCLOUD_READ_ONLY_TOKEN is not set",
        ),
    }
    report
        .ask(
            "A list without `sort` begins with the newest",
            "newest-first",
            order(scene),
        )
        .await;
    report
        .expect(
            "Lists take `sort`, `name`, and `label_selector` with `in`",
            filters(scene),
        )
        .await;
    report
        .ask(
            "lb21 and lb31 take 75 and 150 targets",
            "usual-type-limits",
            type_limits(scene),
        )
        .await;
    report
        .ask(
            "A load balancer's own addresses are Primary IPs",
            "load-balancer-ips-are-primary",
            own_addresses(scene),
        )
        .await;
    report
        .expect(
            "A Primary IP is found by address, taken by a load balancer, and outlives it",
            primary_ip(scene),
        )
        .await;
    report
        .ask(
            "The error for deleting a certificate in use",
            "certificate-in-use-error",
            used_certificate(scene),
        )
        .await;
    report
        .ask(
            "A second managed certificate for the same domains is refused",
            "same-domains-are-duplicate",
            same_domains(scene),
        )
        .await;
}

async fn read_only_write(scene: &Scene<'_>, api: &Api) -> Result<Finding> {
    let path = format!("/networks/{}", scene.network["id"]);
    let reply = api
        .send(Method::PUT, &path, json!({"name": scene.network["name"]}))
        .await?;
    Ok(by_code(
        &reply,
        &[
            ("forbidden", "forbidden"),
            ("token_readonly", "token-readonly"),
        ],
    ))
}

async fn server_ids(scene: &Scene<'_>, query: &str) -> Result<Vec<Option<u64>>> {
    let servers = scene.api.list("servers", query).await?;
    Ok(servers.iter().map(|server| server["id"].as_u64()).collect())
}

async fn order(scene: &Scene<'_>) -> Result<Finding> {
    let ids = server_ids(scene, "").await?;
    if ids.is_sorted() || ids.iter().rev().is_sorted() {
        Ok(Finding::whether(!ids.is_sorted()))
    } else {
        Ok(Finding::other("it is not in the order of IDs"))
    }
}

async fn filters(scene: &Scene<'_>) -> Result<()> {
    let all = server_ids(scene, "sort=id%3Aasc").await?;
    ensure!(
        all.len() == 3 && all.is_sorted(),
        "`sort=id:asc` gave {all:?}"
    );
    let named = server_ids(scene, &format!("name={NAME}-plain")).await?;
    ensure!(
        named == [scene.plain["id"].as_u64()],
        "`name` gave {named:?}"
    );
    for (values, count) in [("true%2Cother", 3), ("other", 0)] {
        let query = format!("label_selector={NAME}%20in%20%28{values}%29");
        let found = server_ids(scene, &query).await?.len();
        ensure!(
            found == count,
            "`{query}` gave {found} servers, not {count}"
        );
    }
    Ok(())
}

async fn type_limits(scene: &Scene<'_>) -> Result<Finding> {
    let types = scene.api.list("load_balancer_types", "").await?;
    let limit =
        |name: &str| types.iter().find(|kind| kind["name"] == name)?["max_targets"].as_u64();
    Ok(match (limit("lb21"), limit("lb31")) {
        (Some(75), Some(150)) => Finding::whether(true),
        (Some(50), Some(100)) => Finding::of("50 and 100", "false"),
        other => Finding::other(format!("{other:?}")),
    })
}

async fn own_addresses(scene: &Scene<'_>) -> Result<Finding> {
    let state = scene.balancer.state().await?;
    Ok(Finding::whether(state["public_net"]["ipv4"]["id"].is_u64()))
}

async fn primary_ip(scene: &Scene<'_>) -> Result<()> {
    let api = scene.api;
    let new = json!({"type": "ipv4", "location": scene.offer.location, "assignee_type": "server", "auto_delete": false});
    let ip = create(api, "primary_ip", "address", new).await?;
    let address = ip["ip"].as_str().context("it has no address")?;
    let assignee = async || {
        let found = api.list("primary_ips", &format!("ip={address}")).await?;
        ensure!(
            found.len() == 1,
            "the filter `ip` gave {} of them",
            found.len()
        );
        Ok(found[0]["assignee_id"].clone())
    };
    let taking = new_balancer(scene.offer, json!({"public_net": {"ipv4": ip["id"]}}));
    let made = create(api, "load_balancer", "addressed", taking).await?;
    let shown = Balancer::of(api, &made).state().await?["public_net"]["ipv4"].take();
    ensure!(
        shown["ip"] == address && shown["id"] == ip["id"],
        "the load balancer shows {shown}"
    );
    ensure!(
        assignee().await? == made["id"],
        "its assignee is not the load balancer"
    );
    remove(api, "load_balancers", &made).await?;
    until("it is free", async || {
        Ok(assignee().await?.is_null().then_some(()))
    })
    .await?;
    remove(api, "primary_ips", &ip).await
}

async fn used_certificate(scene: &Scene<'_>) -> Result<Finding> {
    let signed = rcgen::generate_simple_self_signed([DOMAIN.to_owned()])?;
    let new = json!({"certificate": signed.cert.pem(), "private_key": signed.signing_key.serialize_pem()});
    let certificate = create(scene.api, "certificate", "uploaded", new).await?;
    let mut https = listener(8443, ECHO_PORT);
    https["protocol"] = json!("https");
    https["http"] = json!({"certificates": [certificate["id"]]});
    scene
        .balancer
        .cleared()
        .await?
        .act("add_service", https)
        .await?;

    let path = format!("/certificates/{}", certificate["id"]);
    let users = scene.api.get(&path).await?["certificate"]["used_by"].take();
    ensure!(items(&users).len() == 1, "its `used_by` is {users}");
    let reply = scene.api.send(Method::DELETE, &path, Value::Null).await?;
    Ok(by_code(
        &reply,
        &[
            ("service_error", "service-error"),
            ("resource_in_use", "resource-in-use"),
        ],
    ))
}

/// Neither order is awaited, as both are bound to fail.
async fn same_domains(scene: &Scene<'_>) -> Result<Finding> {
    let order = async |name: &str| {
        let new = json!({"type": "managed", "domain_names": [DOMAIN], "labels": {"HC-Use-Staging-CA": "true"}});
        scene
            .api
            .send(Method::POST, "/certificates", labelled(name, new))
            .await
    };
    let first = order("first").await?;
    if first.status >= 400 {
        return Ok(Finding::other(format!(
            "even the first is refused: {}",
            first.unexpected()
        )));
    }
    let second = order("second").await?;
    if second.status < 400 {
        return Ok(Finding::whether(false));
    }
    Ok(by_code(&second, &[("uniqueness_error", "true")]))
}
