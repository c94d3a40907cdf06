//! Carries out what someone does to the project by hand.

use hetzner_simulator::Simulator;
use serde_json::{Value, json};

use crate::{
    history::Meddling,
    model::Model,
    scenery::{FOREIGN_ROUTES, TERRAFORM_PORT},
    view::{Target, View, id_of, list, pick, targets},
};

pub fn apply(hetzner: &Simulator, model: &mut Model, view: &View, meddling: Meddling) {
    let network = model.scenery.network;
    let change_route = |action: &str, (destination, gateway): &(String, String)| {
        let body = json!({"destination": destination, "gateway": gateway});
        hetzner
            .call(
                "POST",
                &format!("/networks/{network}/actions/{action}"),
                body,
            )
            .is_ok()
    };
    // hccmd may have been quicker, so a refusal is no failure.
    let act = |balancer: &Value, action: &str, body: Value| {
        hetzner
            .call(
                "POST",
                &format!("/load_balancers/{}/actions/{action}", balancer["id"]),
                body,
            )
            .ok();
    };
    match meddling {
        Meddling::ToggleForeignRoute(nth) => {
            let (destination, gateway) = FOREIGN_ROUTES[nth % FOREIGN_ROUTES.len()];
            let route = (destination.into(), gateway.into());
            if model.foreign_routes.remove(&route) {
                change_route("delete_route", &route);
            } else if change_route("add_route", &route) {
                model.foreign_routes.insert(route);
            }
        }
        Meddling::RemoveRoute(nth) => {
            let ours = view
                .routes
                .iter()
                .filter(|one| !model.foreign_routes.contains(one));
            if let Some(route) = pick(ours, nth) {
                change_route("delete_route", route);
            }
        }
        Meddling::RemoveListener(nth) => {
            let all = view
                .balancers
                .iter()
                .flat_map(|one| list(&one["services"]).iter().map(move |own| (one, own)));
            let ours = all.filter(|(_, listener)| listener["destination_port"] != TERRAFORM_PORT);
            if let Some((balancer, listener)) = pick(ours, nth) {
                act(
                    balancer,
                    "delete_service",
                    json!({"listen_port": listener["listen_port"]}),
                );
            }
        }
        Meddling::RemoveTarget(nth) => {
            let all = view
                .balancers
                .iter()
                .flat_map(|one| targets(one).into_iter().map(move |own| (one, own)));
            let ours: Vec<(&Value, Target)> = all
                .filter(|(_, own)| model.own_targets.contains(own))
                .collect();
            if let Some((balancer, target)) = pick(ours.iter(), nth) {
                let body = match target {
                    Target::Server { id, .. } => json!({"type": "server", "server": {"id": id}}),
                    Target::Ip(ip) => json!({"type": "ip", "ip": {"ip": ip}}),
                };
                act(balancer, "remove_target", body);
            }
        }
        Meddling::DeleteLoadBalancer(nth) => {
            let ours = view.balancers.iter().filter(|one| !model.scenery.owns(one));
            if let Some(id) = pick(ours, nth).map(id_of) {
                hetzner
                    .call("DELETE", &format!("/load_balancers/{id}"), Value::Null)
                    .ok();
                model.kept.retain(|_, kept| kept.balancer != id);
                for service in model.services.iter_mut().flatten() {
                    service.balancer.take_if(|own| *own == id);
                }
            }
        }
    }
}
