//! Reads one source.

use std::time::Duration;

use futures::future::BoxFuture;

use super::Backend;
use crate::{
    clients::{
        hetzner::Error,
        kubernetes::{endpoints, explain},
    },
    model::hetzner::{ForKind, Item},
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
    fn of(source: &Source, error: &Error) -> Self {
        let cause = error.to_string();
        match *error {
            Error::RobotQuota(pause) | Error::DoubtedLogin(pause) => Self {
                cause,
                first_pause: pause,
                longest_pause: pause,
            },
            _ if !source.is_cloud() => Self::new(cause, 2000, 120),
            // A request that never arrives costs no budget, so the end of an outage is noticed
            // soon.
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

pub async fn read(backend: &impl Backend, source: &Source) -> Result<Reading, Failure> {
    match source.clone() {
        Source::Hetzner(kind, part) => {
            let reading = kind.dispatch(ReadItems { backend, part }).await;
            reading.map_err(|error| Failure::of(source, &error))
        }
        Source::Metadata => {
            let host = backend.host().await;
            Ok(Box::new(|snapshot| snapshot.host = host))
        }
        Source::Endpoints(service) => {
            let nodes = endpoints::node_names(backend.kubernetes(), &service).await;
            let nodes = nodes.map_err(|error| Failure::new(explain(&error), 1000, 60))?;
            Ok(Box::new(|snapshot| {
                snapshot.endpoints.insert(service, nodes);
            }))
        }
    }
}

struct ReadItems<'a, B> {
    backend: &'a B,
    part: Part,
}

impl<'a, B: Backend> ForKind for ReadItems<'a, B> {
    type Output = BoxFuture<'a, Result<Reading, Error>>;

    fn run<T: Item>(self) -> Self::Output {
        Box::pin(read_items::<T>(self.backend, self.part))
    }
}

async fn read_items<T: Item>(backend: &impl Backend, part: Part) -> Result<Reading, Error> {
    let id = match part {
        Part::All => {
            let all = backend.list::<T>().await?;
            return Ok(Box::new(|snapshot| {
                T::listing(&mut snapshot.inventory).replace(all)
            }));
        }
        Part::One(id) | Part::Actions(id) => T::Id::from(id),
    };
    let asks_for_actions = matches!(part, Part::Actions(_));
    if asks_for_actions && backend.is_busy::<T>(id).await? {
        return Ok(Box::new(|_| {}));
    }
    let found = backend.find::<T>(id).await?;
    Ok(Box::new(move |snapshot| {
        T::listing(&mut snapshot.inventory).learn(id, found);
        if asks_for_actions {
            snapshot.idle.insert(Source::actions::<T>(id));
        }
    }))
}
