//! Reads one source, as `engine::read` does.

use std::collections::BTreeSet;

use campaign::{Kind, list, text};
use hccmd::{
    clients::hetzner::Error,
    engine::read::Reading,
    model::{
        hetzner::{ForKind, Item},
        kubernetes::ObjectRef,
    },
    plan::{Part, Snapshot, Source},
};

use super::{api_server::ApiServer, cloud::Cloud, world::World};

pub fn read(world: &mut World, source: &Source) -> Result<Reading, Error> {
    fn then<T: Send + 'static>(
        value: T,
        store: impl FnOnce(&mut Snapshot, T) + Send + 'static,
    ) -> Reading {
        Box::new(|snapshot| store(snapshot, value))
    }
    Ok(match source.clone() {
        Source::Hetzner(kind, part) => kind.dispatch(Read {
            cloud: &mut world.cloud,
            part,
        })?,
        Source::Metadata => then((), |_, ()| {}),
        Source::Endpoints(service) => {
            then(nodes_with_endpoints(&world.api, &service), |to, nodes| {
                to.endpoints.extend([(service, nodes)])
            })
        }
    })
}

/// In a history, a Service's own slice has its name.
fn nodes_with_endpoints(api: &ApiServer, service: &ObjectRef) -> BTreeSet<String> {
    let endpoints = api
        .get(Kind::Slice, &service.key())
        .into_iter()
        .flat_map(|slice| list(&slice["endpoints"]));
    endpoints
        .map(|endpoint| text(&endpoint["nodeName"]).into())
        .collect()
}

struct Read<'a> {
    cloud: &'a mut Cloud,
    part: Part,
}

impl ForKind for Read<'_> {
    type Output = Result<Reading, Error>;

    fn run<T: Item>(self) -> Self::Output {
        let Self { cloud, part } = self;
        let id = match part {
            Part::All => {
                let all = cloud.list::<T>()?;
                let digest = format!("{:?}", cloud.project);
                return Ok(Box::new(|snapshot| {
                    T::listing(&mut snapshot.inventory).replace(all);
                    snapshot.token_digest = Some(digest);
                }));
            }
            Part::Actions(id) if cloud.locked.contains(&format!("/{}s/{id}", T::ABOUT.key)) => {
                return Ok(Box::new(|_| {}));
            }
            Part::One(id) | Part::Actions(id) => T::Id::from(id),
        };
        let found = cloud.find::<T>(id)?;
        Ok(Box::new(move |snapshot| {
            T::listing(&mut snapshot.inventory).learn(id, found);
            if matches!(part, Part::Actions(_)) {
                snapshot.idle.insert(Source::actions::<T>(id));
            }
        }))
    }
}
