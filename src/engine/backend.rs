//! All that the engine asks of the world. The fault campaign gives it another.

use std::time::Duration;

use jiff::Timestamp;
use kube::Client;

use crate::{
    clients::{
        Clients,
        hetzner::{Error, Robot, metadata},
        kubernetes::{ApiServer, ledger::LedgerStore},
        prober::Prober,
    },
    model::hetzner::{Api, Filter, Host, Item, List, write::Write},
    plan::{Priority, Snapshot},
};

/// What polls leave to new work, at the most.
const POLLING_RESERVE: u32 = 50;

pub trait Backend: Send + Sync + 'static {
    type Kubernetes: ApiServer;

    /// With the settings and credentials, and nothing read yet.
    fn first_snapshot(&self) -> Snapshot;
    fn host_time(&self) -> Timestamp;
    fn kubernetes(&self) -> &Self::Kubernetes;
    fn ledger(&self) -> &LedgerStore<Self::Kubernetes>;
    fn prober(&self) -> &Prober;

    /// How long such reads must wait, to leave requests for what matters more.
    fn delay(&self, priority: Priority) -> Duration;
    fn list<T: Item>(
        &self,
        filter: Option<&Filter>,
    ) -> impl Future<Output = Result<List<T>, Error>> + Send;
    fn first_page<T: Item>(&self) -> impl Future<Output = Result<List<T>, Error>> + Send;
    /// `None` is proof that it does not exist.
    fn find<T: Item>(&self, id: T::Id) -> impl Future<Output = Result<Option<T>, Error>> + Send;
    /// Whether an action runs on it.
    fn is_busy<T: Item>(&self, id: T::Id) -> impl Future<Output = Result<bool, Error>> + Send;
    fn host(&self) -> impl Future<Output = Host> + Send;
    /// Ends when its action has, which takes `follow_actions` to be running.
    fn write(&self, write: &Write) -> impl Future<Output = Result<(), Error>> + Send;
    fn follow_actions(&self) -> impl Future<Output = ()> + Send;
}

impl Backend for Clients {
    type Kubernetes = Client;

    fn first_snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::new(self.settings.clone(), self.robot.is_some());
        snapshot.token_digest = Some(self.cloud.token_digest());
        snapshot
    }

    fn host_time(&self) -> Timestamp {
        Timestamp::now()
    }

    fn kubernetes(&self) -> &Client {
        &self.kube
    }

    fn ledger(&self) -> &LedgerStore<Client> {
        &self.ledger
    }

    fn prober(&self) -> &Prober {
        &self.prober
    }

    fn delay(&self, priority: Priority) -> Duration {
        let reserve = self.settings.budget_reserve.0;
        let floor = match priority {
            Priority::Needed => return Duration::ZERO,
            Priority::Polling => reserve.min(POLLING_RESERVE),
            Priority::Routine => reserve,
        };
        self.cloud.budgets.main.time_until_above(floor)
    }

    async fn list<T: Item>(&self, filter: Option<&Filter>) -> Result<List<T>, Error> {
        match T::ABOUT.api {
            Api::Cloud => self.cloud.list(filter).await,
            Api::Robot { .. } => {
                let items = robot(self)?.list().await?;
                Ok(List { items, pages: 1 })
            }
        }
    }

    async fn first_page<T: Item>(&self) -> Result<List<T>, Error> {
        self.cloud.first_page().await
    }

    async fn find<T: Item>(&self, id: T::Id) -> Result<Option<T>, Error> {
        match T::ABOUT.api {
            Api::Cloud => self.cloud.find(id).await,
            Api::Robot { .. } => robot(self)?.find(id).await,
        }
    }

    async fn is_busy<T: Item>(&self, id: T::Id) -> Result<bool, Error> {
        self.cloud.is_busy::<T>(id).await
    }

    async fn host(&self) -> Host {
        metadata::read(&self.settings).await
    }

    async fn write(&self, write: &Write) -> Result<(), Error> {
        self.cloud.write(write).await
    }

    async fn follow_actions(&self) {
        self.cloud.poll_actions().await;
    }
}

fn robot(clients: &Clients) -> Result<&Robot, Error> {
    clients.robot.as_ref().ok_or(Error::BadLogin)
}
