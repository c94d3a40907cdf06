//! Histories of the firewall and of kubelets' certificates. They have a model of their own, and the
//! same faults.

mod events;
mod expect;
mod generate;
mod model;
mod safety;

pub use self::generate::AccessEvent;
use self::model::{Model, View};
use crate::{
    Event, History, Stage, Violation, Writes,
    rest::{Judge, finish, settle},
};

/// Node 0 is the control plane, and never goes.
const NODES: usize = 4;
const SERVICES: [&str; 3] = ["default/a", "default/b", "default/c"];

pub async fn play<S: Stage>(stage: &mut S, history: &History) -> Result<(), Violation> {
    let model = &mut Model::new(stage.hetzner());
    let view = View::of(stage).await;
    for slot in 0..NODES {
        let join = AccessEvent::Join {
            slot,
            has_base: slot + 1 < NODES,
        };
        events::apply(stage, model, &view, join).await;
    }
    stage.start().await;

    for (event, pause) in &history.events {
        match *event {
            Event::Access(AccessEvent::Rest) => settle(stage, model).await?,
            Event::Access(event) => {
                let view = observe(stage, model).await?.0;
                events::apply(stage, model, &view, event).await;
                // What is done in the wrong order shows only for a moment.
                for _ in 0..4 {
                    stage.pass(*pause / 4).await;
                    observe(stage, model).await?;
                }
            }
            Event::Fault(fault) => stage.inject(fault).await,
            _ => unreachable!("it is no part of an access history"),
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
        Ok((writes, expect::converged(self, &view)))
    }

    fn come_to_rest(&mut self) {
        for host in &mut self.hosts {
            host.is_steady = host.has_node && host.has_base;
        }
        self.coverable = self.servers(|host| host.has_base);
        self.asked = self.floating_openings();
        self.is_disturbed = false;
    }

    fn has_lost_ledger(&self) -> bool {
        self.has_lost_ledger
    }
}

async fn observe(stage: &mut impl Stage, model: &mut Model) -> Result<(View, Writes), Violation> {
    let view = View::of(stage).await;
    let writes = stage.take_writes();
    safety::check(model, &view, &writes.hetzner)?;
    Ok((view, writes))
}
