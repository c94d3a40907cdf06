//! Reads one source.

use std::time::Duration;

use super::Clients;
use crate::{
    clients::{
        hetzner::{Error, Robot, metadata},
        kubernetes::{endpoints, explain},
    },
    model::hetzner::LoadBalancer,
    plan::{Snapshot, Source},
};

/// Puts what was read into the snapshot.
pub type Reading = Box<dyn FnOnce(&mut Snapshot) + Send>;

pub struct Failure {
    pub cause: String,
    pub first_pause: Duration,
    pub longest_pause: Duration,
}

impl Failure {
    pub fn of(source: &Source, error: &Error) -> Self {
        let cause = error.to_string();
        match *error {
            Error::RobotQuota(pause) => Self {
                cause,
                first_pause: pause,
                longest_pause: pause,
            },
            _ if !source.is_cloud() => Self::new(cause, 2000, 120),
            // A request that never arrives costs no budget, so the end of an outage is noticed soon.
            Error::Unreachable(_) => Self::new(cause, 250, 5),
            _ => Self::new(cause, 500, 60),
        }
    }

    fn new(cause: String, first_ms: u64, longest_s: u64) -> Self {
        Self {
            cause,
            first_pause: Duration::from_millis(first_ms),
            longest_pause: Duration::from_secs(longest_s),
        }
    }
}

pub async fn read(clients: &Clients, source: &Source) -> Result<Reading, Failure> {
    if let Source::Endpoints(service) = source {
        let nodes = endpoints::node_names(clients.kube.clone(), service).await;
        let (service, nodes) = (
            service.clone(),
            nodes.map_err(|error| Failure::new(explain(&error), 1000, 60))?,
        );
        return Ok(Box::new(|snapshot| {
            drop(snapshot.endpoints.insert(service, nodes))
        }));
    }
    read_hetzner(clients, source)
        .await
        .map_err(|error| Failure::of(source, &error))
}

async fn read_hetzner(clients: &Clients, source: &Source) -> Result<Reading, Error> {
    fn then<T: Send + 'static>(
        value: T,
        store: impl FnOnce(&mut Snapshot, T) + Send + 'static,
    ) -> Result<Reading, Error> {
        Ok(Box::new(|snapshot| store(snapshot, value)))
    }
    let cloud = &clients.cloud;
    let robot = || -> Result<&Robot, Error> { clients.robot.as_ref().ok_or(Error::BadLogin) };
    match *source {
        Source::Servers => then(
            (cloud.list().await?, cloud.token_digest()),
            |to, (all, digest)| {
                to.inventory.servers.replace(all);
                to.inventory.token_digest = Some(digest);
            },
        ),
        Source::Server(id) => then(cloud.find(id).await?, move |to, found| {
            to.inventory.servers.learn(id, found)
        }),
        Source::Networks => then(cloud.list().await?, |to, all| {
            to.inventory.networks.replace(all)
        }),
        Source::LoadBalancers => then(cloud.list().await?, |to, all| {
            to.inventory.load_balancers.replace(all)
        }),
        Source::LoadBalancer(id) => then(cloud.find(id).await?, move |to, found| {
            to.inventory.load_balancers.learn(id, found)
        }),
        Source::LoadBalancerActions(id) if cloud.is_busy::<LoadBalancer>(id).await? => {
            then((), |_, ()| {})
        }
        Source::LoadBalancerActions(id) => then(cloud.find(id).await?, move |to, found| {
            to.inventory.learn_idle(id, found)
        }),
        Source::LoadBalancerTypes => then(cloud.list().await?, |to, all| {
            to.inventory.load_balancer_types.replace(all)
        }),
        Source::Certificates => then(cloud.list().await?, |to, all| {
            to.inventory.certificates.replace(all)
        }),
        Source::Certificate(id) => then(cloud.find(id).await?, move |to, found| {
            to.inventory.certificates.learn(id, found)
        }),
        Source::RobotServers => then(robot()?.servers().await?, |to, all| {
            to.inventory.robot_servers.replace(all)
        }),
        Source::RobotServer(id) => then(robot()?.server(id).await?, move |to, found| {
            to.inventory.robot_servers.learn(id, found)
        }),
        Source::RobotPower(id) => then(robot()?.is_off(id).await?, move |to, off| {
            to.inventory.robot_off.extend([(id, off)])
        }),
        Source::Metadata => then(metadata::read(&clients.settings).await, |to, host| {
            to.inventory.host = host
        }),
        Source::Endpoints(_) => then((), |_, ()| {}),
    }
}
