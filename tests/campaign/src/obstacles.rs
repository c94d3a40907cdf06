//! Causes of trouble that last, and the check that hccmd speaks of the work that they hold up.

use std::time::Duration;

use serde_json::Value;

use crate::{
    Complaints, Fault, MAX_ANNOTATION_BYTES, Project, Right, Stage, Violation,
    history::{Home, Obstacle, SERVICES},
    machines::CLOUD_TAINT,
    model::{Model, node_name},
    play::observe,
    themes::ANCHOR,
    upheavals,
    view::{
        View, has_finalizer, has_taint, has_warning, ingress, key_of, network_unavailable, text,
    },
};

const PADDING: &str = "example.com/padding";
const LOOK_EVERY: Duration = Duration::from_secs(30);

pub async fn raise(
    stage: &mut impl Stage,
    model: &mut Model,
    obstacle: Obstacle,
) -> Result<(), Violation> {
    if model.obstacle.is_some() {
        return Ok(());
    }
    upheavals::await_mending(stage, model).await?;
    match obstacle {
        Obstacle::TwinToken { restarts } => {
            if !has_traces(stage, model).await {
                return Ok(());
            }
            model.twin.build(stage.hetzner(), &model.machines);
            stage.offer_token(Project::Twin).await;
            if restarts {
                stage.inject(Fault::Crash).await;
            }
        }
        Obstacle::LostRight(right) => stage.set_right(right, false).await,
        Obstacle::FullLedger => {
            let used: usize = upheavals::entries(&stage.ledger().await)
                .map(|(key, value)| key.len() + value.len())
                .sum();
            let padding = "x".repeat(MAX_ANNOTATION_BYTES - used - PADDING.len());
            if !stage.annotate_ledger(PADDING, Some(&padding)).await {
                return Ok(());
            }
        }
    }
    model.obstacle = Some(obstacle);
    Ok(())
}

/// A cluster with nothing in its project yet may rightly start in any.
async fn has_traces(stage: &mut impl Stage, model: &Model) -> bool {
    if model.machines[0].is_robot {
        return model.services[ANCHOR]
            .as_ref()
            .is_some_and(|anchor| anchor.balancer.is_some());
    }
    upheavals::entries(&stage.ledger().await).any(|(key, _)| key.starts_with("hccmd/routes."))
}

/// First waits, with no other fault, until all that is held up has been spoken of.
pub async fn lift<S: Stage>(stage: &mut S, model: &mut Model) -> Result<(), Violation> {
    let Some(obstacle) = model.obstacle.take() else {
        return Ok(());
    };
    stage.clear_faults().await;
    let mut verdict = Ok(());
    for _ in 0..S::PATIENCE {
        stage.pass(LOOK_EVERY).await;
        let view = observe(stage, model).await?.view;
        verdict = all_is_told(model, &view, obstacle, &stage.complaints().await);
        if verdict.is_ok() {
            break;
        }
    }
    match obstacle {
        Obstacle::TwinToken { .. } => stage.offer_token(Project::Ours).await,
        Obstacle::LostRight(right) => stage.set_right(right, true).await,
        Obstacle::FullLedger => {
            stage.annotate_ledger(PADDING, None).await;
        }
    }
    verdict
}

fn all_is_told(
    model: &Model,
    view: &View,
    obstacle: Obstacle,
    complaints: &Complaints,
) -> Result<(), Violation> {
    let is_warned = |object: &Value| {
        has_warning(object) || complaints.warned.contains(text(&object["metadata"]["uid"]))
    };
    // hccmd cannot speak of what it cannot see, and one cause need not be told on every Node.
    let is_blind = matches!(obstacle, Obstacle::LostRight(Right::Watch(_)));
    let mut untold = Vec::new();
    if !(is_blind && complaints.is_unready) {
        untold.extend(waiting_services(model, view));
    }
    if !complaints.is_unready {
        untold.extend(waiting_nodes(model, view));
    }
    match untold.into_iter().find(|object| !is_warned(object)) {
        Some(object) => Err(Violation::new(
            "stalled work is silent",
            format!("{} under {obstacle:?}", key_of(object)),
        )),
        None => Ok(()),
    }
}

/// For an address, or to be let go.
fn waiting_services<'a>(model: &Model, view: &'a View) -> Vec<&'a Value> {
    let ours = (0..SERVICES.len()).filter(|&slot| model.homes[slot] != Home::OtherClass);
    let waiting = |slot: usize| {
        let object = view.service(SERVICES[slot])?;
        let wants_address = model.balanced().any(|(other, _)| other == slot);
        let waits = if wants_address {
            ingress(object).is_empty()
        } else {
            has_finalizer(object)
        };
        waits.then_some(object)
    };
    ours.filter_map(waiting).collect()
}

/// To be initialised, or for a route.
fn waiting_nodes<'a>(model: &Model, view: &'a View) -> Vec<&'a Value> {
    let waiting = |slot: usize| {
        let machine = &model.machines[slot];
        let object = view.node(&node_name(slot))?;
        machine.server_of(object)?;
        let lacks_route = !machine.is_robot && network_unavailable(object) != Some(false);
        (lacks_route || has_taint(object, CLOUD_TAINT)).then_some(object)
    };
    (0..model.machines.len()).filter_map(waiting).collect()
}
