//! Which targets are taken, and with what error the others are refused.

use anyhow::Result;
use serde_json::{Value, json};

use super::{by_code, is_accepted};
use crate::api::{items, labelled, until};
use crate::balancer::{Balancer, name_of, target};
use crate::project::{NAME, remove};
use crate::report::{Finding, Report};
use crate::scene::{Scene, new_balancer};

pub async fn run(scene: &Scene<'_>, report: &mut Report) {
    report
        .ask(
            "What becomes of private targets in a new load balancer",
            "inline-private-targets",
            inline(scene),
        )
        .await;

    let codes = [
        ("resolve_cloud_public_targets_error", "false"),
        ("invalid_input", "true"),
    ];
    let adding = add(scene, target(&scene.hidden, false), &codes);
    report
        .ask(
            "The error for a public target without IPv4",
            "missing-ipv4-is-invalid-input",
            adding,
        )
        .await;

    let codes = [
        ("resolve_cloud_private_targets_error", "false"),
        ("service_error", "true"),
    ];
    let adding = add(scene, target(&scene.outsider, true), &codes);
    report
        .ask(
            "The error for a private target outside the network",
            "outside-network-is-service-error",
            adding,
        )
        .await;

    // The address is nobody's, so it is refused either way: for its owner, or for its family.
    let codes = [("ip_not_owned", "true"), ("invalid_input", "false")];
    let adding = add(
        scene,
        json!({"type": "ip", "ip": {"ip": "2001:db8::1"}}),
        &codes,
    );
    report
        .ask(
            "The error for an IPv6 target that is not ours",
            "ipv6-targets-accepted",
            adding,
        )
        .await;

    report
        .ask(
            "A selector leaves out servers that it cannot reach",
            "selector-skips-unreachable",
            selector(scene),
        )
        .await;
    report
        .ask(
            "Removing a target that is not there is a 404",
            "missing-target-is-404",
            missing(scene),
        )
        .await;
    report
        .ask(
            "Detaching drops the private targets",
            "detach-drops-private-targets",
            detach(scene),
        )
        .await;
}

async fn add(scene: &Scene<'_>, target: Value, codes: &[(&str, &'static str)]) -> Result<Finding> {
    let reply = scene
        .balancer
        .cleared()
        .await?
        .attempt("add_target", target)
        .await?;
    Ok(by_code(&reply, codes))
}

async fn inline(scene: &Scene<'_>) -> Result<Finding> {
    let fields = json!({"network": scene.network["id"], "targets": [target(&scene.plain, true)]});
    let new = labelled("inline", new_balancer(scene.offer, fields));
    let reply = scene.api.post("/load_balancers", new).await?;
    if !is_accepted(&reply)? {
        return Ok(Finding::of(
            format!("refused: {}", reply.unexpected()),
            "refused",
        ));
    }
    let made = &reply.body["load_balancer"];
    let state = Balancer::of(scene.api, made).state().await?;
    remove(scene.api, "load_balancers", made).await?;
    Ok(if items(&state["targets"]).is_empty() {
        Finding::of("it is made without them", "ignored")
    } else {
        Finding::of("it is made with them", "accepted")
    })
}

async fn selector(scene: &Scene<'_>) -> Result<Finding> {
    let all = json!({"type": "label_selector", "label_selector": {"selector": NAME}});
    let reply = scene
        .balancer
        .cleared()
        .await?
        .attempt("add_target", all)
        .await?;
    Ok(Finding::whether(is_accepted(&reply)?))
}

async fn missing(scene: &Scene<'_>) -> Result<Finding> {
    let absent = name_of(&target(&scene.plain, false));
    let reply = scene
        .balancer
        .cleared()
        .await?
        .attempt("remove_target", absent)
        .await?;
    Ok(match (reply.refusal(), reply.status) {
        (Some("load_balancer_target_not_found"), 404 | 422) => {
            Finding::whether(reply.status == 404)
        }
        _ => by_code(&reply, &[]),
    })
}

async fn detach(scene: &Scene<'_>) -> Result<Finding> {
    let balancer = scene.balancer.cleared().await?;
    let network = json!({"network": scene.network["id"]});
    balancer
        .act("add_target", target(&scene.plain, true))
        .await?;
    if !is_accepted(
        &balancer
            .attempt("detach_from_network", network.clone())
            .await?,
    )? {
        return Ok(Finding::of("no, it is refused", "false"));
    }
    let detached = until("the network no longer shows", async || {
        let state = balancer.state().await?;
        Ok(items(&state["private_net"]).is_empty().then_some(state))
    })
    .await?;
    balancer.act("attach_to_network", network).await?;
    Ok(if items(&detached["targets"]).is_empty() {
        Finding::whether(true)
    } else {
        Finding::other("no, they stay")
    })
}
