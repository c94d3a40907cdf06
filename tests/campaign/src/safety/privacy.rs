//! Nothing private is ever reachable.

use crate::{
    Violation,
    history::SERVICES,
    model::Model,
    play::ensure,
    view::{View, is_public},
};

/// A port that was open before the wish may serve on, so this is about the sealed ones.
pub fn check(model: &Model, view: &View) -> Result<(), Violation> {
    for (slot, service) in model.balanced() {
        let key = SERVICES[slot];
        let Some(object) = view.service(key) else {
            continue;
        };
        for balancer in view
            .balancers
            .iter()
            .filter(|balancer| service.is_closed(is_public(balancer)))
        {
            let open = view
                .ports_served(balancer, object)
                .find(|port| service.sealed.contains(port));
            ensure!(
                open.is_none(),
                "something private is reachable",
                "{open:?} of {key}, on {}",
                balancer["name"]
            );
        }
    }
    Ok(())
}
