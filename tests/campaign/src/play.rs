//! Runs one history and judges it.

use std::fmt;

use hetzner_simulator::Effect;
use serde_json::Value;

use crate::{
    Event, Fault, HetznerFault, History, Stage, Theme, Writes, access, addresses, expect, machines,
    meddling,
    model::Model,
    obstacles, pods, safety,
    scenery::Scenery,
    services, strangers, upheavals,
    view::{View, id_of, list, pick},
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

pub struct Observation {
    pub view: View,
    /// Since the one before.
    pub writes: Writes,
}

pub async fn play<S: Stage>(stage: &mut S, history: &History) -> Result<(), Violation> {
    if history.has(Theme::Addresses) {
        return addresses::play(stage, history).await;
    }
    if history.has(Theme::Access) {
        return access::play(stage, history).await;
    }
    let model = &mut Model::new(Scenery::build(stage.hetzner(), history), history);
    machines::set_up(stage, model, history).await;
    stage.start().await;

    let mut view = observe(stage, model).await?.view;
    for (event, pause) in &history.events {
        apply(stage, model, &view, event).await?;
        if !matches!(event, Event::Fault(_)) {
            stage.pass(*pause).await;
            view = observe(stage, model).await?.view;
        }
    }

    obstacles::lift(stage, model).await?;
    settle(stage, model).await?;
    if model
        .balanced()
        .any(|(_, service)| service.is_renamed && service.moved_from.is_some())
    {
        model.is_move_grace_over = true;
        stage.outlast_move_grace().await;
        settle(stage, model).await?;
    }
    if model.has_pods {
        stage.outlast_patience_with_helpers().await;
        settle(stage, model).await?;
    }
    // A new process has no backoff to hide behind.
    stage.start().await;
    silent_round(stage, model).await?.map(drop)
}

async fn apply(
    stage: &mut impl Stage,
    model: &mut Model,
    view: &View,
    event: &Event,
) -> Result<(), Violation> {
    match *event {
        Event::Machine(slot, event) => machines::apply(stage, model, slot, event).await,
        Event::Service(slot, ref event) => services::apply(stage, model, view, slot, event).await,
        Event::Pod(slot, event) => pods::apply(stage, model, view, slot, event).await,
        Event::Stranger(event) => strangers::apply(stage, model, event).await,
        Event::ByHand(meddling) => meddling::apply(stage.hetzner(), model, view, meddling),
        Event::Upheaval(upheaval) => upheavals::apply(stage, model, view, upheaval).await?,
        Event::Obstruct(obstacle) => obstacles::raise(stage, model, obstacle).await?,
        Event::LiftObstacle => obstacles::lift(stage, model).await?,
        Event::Hide { path, nth, times } => {
            let listed = stage
                .hetzner()
                .call("GET", path, Value::Null)
                .expect("a list");
            // The next one to be made can be hidden too.
            let ids = list(&listed[&path[1..]]).iter().map(id_of);
            let coming = ids
                .clone()
                .chain(view.balancers.iter().map(id_of))
                .max()
                .unwrap_or_default()
                + 1;
            let effect = Effect::HideFromList(pick(ids.chain([coming]), nth).unwrap_or(coming));
            stage
                .inject(Fault::Hetzner(HetznerFault {
                    method: "GET",
                    path,
                    effect,
                    skip: 0,
                    times,
                }))
                .await;
        }
        Event::Address(_) | Event::Access(_) => unreachable!("it has histories of its own"),
        Event::Fault(fault) => {
            if matches!(
                fault,
                Fault::Crash
                    | Fault::CrashAfterWrites(_)
                    | Fault::ChangeLeader
                    | Fault::RestartApiServer(_)
            ) {
                upheavals::await_mending(stage, model).await?;
            }
            stage.inject(fault).await;
        }
    }
    Ok(())
}

/// Ends the faults, and waits until the world is as it should be and nothing is written.
pub async fn settle<S: Stage>(stage: &mut S, model: &mut Model) -> Result<View, Violation> {
    stage.clear_faults().await;
    upheavals::await_mending(stage, model).await?;
    if model.has_pods {
        let view = observe(stage, model).await?.view;
        pods::evict(stage, model, &view).await;
    }
    for round in 1..S::PATIENCE {
        match silent_round(stage, model).await? {
            Ok(view) => return Ok(view),
            // What only the hourly reads can show is late, and not lost.
            Err(violation) if round == 4 && violation.invariant == "certificate leaked" => {
                stage.skip_to_hourly_reads().await;
            }
            Err(_) => {}
        }
    }
    silent_round(stage, model).await?
}

/// The outer error is for good. The inner one may pass with time.
async fn silent_round<S: Stage>(
    stage: &mut S,
    model: &mut Model,
) -> Result<Result<View, Violation>, Violation> {
    stage.pass(S::ROUND).await;
    let Observation { view, writes } = observe(stage, model).await?;
    if let Err(violation) = writes.check_silence() {
        return Ok(Err(violation));
    }
    let ledger = stage.ledger().await;
    Ok(expect::converged(model, &view, &stage.hetzner().certificates(), &ledger).map(|()| view))
}

pub async fn observe(stage: &mut impl Stage, model: &mut Model) -> Result<Observation, Violation> {
    let view = View::of(stage, model).await;
    let writes = stage.take_writes();
    safety::check(model, &view, &writes.hetzner)?;
    Ok(Observation { view, writes })
}
