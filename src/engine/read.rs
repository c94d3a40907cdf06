//! Reads one source.

use std::time::Duration;

use futures::future::BoxFuture;

use super::Clients;
use crate::{
    clients::{
        hetzner::{Error, metadata},
        kubernetes::{endpoints, explain},
    },
    model::hetzner::{Api, ForKind, Item},
    plan::{Part, Snapshot, Source},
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
    match *source {
        Source::Hetzner(kind, part) => kind.dispatch(Read { clients, part }).await,
        _ => {
            let host = metadata::read(&clients.settings).await;
            Ok(Box::new(|snapshot| snapshot.host = host))
        }
    }
}

struct Read<'a> {
    clients: &'a Clients,
    part: Part,
}

impl<'a> ForKind for Read<'a> {
    type Output = BoxFuture<'a, Result<Reading, Error>>;

    fn run<T: Item>(self) -> Self::Output {
        Box::pin(read_items::<T>(self.clients, self.part))
    }
}

async fn read_items<T: Item>(clients: &Clients, part: Part) -> Result<Reading, Error> {
    let cloud = &clients.cloud;
    let robot = || clients.robot.as_ref().ok_or(Error::BadLogin);
    let is_cloud = T::ABOUT.api == Api::Cloud;
    let id = match part {
        Part::All => {
            let all = if is_cloud {
                cloud.list::<T>().await?
            } else {
                robot()?.list().await?
            };
            let digest = cloud.token_digest();
            return Ok(Box::new(|snapshot| {
                T::listing(&mut snapshot.inventory).replace(all);
                snapshot.token_digest = Some(digest);
            }));
        }
        Part::Actions(id) if cloud.is_busy::<T>(id.into()).await? => return Ok(Box::new(|_| {})),
        Part::One(id) | Part::Actions(id) => T::Id::from(id),
    };
    let found = if is_cloud {
        cloud.find::<T>(id).await?
    } else {
        robot()?.find(id).await?
    };
    Ok(Box::new(move |snapshot| {
        T::listing(&mut snapshot.inventory).learn(id, found);
        if matches!(part, Part::Actions(_)) {
            snapshot.idle.insert(Source::actions::<T>(id));
        }
    }))
}
