//! One read-only look at the cluster and its Hetzner project.

use std::sync::Arc;

use super::{
    Error,
    connect::{connect, fetch},
    leader::Leader,
};
use crate::{
    clients::{Clients, Limits, fence::Fence, prober::Prober},
    config::Config,
    controllers::{
        fleet::{Fleet, Machine},
        services::request::Request,
    },
    engine::Engine,
    model::hetzner::{Health, LoadBalancer, Target},
    plan::{Plan, Planner, Snapshot},
};

pub struct Survey {
    pub clients: Arc<Clients>,
    pub snapshot: Snapshot,
    pub plan: Plan,
}

/// The snapshot as the planner understands it.
pub struct View<'a> {
    pub cluster: String,
    pub fleet: Fleet<'a>,
    /// Oldest first.
    pub requests: Vec<Request<'a>>,
    /// The same for the Services that want Floating IPs.
    pub floating: Vec<Request<'a>>,
}

impl Survey {
    pub async fn take(config: &Config) -> Result<Self, Error> {
        let settings = Arc::new(config.settings.clone());
        let connection = connect(&settings).await?;
        let fetched = fetch(&settings, config.secret_name()).await?;
        let token = config.token.read_token(&fetched)?;
        let login = match &config.robot_login {
            Some(source) => source.read(&fetched)?,
            None => None,
        };
        let limits = Limits::default();
        let closed = Fence::default();
        let idle = Prober::default();
        let clients =
            Clients::open(settings, &connection, token, login, &limits, &closed, idle).await?;
        let clients = Arc::new(clients);
        let (snapshot, plan) = Engine::new(clients.clone(), true).survey().await?;
        // An empty plan from a token that sees nothing would read as "all is well".
        if let Some(doubt) = plan.halted {
            return Err(Error::Halted { doubt });
        }
        Ok(Self {
            clients,
            snapshot,
            plan,
        })
    }

    pub fn view(&self) -> Result<View<'_>, Error> {
        let mut planner = Planner::new(&self.snapshot).ok_or(Error::NoClusterIdentity)?;
        Ok(View {
            fleet: Fleet::identify(&mut planner),
            requests: Request::read_all(&self.snapshot),
            floating: Request::read_floating(&self.snapshot),
            cluster: planner.cluster,
        })
    }

    pub async fn leader(&self) -> Result<Option<Leader>, Error> {
        Leader::of_hccmd(self.clients.kube.clone(), &self.snapshot.settings).await
    }
}

/// How a load balancer reaches a Node, and what its checks say, if it does.
pub fn target_of<'a>(
    balancer: &'a LoadBalancer,
    machine: &Machine<'_>,
) -> Option<(Target, &'a [Health])> {
    balancer
        .health
        .iter()
        .find(|(target, _)| machine.is_behind(**target))
        .map(|(&target, states)| (target, states.as_slice()))
}
