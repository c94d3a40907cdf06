//! Runs one history and judges it.

use std::fmt;

use hetzner_simulator::{Effect, Simulator};
use serde_json::{Value, json};

use crate::{
    Event, Fault, HetznerFault, History, Stage, Writes, expect,
    history::{Flavour, Joining, MachineEvent, Meddling},
    machines,
    model::Model,
    safety,
    scenery::{FOREIGN_ROUTES, Scenery, TERRAFORM_PORT},
    services,
    view::{View, id_of, list, server_targets},
};

#[derive(Debug)]
pub struct Violation {
    pub invariant: &'static str,
    pub detail: String,
}

impl Violation {
    pub(crate) fn new(invariant: &'static str, detail: String) -> Self {
        Self { invariant, detail }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.invariant, self.detail)
    }
}

macro_rules! ensure {
    ($holds:expr, $invariant:literal, $($detail:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Violation::new($invariant, format!($($detail)*)));
        }
    };
}
pub(crate) use ensure;

pub async fn play<S: Stage>(stage: &mut S, history: &History) -> Result<(), Violation> {
    let mut model = Model::new(Scenery::build(stage.hetzner()), history.homes);
    let control_plane = Joining { flavour: Flavour::Plain, range: 0, second_address: false };
    machines::apply(stage, &mut model, 0, MachineEvent::Join(control_plane)).await;
    stage.start().await;

    let (mut view, _) = observe(stage, &mut model).await?;
    for (event, pause) in &history.events {
        match event {
            Event::Machine(slot, event) => machines::apply(stage, &mut model, *slot, *event).await,
            Event::Service(slot, event) => services::apply(stage, &mut model, &view, *slot, event).await,
            Event::ByHand(meddling) => meddle(stage.hetzner(), &mut model, &view, *meddling),
            Event::Hide { path, nth, times } => {
                let listed = stage.hetzner().call("GET", path, Value::Null).expect("a list");
                // The next one to be made can be hidden too.
                let ids = list(&listed[&path[1..]]).iter().map(id_of);
                let coming =
                    ids.clone().chain(view.balancers.iter().map(id_of)).max().unwrap_or_default() + 1;
                let id = pick(ids.chain([coming]), *nth).unwrap_or(coming);
                let effect = Effect::HideFromList(id);
                stage
                    .inject(Fault::Hetzner(HetznerFault {
                        method: "GET",
                        path,
                        effect,
                        skip: 0,
                        times: *times,
                    }))
                    .await;
            }
            Event::Fault(fault) => {
                stage.inject(*fault).await;
                continue;
            }
        }
        stage.pass(*pause).await;
        (view, _) = observe(stage, &mut model).await?;
    }

    stage.clear_faults().await;
    let mut verdict = Ok(());
    for round in 0..S::PATIENCE {
        verdict = silent_round(stage, &mut model).await?;
        match &verdict {
            Ok(()) => break,
            // What only the hourly reads can show is late, and not lost.
            Err(violation) if round == 3 && violation.invariant == "certificate leaked" => {
                stage.skip_to_hourly_reads().await;
            }
            Err(_) => {}
        }
    }
    verdict?;
    // A new process has no backoff to hide behind.
    stage.start().await;
    silent_round(stage, &mut model).await?
}

/// The outer error is for good. The inner one may pass with time.
async fn silent_round<S: Stage>(
    stage: &mut S,
    model: &mut Model,
) -> Result<Result<(), Violation>, Violation> {
    stage.pass(S::ROUND).await;
    let (view, writes) = observe(stage, model).await?;
    if !writes.hetzner.is_empty() || !writes.kubernetes.is_empty() {
        return Ok(Err(Violation::new("not silent", format!("{writes:?}"))));
    }
    Ok(expect::converged(model, &view, &stage.hetzner().certificates()))
}

async fn observe(stage: &mut impl Stage, model: &mut Model) -> Result<(View, Writes), Violation> {
    let view = View::of(stage, model.scenery.network).await;
    let writes = stage.take_writes();
    safety::check(model, &view, &writes.hetzner)?;
    Ok((view, writes))
}

fn pick<T>(mut items: impl Iterator<Item = T> + Clone, nth: usize) -> Option<T> {
    let count = items.clone().count();
    items.nth(nth.checked_rem(count)?)
}

fn meddle(hetzner: &Simulator, model: &mut Model, view: &View, meddling: Meddling) {
    let network = model.scenery.network;
    let change_route = |action: &str, (destination, gateway): &(String, String)| {
        let body = json!({"destination": destination, "gateway": gateway});
        hetzner.call("POST", &format!("/networks/{network}/actions/{action}"), body).is_ok()
    };
    // hccmd may have been quicker, so a refusal is no failure.
    let act = |balancer: &Value, action: &str, body: Value| {
        hetzner.call("POST", &format!("/load_balancers/{}/actions/{action}", balancer["id"]), body).ok();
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
            if let Some(route) =
                pick(view.routes.iter().filter(|one| !model.foreign_routes.contains(one)), nth)
            {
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
                act(balancer, "delete_service", json!({"listen_port": listener["listen_port"]}));
            }
        }
        Meddling::RemoveTarget(nth) => {
            let all = view
                .balancers
                .iter()
                .flat_map(|one| server_targets(one).into_iter().map(move |own| (one, own.0)));
            if let Some((balancer, id)) = pick(all.filter(|(_, id)| *id != model.scenery.database), nth) {
                act(balancer, "remove_target", json!({"type": "server", "server": {"id": id}}));
            }
        }
        Meddling::DeleteLoadBalancer(nth) => {
            if let Some(id) =
                pick(view.balancers.iter().filter(|one| !model.scenery.owns(one)), nth).map(id_of)
            {
                hetzner.call("DELETE", &format!("/load_balancers/{id}"), Value::Null).ok();
                model.kept.retain(|_, kept| kept.balancer != id);
                for service in model.services.iter_mut().flatten() {
                    service.balancer.take_if(|own| *own == id);
                }
            }
        }
    }
}
