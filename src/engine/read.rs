//! Reads one source.

use std::time::{Duration, Instant};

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

/// Puts what was read into the snapshot, given when the read began.
pub type Reading = Box<dyn FnOnce(&mut Snapshot, Instant) + Send>;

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
            Ok(Box::new(|snapshot, _| snapshot.host = host))
        }
        Source::Endpoints(service) => {
            let nodes = endpoints::node_names(backend.kubernetes(), &service).await;
            let nodes = nodes.map_err(|error| Failure::new(explain(&error), 1000, 60))?;
            Ok(Box::new(|snapshot, _| {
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
    Ok(match part {
        Part::All => {
            let list = backend.list::<T>(None).await?;
            Box::new(|snapshot, began| snapshot.take_all(list, began))
        }
        Part::FirstPage => {
            let list = backend.first_page::<T>().await?;
            Box::new(|snapshot, began| snapshot.take_first_page(list, began))
        }
        Part::Only(filter) => {
            let list = backend.list::<T>(Some(&filter)).await?;
            Box::new(move |snapshot, began| snapshot.take_filtered(&filter, list.items, began))
        }
        Part::Item(id) | Part::One(id) => {
            let id = T::Id::from(id);
            let found = backend.find::<T>(id).await?;
            Box::new(move |snapshot, began| snapshot.take_item(id, found, began))
        }
        Part::Actions(id) => {
            let id = T::Id::from(id);
            if backend.is_busy::<T>(id).await? {
                return Ok(Box::new(|_, _| {}));
            }
            // A list that began meanwhile may be from before the last action ended.
            let idle_at = super::now();
            let found = backend.find::<T>(id).await?;
            Box::new(move |snapshot, _| {
                snapshot.take_item(id, found, idle_at);
                snapshot.idle.insert(Source::actions::<T>(id));
            })
        }
    })
}
