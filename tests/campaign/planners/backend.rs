//! The world as one process reaches it: each request takes a while to get there, and a while back.

use std::{future::pending, sync::Arc, time::Duration};

use futures::stream::BoxStream;
use hccmd::{
    clients::{
        hetzner::Error,
        kubernetes::{ApiServer, api::Built, ledger::LedgerStore, watch::Signal},
        prober::Prober,
    },
    config::Settings,
    engine::Backend,
    model::{
        hetzner::{Filter, Host, Item, List, write::Write},
        kubernetes::wire::Watchable,
    },
    plan::{Priority, Snapshot},
};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use tokio::time::sleep;

use super::{
    requests::{self, Call},
    watch,
    world::{BACKENDS, Handle, World},
};

pub struct Simulated {
    pub settings: Arc<Settings>,
    pub world: Handle,
    pub ledger: LedgerStore<Handle>,
    /// It is never run, so no Node is judged by probes.
    pub prober: Prober,
}

async fn round_trip<T>(handle: &Handle, request: impl FnOnce(&mut World) -> T) -> T {
    sleep(handle.with(World::latency)).await;
    // Another task's write may have been the last of this process.
    if handle.with(|world| world.has_crashed()) {
        return pending().await;
    }
    let reply = handle.with(request);
    sleep(handle.with(|world| world.latency() + std::mem::take(&mut world.cloud.delay))).await;
    reply
}

impl Backend for Simulated {
    type Kubernetes = Handle;

    fn first_snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::new(self.settings.clone(), self.settings.robot_enabled);
        snapshot.token_digest = Some(
            self.world
                .with(|world| format!("{:?}", world.cloud.project)),
        );
        snapshot
    }

    fn host_time(&self) -> Timestamp {
        self.world.with(|world| world.wall_clock())
    }

    fn kubernetes(&self) -> &Handle {
        &self.world
    }

    fn ledger(&self) -> &LedgerStore<Handle> {
        &self.ledger
    }

    fn prober(&self) -> &Prober {
        &self.prober
    }

    fn delay(&self, _: Priority) -> Duration {
        Duration::ZERO
    }

    async fn list<T: Item>(&self, filter: Option<&Filter>) -> Result<List<T>, Error> {
        round_trip(&self.world, |world| world.cloud.list(filter)).await
    }

    async fn first_page<T: Item>(&self) -> Result<List<T>, Error> {
        self.list(None).await
    }

    async fn find<T: Item>(&self, id: T::Id) -> Result<Option<T>, Error> {
        round_trip(&self.world, |world| world.cloud.find(id)).await
    }

    async fn is_busy<T: Item>(&self, id: T::Id) -> Result<bool, Error> {
        let path = format!("/{}s/{id}", T::ABOUT.key);
        Ok(round_trip(&self.world, |world| world.cloud.locked.contains(&path)).await)
    }

    async fn host(&self) -> Host {
        round_trip(&self.world, |_| Host::default()).await
    }

    async fn write(&self, write: &Write) -> Result<(), Error> {
        let request = |world: &mut World| {
            world.count_write();
            let result = world.cloud.write(write);
            world.trace(|| format!("{write}: {result:?}"));
            result
        };
        round_trip(&self.world, request).await
    }

    /// Actions end with their request.
    async fn follow_actions(&self) {}
}

impl ApiServer for Handle {
    async fn send<R: DeserializeOwned + Send>(&self, request: Built) -> kube::Result<R> {
        let call = Call::parse(&request.unwrap());
        let serve = |world: &mut World| requests::serve(world, &call);
        // There are thousands of these in a history, and its timers are most of its cost.
        let reply = if call.is_look_at_ledger() {
            self.with(serve)
        } else {
            round_trip(self, serve).await
        };
        Ok(serde_json::from_value(reply?).unwrap())
    }

    fn watch<W: Watchable>(
        &self,
        selector: Option<&str>,
        _: Duration,
    ) -> BoxStream<'static, Signal<W>> {
        let place =
            if selector.is_some_and(|text| text.starts_with("kubernetes.io/service-name in")) {
                BACKENDS
            } else {
                requests::kind_at(W::URL_PATH_SEGMENT) as usize
            };
        watch::signals(self.clone(), place)
    }
}
