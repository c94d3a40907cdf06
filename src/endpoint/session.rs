//! Runs the probes, the keepers and the handover to the agent, for one configuration.

use std::{collections::BTreeSet, time::Duration};

use futures::future::join_all;
use kube::Client;
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::{
    Address,
    keeper::{Found, Keeper, TICK},
    lookout::{self, Sight, State},
};
use crate::{
    Shared,
    clients::{
        fence::Fence,
        handover,
        hetzner::{self, Budgets, Cloud, metadata},
    },
    config::{Settings, secret::Secret},
    model::hetzner::Server,
    telemetry::{
        health::{Dependency, HEALTH},
        metrics::METRICS,
    },
};

const TOKEN_POLL: Duration = Duration::from_secs(1);
const METADATA_POLL: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const LONGEST_FREE_PAUSE: Duration = Duration::from_secs(5);

pub struct Keeping<'a> {
    pub settings: &'a Settings,
    pub kube: Client,
    pub budgets: Budgets,
    /// The newest, whether or not it works.
    pub token: &'a dyn Fn() -> Option<Secret>,
}

#[derive(Debug, thiserror::Error)]
enum OpenError {
    #[error("the metadata service names no server, and only a Cloud server can hold it")]
    NoCloudServer,

    #[error("the token's project has no server {0}, which is this host; check the token")]
    OtherProject(i64),

    #[error(transparent)]
    Hetzner(#[from] hetzner::Error),
}

/// With a token that is known to be of this host's project.
struct Session {
    token: Secret,
    cloud: Cloud,
    own: Server,
}

/// Returns at once if no endpoint is asked for, and otherwise never.
pub async fn keep(keeping: Keeping<'_>) {
    let settings = keeping.settings;
    METRICS.forget_endpoint();
    if !settings.keeps_api_endpoint() {
        let file = &settings.endpoint_handover_file;
        let is_left_over = handover::read(file).is_ok_and(|held| !held.is_empty());
        if is_left_over
            && !settings.dry_run
            && let Err(error) = handover::write(file, &BTreeSet::new())
        {
            warn!("cannot empty {}: {error}", file.display());
        }
        return;
    }
    let sight = Shared::<Sight>::default();
    let found = Shared::<Found>::default();
    tokio::join!(
        lookout::probe_forever(settings, &sight),
        lookout::follow_peers(keeping.kube.clone(), &sight),
        hand_over(settings, &sight, &found),
        keeping.run_sessions(&sight, &found),
    );
}

impl Keeping<'_> {
    async fn run_sessions(&self, sight: &Shared<Sight>, found: &Shared<Found>) {
        let mut session = self.next_session(None).await;
        loop {
            let Session { cloud, own, .. } = &session;
            sight.lock().own = Some(own.clone());
            let keepers = Address::all(self.settings).into_iter().map(|address| {
                Keeper::new(address, cloud, own, sight, found, self.settings.dry_run).run()
            });
            let next = tokio::select! {
                next = self.next_session(Some(&session)) => next,
                _ = join_all(keepers) => return,
                () = cloud.poll_actions() => return,
            };
            session = next;
        }
    }

    /// Waits for a token that works. One that is in use will do once the host has other networks.
    async fn next_session(&self, in_use: Option<&Session>) -> Session {
        let mut pause = FIRST_PAUSE;
        loop {
            if let Some(session) = in_use {
                self.outdated(session).await;
            }
            let Some(token) = (self.token)() else {
                sleep(TOKEN_POLL).await;
                continue;
            };
            let opened = self.open(token.clone()).await;
            if in_use.is_none() {
                HEALTH.set_wait_after(&opened, Dependency::Endpoint("host"), "the API endpoint");
            }
            let longest = match opened {
                Ok(session) => return session,
                Err(OpenError::Hetzner(hetzner::Error::Unreachable(_))) => LONGEST_FREE_PAUSE,
                Err(OpenError::NoCloudServer) => LONGEST_FREE_PAUSE,
                Err(_) => LONGEST_PAUSE,
            };
            pause = (pause * 2).min(longest);
            let _ = timeout(pause, self.replaced(&token)).await;
        }
    }

    /// A server is often attached to its network only after it has booted.
    async fn outdated(&self, session: &Session) {
        let has_new_network = async {
            loop {
                sleep(METADATA_POLL).await;
                let networks = metadata::read(self.settings).await.networks;
                if networks.iter().any(|&id| session.own.ip_in(id).is_none()) {
                    return;
                }
            }
        };
        tokio::select! {
            () = has_new_network => {}
            () = self.replaced(&session.token) => {}
        }
    }

    async fn replaced(&self, token: &Secret) {
        while (self.token)().is_none_or(|newest| newest == *token) {
            sleep(TOKEN_POLL).await;
        }
    }

    async fn open(&self, token: Secret) -> Result<Session, OpenError> {
        let id = metadata::read(self.settings).await.server;
        let id = id.ok_or(OpenError::NoCloudServer)?;
        let fence = Fence::default();
        fence.open();
        let cloud = Cloud::new(self.settings, token.clone(), self.budgets.clone(), fence)?;
        let own = cloud.find::<Server>(id).await?;
        let own = own.ok_or(OpenError::OtherProject(id.0))?;
        Ok(Session { token, cloud, own })
    }
}

/// The host holds the addresses only while its API server is ready. Otherwise a server that is
/// joining would reach itself through them. While that is unclear, as after a restart, they stay.
async fn hand_over(settings: &Settings, sight: &Shared<Sight>, found: &Shared<Found>) {
    let file = &settings.endpoint_handover_file;
    let inherited = handover::read(file).unwrap_or_default();
    let count = Address::all(settings).len();
    loop {
        sleep(TICK).await;
        let (state, trouble) = {
            let sight = sight.lock();
            (sight.own_state(), sight.own_trouble())
        };
        let wait = trouble.map(|cause| format!("waiting for this host's API server: {cause}"));
        HEALTH.set_wait(Dependency::Endpoint("api"), wait);
        let mut addresses = BTreeSet::new();
        match state {
            _ if settings.dry_run => continue,
            State::Unclear => continue,
            State::Failing => {}
            State::Ready => {
                let found = found.lock();
                addresses.extend(found.values().flatten());
                if found.len() < count {
                    addresses.extend(&inherited);
                }
            }
        }
        let written = handover::write(file, &addresses);
        let what = format!("the right to write {}", file.display());
        HEALTH.set_wait_after(&written, Dependency::Endpoint("handover"), &what);
    }
}
