//! One read-only look at the cluster and its Hetzner project.

use std::sync::Arc;

use jiff::Timestamp;
use kube::{Api, Client};

use crate::{
    clients::{
        Clients, Limits, OpenError,
        fence::Fence,
        kubernetes::{connection::Connection, election::lease::Lease, explain},
    },
    config::{Config, Settings},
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

pub async fn connect(settings: &Settings) -> Result<Connection, String> {
    let connection = Connection::default();
    connection
        .refresh(settings)
        .await
        .map_err(|cause| format!("no Kubernetes credentials: {cause}"))?;
    Ok(connection)
}

/// Who holds a Lease, if it has not run out by this machine's clock.
pub async fn lease_holder(
    client: Client,
    namespace: &str,
    name: &str,
) -> Result<Option<String>, String> {
    let lease = Api::<Lease>::namespaced(client, namespace)
        .get_opt(name)
        .await
        .map_err(|error| explain(&error))?;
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
    pub async fn take(config: &Config) -> Result<Self, String> {
        let settings = Arc::new(config.settings.clone());
        let connection = connect(&settings).await?;
        let token = config.token.read_token()?;
        let login = config
            .robot_login
            .as_ref()
            .map(|source| source.read())
            .transpose()?;
        let closed = Fence::default();
        let clients = match Clients::open(
            settings,
            &connection,
            token,
            login,
            &Limits::default(),
            &closed,
        )
        .await
        {
            Ok(clients) => Arc::new(clients),
            Err(OpenError::Ledger(cause)) => {
                return Err(format!("cannot read from Kubernetes: {cause}"));
            }
            Err(OpenError::Hetzner(cause)) => return Err(cause.to_string()),
        };
        let (snapshot, plan) = Engine::new(clients.clone(), true)
            .survey()
            .await
            .map_err(|error| error.to_string())?;
        // An empty plan from a token that sees nothing would read as "all is well".
        plan.halted.clone().map_or(
            Ok(Self {
                clients,
                snapshot,
                plan,
            }),
            Err,
        )
    }

    pub fn view(&self) -> Result<View<'_>, String> {
        let mut planner = Planner::new(&self.snapshot)
            .ok_or("the cluster has no Service default/kubernetes yet")?;
        Ok(View {
            fleet: Fleet::identify(&mut planner),
            requests: Request::read_all(&self.snapshot),
            cluster: planner.cluster,
        })
    }

    pub async fn leader(&self) -> Result<Option<String>, String> {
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
