//! One life of hccmd, from when it has read the ledger.

use std::{collections::BTreeSet, sync::Arc};

use campaign::{Complaints, Right};
use hccmd::{
    clients::kubernetes::{ledger::LedgerStore, watch::RETRY},
    config::Settings,
    engine::Engine,
};
use tokio::{task::JoinSet, time::sleep};

use super::{backend::Simulated, world::Handle};

pub struct Process {
    engine: Engine<Simulated>,
    world: Handle,
    /// Every warning that a plan has had, each as its object's UID and its message.
    planned: BTreeSet<(String, String)>,
    /// Dropping the process ends it.
    _guard: JoinSet<()>,
}

impl Process {
    pub async fn start(settings: Arc<Settings>, world: Handle) -> Self {
        let ledger = loop {
            match LedgerStore::open(world.clone(), &settings).await {
                Ok(ledger) => break ledger,
                Err(_) => sleep(RETRY).await,
            }
        };
        let backend = Arc::new(Simulated {
            settings,
            world: world.clone(),
            ledger,
            prober: Default::default(),
        });
        let guarded = backend.clone();
        let mut guard = JoinSet::new();
        guard.spawn(async move { guarded.ledger.guard().await });
        Self {
            engine: Engine::new(backend, false),
            world,
            planned: BTreeSet::new(),
            _guard: guard,
        }
    }

    pub async fn turn(&mut self) {
        self.engine.turn().await;
        for warning in &self.engine.plan().warnings {
            self.planned
                .insert((warning.object.uid.0.clone(), warning.message.clone()));
        }
    }

    /// A plan's warning counts only while it stands. The other Events tell of jobs that keep
    /// failing.
    pub fn complaints(&self) -> Complaints {
        let plan = self.engine.plan();
        let standing = plan
            .warnings
            .iter()
            .map(|warning| warning.object.uid.0.clone());
        self.world.with(|world| {
            let troubled = world
                .warnings
                .difference(&self.planned)
                .map(|(uid, _)| uid.clone());
            let is_blind = matches!(world.lost_right, Some(Right::Watch(_)));
            Complaints {
                warned: standing.chain(troubled).collect(),
                is_unready: is_blind || plan.halted.is_some() || plan.ledger_trouble.is_some(),
            }
        })
    }
}
