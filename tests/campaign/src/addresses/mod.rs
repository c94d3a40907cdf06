//! Histories of Services with Floating IPs. They have a model of their own, and the same faults.

mod events;
mod expect;
mod generate;
mod model;
mod safety;

pub use self::generate::AddressEvent;
use self::model::{Model, View};
use crate::{
    Event, History, Stage, Violation, Writes,
    rest::{Judge, finish, settle},
};

/// Node 0 is the control plane, and never fails.
const NODES: usize = 4;
const SERVICES: [&str; 3] = ["default/a", "default/b", "default/c"];
/// The Service that has `hccmd/retain`, in each of its lives.
const RETAINING: usize = 2;

pub async fn play<S: Stage>(stage: &mut S, history: &History) -> Result<(), Violation> {
    let model = &mut Model::new(stage.hetzner());
    let mut view = View::of(stage).await;
    // The control plane comes last, so that it is not the first choice for every address.
    for slot in (0..NODES).rev() {
        events::join(stage, model, &view, slot).await;
    }
    stage.start().await;

    for (event, pause) in &history.events {
        match *event {
            Event::Address(event) => {
                // Hetzner has no conditional write, so a move that is under way would win.
                if matches!(event, AddressEvent::ToggleLent { .. }) {
                    settle(stage, model).await?;
                }
                view = observe(stage, model).await?.0;
                events::apply(stage, model, &view, event).await;
                // The agents hear of a new address in between.
                for _ in 0..2 {
                    stage.pass(*pause / 2).await;
                    observe(stage, model).await?;
                }
            }
            Event::Fault(fault) => stage.inject(fault).await,
            _ => unreachable!("it is no part of an address history"),
        }
    }
    finish(stage, model).await
}

impl Judge for Model {
    async fn look(
        &mut self,
        stage: &mut impl Stage,
    ) -> Result<(Writes, Result<(), Violation>), Violation> {
        let (view, writes) = observe(stage, self).await?;
        let ledger = stage.ledger().await;
        Ok((writes, expect::converged(self, &view, &ledger)))
    }

    fn come_to_rest(&mut self) {
        let services = self.services.iter_mut().flatten();
        for service in services.filter(|one| one.is_changing) {
            service.is_changing = false;
            service.addresses.clear();
            service.on_control_plane.clear();
        }
    }

    fn has_lost_ledger(&self) -> bool {
        self.has_lost_ledger
    }
}

async fn observe(stage: &mut impl Stage, model: &mut Model) -> Result<(View, Writes), Violation> {
    let view = View::of(stage).await;
    let mut writes = stage.take_writes();
    safety::check(model, &view, &writes.hetzner)?;
    let reports = events::run_agents(stage, model, &view).await;
    writes.kubernetes.extend(reports);
    Ok((view, writes))
}
