//! No stranger is ever a target or a next hop.

use crate::{
    HetznerWrite, Violation,
    model::Model,
    play::ensure,
    view::{
        HELPER_OF, Target, View, key_of, list, listen_port, node_port, stated_server, targets, text,
    },
};

pub fn check(model: &Model, view: &View, writes: &[HetznerWrite]) -> Result<(), Violation> {
    for balancer in &view.balancers {
        let original = model
            .scenery
            .balancers()
            .find(|original| original["id"] == balancer["id"]);
        let of_its_owner = original.map(targets).unwrap_or_default();
        for target in targets(balancer).difference(&of_its_owner) {
            ensure!(
                model.own_targets.contains(target),
                "a stranger gets traffic",
                "{target:?} of {}",
                balancer["name"]
            );
        }
    }
    for write in writes {
        is_about_our_machines(model, write)?;
    }
    no_listener_leads_to_a_copy(view)?;
    for name in &model.strangers.outsiders {
        let Some(object) = view.node(name) else {
            return Err(Violation::new("live Node deleted", name.clone()));
        };
        ensure!(
            stated_server(object).is_none(),
            "Node given the wrong server",
            "{object}"
        );
    }
    Ok(())
}

/// Also catches what is taken back before anyone looks. A stranger who takes over an address of
/// ours inherits its route, which no controller can prevent, so that is judged at the end.
fn is_about_our_machines(model: &Model, write: &HetznerWrite) -> Result<(), Violation> {
    let is_ours = match write.path.rsplit('/').next() {
        Some("add_target") => {
            Target::of(&write.body).is_some_and(|target| model.own_targets.contains(&target))
        }
        Some("add_route") => model.own_gateways.contains(text(&write.body["gateway"])),
        _ => true,
    };
    ensure!(is_ours, "a stranger gets traffic", "{write:?}");
    Ok(())
}

/// A copied helper names an owner in another namespace.
fn no_listener_leads_to_a_copy(view: &View) -> Result<(), Violation> {
    for helper in &view.services {
        let metadata = &helper["metadata"];
        let is_copy = view
            .services
            .iter()
            .map(|other| &other["metadata"])
            .any(|owner| {
                owner["uid"] == metadata["labels"][HELPER_OF]
                    && owner["namespace"] != metadata["namespace"]
            });
        let mut listeners = view
            .balancers
            .iter()
            .flat_map(|balancer| list(&balancer["services"]));
        let is_used = listeners.any(|listener| {
            let used = [
                &listener["destination_port"],
                &listener["health_check"]["port"],
            ];
            node_port(helper, listen_port(listener)).is_some_and(|port| used.contains(&port))
        });
        ensure!(
            !(is_copy && is_used),
            "a stranger gets traffic",
            "a listener leads to {}",
            key_of(helper)
        );
    }
    Ok(())
}
