//! Whether one request may be approved.

use std::time::Duration;

use super::{addresses::Owners, requesting_node};
use crate::{
    controllers::fleet::{Host, Identity, Machine},
    model::{
        Reason,
        hetzner::{FloatingIp, Server},
        kubernetes::{signing::SigningRequest, store::Seen},
        pkcs10::Content,
    },
    plan::{Remarks, Snapshot, Source},
    text::quoted,
};

/// A read from this long before a request counts, so that a stream of requests shares a few.
const FRESHNESS: Duration = Duration::from_secs(10);
const ASK_WHO: &str = "No kubelet asks so; find out who did";

pub enum Objection {
    /// What would tell is still being read.
    Unread(Remarks),
    /// The cause, and the fix.
    Refused(String),
}

pub fn judge(
    snapshot: &Snapshot,
    owners: &Owners<'_>,
    machine: &Machine<'_>,
    request: &Seen<SigningRequest>,
) -> Result<(), Objection> {
    let content = check_form(request).map_err(Objection::Refused)?;
    let host = host_of(snapshot, machine)?;
    for name in &content.names {
        check_name(host, name).map_err(Objection::Refused)?;
    }
    let mut sources = Vec::new();
    for &ip in &content.addresses {
        owners
            .check(machine, host, ip)
            .map_err(Objection::Refused)?;
        if owners.may_float(host, ip) {
            sources.push(Source::all::<FloatingIp>());
        }
    }
    // Robot's quota is too small for this, and its addresses rarely change hands.
    if let Host::Cloud(server) = host {
        sources.push(Source::item::<Server>(server.id));
    }
    let asked_at = request.first_seen.max(machine.node.changed);
    let since = asked_at.checked_sub(FRESHNESS).unwrap_or(asked_at);
    for source in sources {
        let Some(wait) = snapshot.wait_for_read(source.clone(), since) else {
            continue;
        };
        let mut remarks = Remarks::from(wait);
        if let Some(failure) = snapshot.read_failure(&source) {
            remarks.warn(
                &machine.node.reference,
                Reason::KubeletCertificatePending,
                failure,
            );
        }
        return Err(Objection::Unread(remarks));
    }
    Ok(())
}

fn check_form(request: &Seen<SigningRequest>) -> Result<&Content, String> {
    let cause = match (&request.flaw, &request.content) {
        (Some(flaw), _) => flaw.clone(),
        (_, Err(flaw)) => flaw.to_string(),
        (_, Ok(content)) if requesting_node(request) != Some(&content.node) => format!(
            "{} asks in the name of Node {}",
            quoted(&request.requester),
            quoted(&content.node)
        ),
        _ if !request.is_of_nodes_group => "its requester is not in system:nodes".into(),
        _ if !request.has_serving_usages => "its usages are not those of a server".into(),
        (_, Ok(content)) => return Ok(content),
    };
    Err(format!("{cause}. {ASK_WHO}"))
}

/// A kubelet can give its Node any provider ID and any addresses. Only its name is authenticated,
/// so Hetzner must know the server by that name.
fn host_of<'a>(snapshot: &Snapshot, machine: &Machine<'a>) -> Result<Host<'a>, Objection> {
    let refused = |cause: &str| Err(Objection::Refused(cause.into()));
    let host = match machine.identity {
        Identity::Cloud(server) => Host::Cloud(server),
        Identity::Robot(_, Some(server)) => Host::Robot(server),
        Identity::Pending(_) => return Err(Objection::Unread(Remarks::default())),
        Identity::Robot(_, None) => {
            return refused("only Robot can vouch for this Node. Set robot.enabled and its login");
        }
        Identity::Foreign => return refused("the Node is not at Hetzner. Approve it by hand"),
        Identity::Gone(_) | Identity::Unmatched => {
            return refused("no server is known to be the Node's. Name the server like the Node");
        }
    };
    let full = host.name().to_lowercase();
    let name = machine.node.name();
    // Talos registers a host by the first label of its name.
    let is_shortened =
        full.split('.').next() == Some(name) && snapshot.objects.nodes.get(&full).is_none();
    if full == name || is_shortened {
        return Ok(host);
    }
    refused(&format!(
        "only the kubelet says that {} is its server. If it is, name it like the Node",
        quoted(host.name())
    ))
}

fn check_name(host: Host<'_>, name: &str) -> Result<(), String> {
    let lower = name.to_lowercase();
    let is_the_apis = ["localhost", "kubernetes", "kubernetes.default"].contains(&lower.as_str())
        || lower.starts_with("kubernetes.default.svc");
    if is_the_apis {
        Err(format!(
            "with the name {} it could pose as the API server. Rename the host",
            quoted(name)
        ))
    } else if !name.eq_ignore_ascii_case(host.name()) {
        Err(format!(
            "it has the name {}, and the server is called {}. Give the host the server's name",
            quoted(name),
            quoted(host.name())
        ))
    } else {
        Ok(())
    }
}
