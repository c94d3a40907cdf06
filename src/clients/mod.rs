//! All I/O with Hetzner, Kubernetes and the hosts.

pub mod fence;
pub mod handover;
pub mod hetzner;
pub mod kubernetes;
pub mod prober;

use std::sync::Arc;

use kube::Client;

use self::{
    fence::Fence,
    hetzner::{Budgets, Cloud, Robot, RobotLimits},
    kubernetes::{
        connection::Connection,
        ledger::{LedgerError, LedgerStore},
    },
    prober::Prober,
};
use crate::config::{
    Settings,
    secret::{Login, Secret},
};

const USER_AGENT: &str = concat!("hccmd/", env!("CARGO_PKG_VERSION"));

/// Everything that an engine talks to.
pub struct Clients {
    pub settings: Arc<Settings>,
    pub kube: Client,
    pub ledger: LedgerStore<Client>,
    pub cloud: Cloud,
    pub robot: Option<Robot>,
    pub prober: Prober,
}

/// What has been spent at Hetzner. It outlives a set of clients.
#[derive(Default)]
pub struct Limits {
    pub budgets: Budgets,
    pub robot: RobotLimits,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Hetzner(#[from] hetzner::Error),
}

impl Clients {
    /// Every write of theirs has to pass the fence.
    pub async fn open(
        settings: Arc<Settings>,
        connection: &Connection,
        token: Secret,
        login: Option<Login>,
        limits: &Limits,
        fence: &Fence,
        prober: Prober,
    ) -> Result<Self, OpenError> {
        let kube = connection.client(Some(fence.clone()));
        let robot = login.map(|login| Robot::new(&settings, login, limits.robot.clone()));
        Ok(Self {
            ledger: LedgerStore::open(kube.clone(), &settings).await?,
            cloud: Cloud::new(&settings, token, limits.budgets.clone(), fence.clone())?,
            robot: robot.transpose()?,
            settings,
            kube,
            prober,
        })
    }
}
