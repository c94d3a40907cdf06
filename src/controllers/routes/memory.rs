//! Which networks have no route on its way.

use std::collections::BTreeSet;

use crate::{
    model::hetzner::{NetworkId, write::Write},
    plan::Outcome,
};

/// Those where our latest write has succeeded, since a network runs one action at a time.
#[derive(Default)]
pub struct IdleNetworks(BTreeSet<NetworkId>);

impl IdleNetworks {
    pub fn contains(&self, network: NetworkId) -> bool {
        self.0.contains(&network)
    }

    pub fn note_write(&mut self, write: &Write, outcome: &Outcome) {
        let (Write::AddRoute(network, _) | Write::DeleteRoute(network, _)) = write else {
            return;
        };
        match outcome {
            Outcome::Done => {
                self.0.insert(*network);
            }
            Outcome::Failed(_) => {
                self.0.remove(network);
            }
            Outcome::Refused { .. } => {}
        }
    }
}
