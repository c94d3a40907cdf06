//! One load balancer's listeners.

use serde_json::Value;

use super::{
    group::{Group, Standing, User},
    helpers,
};
use crate::{
    Violation,
    play::ensure,
    scenery::TERRAFORM_PORT,
    view::{list, listen_port, text},
};

pub fn check(group: &Group<'_>, certificates: &[Value]) -> Result<(), Violation> {
    let name = group.name();
    let listeners = list(&group.balancer["services"]);
    for user in group.served() {
        for port in &user.service.wish.ports {
            // An elder that waits for privacy keeps its right to the port.
            let is_promised = group.frozen().any(|other| {
                other.standing == Standing::Closed
                    && other.service.created <= user.service.created
                    && other.service.wish.ports.contains(port)
            });
            let exists = listeners
                .iter()
                .any(|listener| listen_port(listener) == *port);
            ensure!(
                exists || is_promised,
                "listener missing",
                "{port} of {name}"
            );
        }
    }
    for listener in listeners
        .iter()
        .filter(|listener| !is_fixed(group, listener))
    {
        let port = listen_port(listener);
        let rivals = group
            .served()
            .filter(|user| user.service.wish.ports.contains(&port));
        let Some(owner) = oldest(rivals).find(|user| group.view.leads_to(listener, user.object))
        else {
            return Err(Violation::new(
                "stray listener",
                format!("{listener} of {name}"),
            ));
        };
        let used = list(&listener["http"]["certificates"]);
        let domains: Vec<&str> = (certificates.iter().filter(|one| used.contains(&one["id"])))
            .map(|one| text(&one["domain_names"][0]))
            .collect();
        let may_have_certificate = port == 443;
        let wanted = if may_have_certificate {
            owner.service.wish.domain
        } else {
            None
        };
        let protocol = if wanted.is_some() { "https" } else { "tcp" };
        let is_right = listener["protocol"] == protocol && domains == wanted.as_slice();
        ensure!(
            is_right,
            "wrong listener",
            "{listener} of {name}, for {domains:?}"
        );
        helpers::is_wired(group.view, owner, listener)?;
    }
    Ok(())
}

/// Terraform's, or frozen with its Service.
fn is_fixed(group: &Group<'_>, listener: &Value) -> bool {
    listener["destination_port"] == TERRAFORM_PORT
        || group
            .frozen()
            .any(|user| group.view.leads_to(listener, user.object))
}

/// Several, if they were created in the same second.
fn oldest<'u, 'a: 'u>(
    users: impl Iterator<Item = &'u User<'a>> + Clone,
) -> impl Iterator<Item = &'u User<'a>> {
    let first = users.clone().map(|user| &user.service.created).min();
    users.filter(move |user| Some(&user.service.created) == first)
}
