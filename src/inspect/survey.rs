//! One read-only look at the cluster and its Hetzner project.

use std::sync::Arc;

use jiff::Timestamp;
use kube::{Api, Client};

use super::{Error, connect::connect};
use crate::{
    clients::{Clients, Limits, fence::Fence, kubernetes::election::lease::Lease},
    config::{Config, secret::LoginSource},
    controllers::{
        fleet::{Fleet, Machine},
        services::request::Request,
    },
    engine::Engine,
    model::{
        hetzner::{Health, LoadBalancer, Target},
        kubernetes::{Notice, ObjectRef},
    },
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
}

/// Who holds a Lease, if it has not run out by this machine's clock.
pub async fn lease_holder(
    client: Client,
    namespace: &str,
    name: &str,
) -> Result<Option<String>, Error> {
    let lease = Api::<Lease>::namespaced(client, namespace)
        .get_opt(name)
        .await
        .map_err(|error| Error::ReadLease(error.into()))?;
    let Some(Lease { spec, .. }) = lease else {
        return Ok(None);
    };
    let renewed = spec
        .renew_time
        .and_then(|time| time.parse::<Timestamp>().ok());
    // A minute's allowance for clocks that differ.
    let life = i64::from(spec.lease_duration_seconds) + 60;
    let is_current =
        renewed.is_some_and(|time| Timestamp::now().duration_since(time).as_secs() < life);
    Ok((is_current && !spec.holder_identity.is_empty()).then_some(spec.holder_identity))
}

impl Survey {
    pub async fn take(config: &Config) -> Result<Self, Error> {
        let settings = Arc::new(config.settings.clone());
        let connection = connect(&settings).await?;
        let token = config.token.read_token()?;
        let login = config
            .robot_login
            .as_ref()
            .map(LoginSource::read)
            .transpose()?;
        let limits = Limits::default();
        let closed = Fence::default();
        let clients = Clients::open(settings, &connection, token, login, &limits, &closed).await?;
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
            cluster: planner.cluster,
        })
    }

    pub async fn leader(&self) -> Result<Option<String>, Error> {
        let settings = &self.snapshot.settings;
        lease_holder(
            self.clients.kube.clone(),
            &settings.lease_namespace.0,
            &settings.lease_name.0,
        )
        .await
    }

    pub fn warnings<'a>(&'a self, object: &'a ObjectRef) -> impl Iterator<Item = &'a Notice> {
        self.plan
            .warnings
            .iter()
            .filter(move |notice| notice.object == *object)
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
