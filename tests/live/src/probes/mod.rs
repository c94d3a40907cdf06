//! One question for each switch of the simulator, and a few that have none.

mod account;
mod actions;
mod firewalls;
mod floating_ips;
mod listeners;
mod networks;
mod targets;
mod traffic;

use anyhow::Result;

use crate::api::{Api, Reply};
use crate::report::{Finding, Report};
use crate::scene::Scene;

const BLOCKS_THE_HOST: &str = "failed logins block the host";

#[rustfmt::skip]
const UNCHECKED: [(&str, &str, &str); 6] = [
    ("An action that never ends keeps its lock", "stuck-action-holds-lock", "it cannot be provoked"),
    ("Load balancers count toward a network's 100 servers", "load-balancers-count-as-members", "it takes 100 servers"),
    ("A selector with too many matches is refused", "selector-overflow-refused", "it takes 26 servers"),
    ("Robot's quota refills steadily", "robot-refills-steadily", "it spends the account's quota"),
    ("Robot cuts a blocked client's connections", "robot-block-cuts-connection", BLOCKS_THE_HOST),
    ("Robot answers a wrong password with 403", "robot-bad-login-is-403", BLOCKS_THE_HOST),
];

pub async fn run(scene: &Scene<'_>, read_only: Option<&Api>, report: &mut Report) {
    account::run(scene, read_only, report).await;
    actions::run(scene, report).await;
    listeners::run(scene, report).await;
    networks::run(scene, report).await;
    targets::run(scene, report).await;
    traffic::run(scene, report).await;
    floating_ips::run(scene, report).await;
    firewalls::run(scene, report).await;
    for (question, switch, why) in UNCHECKED {
        report.skip(question, switch, why);
    }
}

/// The value of a switch for each error code. The empty code stands for success.
fn by_code(reply: &Reply, values: &[(&str, &'static str)]) -> Finding {
    let code = reply.refusal().unwrap_or_default();
    let seen = match code {
        "" => "accepted".into(),
        _ => format!("{} `{code}`", reply.status),
    };
    match values.iter().find(|(known, _)| *known == code) {
        Some((_, value)) => Finding::of(seen, value),
        None => Finding::other(seen),
    }
}

/// For a request whose content may be refused. Any other failure says nothing about that.
fn is_accepted(reply: &Reply) -> Result<bool> {
    match reply.status {
        200..300 | 400 | 409 | 412 | 422 => Ok(reply.refusal().is_none()),
        _ => Err(reply.unexpected()),
    }
}
