//! What the leader does: runs an engine with the newest secrets that work.

use std::{future::pending, sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::rotation::Rotating;
use crate::{
    Shared,
    clients::{
        Clients, Limits,
        fence::Fence,
        hetzner::{self, Cloud, Robot},
        kubernetes::{connection::Connection, watch::RETRY},
        prober::Prober,
    },
    config::{
        Config,
        secret::{Fetched, Login, Secret},
    },
    engine::{Engine, Trial},
    telemetry::health::{Dependency, HEALTH},
};

const CATCH_UP_TIME: Duration = Duration::from_secs(2);

/// What outlives a reload.
pub struct Lasting {
    pub connection: Connection,
    pub prober: Prober,
    pub limits: Limits,
    token: Rotating<Secret>,
    login: Rotating<Login>,
}

impl Default for Lasting {
    fn default() -> Self {
        Self {
            connection: Connection::default(),
            prober: Prober::default(),
            limits: Limits::default(),
            token: Rotating::new("Hetzner token"),
            login: Rotating::new("Robot login"),
        }
    }
}

pub struct Work<'a> {
    pub config: Config,
    pub lasting: &'a mut Lasting,
    pub fence: Fence,
    pub fetched: Shared<Fetched>,
}

impl Work<'_> {
    pub async fn await_token(&mut self) {
        while self.lasting.token.in_use().is_none() {
            let token = self.config.token.read_token(&self.fetched.lock());
            HEALTH.set_wait_after(&token, Dependency::Token, "a Hetzner token");
            match token {
                Ok(token) => self.lasting.token.start_with(token),
                Err(_) => sleep(RETRY).await,
            }
        }
    }

    /// A new secret starts a new engine: it may be for another project, and the two must never mix.
    pub async fn run_forever(&mut self) {
        let Lasting { token, login, .. } = &*self.lasting;
        let read_token = || self.config.token.read_token(&self.fetched.lock()).ok();
        let read_login = || {
            let source = self.config.robot_login.as_ref()?;
            source.read(&self.fetched.lock()).ok()?
        };
        let check_token = async |token: &Secret| self.check_token(token).await;
        let check_login = async |login: &Login| self.check_login(login).await;

        // They may have changed while this copy stood by.
        let offer_token = async { Some(token.offer(read_token()?, &check_token).await) };
        let offer_login = async { Some(login.offer(read_login()?, &check_login).await) };
        let catch_up = futures::future::join(offer_token, offer_login);
        let _ = timeout(CATCH_UP_TIME, catch_up).await;

        loop {
            // Another account's login proves no server gone, so it needs no trial.
            login.pass_trial();
            let run = async { run_engine(self.open_clients().await, token).await };
            tokio::select! {
                () = run => {}
                () = token.replaced(read_token, &check_token) => {}
                () = login.replaced(read_login, &check_login) => {}
            }
            HEALTH.forget_waits_from(Dependency::Watch(""));
        }
    }

    async fn check_token(&self, token: &Secret) -> Result<(), hetzner::Error> {
        let budgets = self.lasting.limits.budgets.clone();
        let cloud = Cloud::new(
            &self.config.settings,
            token.clone(),
            budgets,
            self.fence.clone(),
        )?;
        cloud.check_token().await
    }

    async fn check_login(&self, login: &Login) -> Result<(), hetzner::Error> {
        let limits = self.lasting.limits.robot.clone();
        let robot = Robot::new(&self.config.settings, login.clone(), limits)?;
        robot.check_login().await
    }

    /// Tries until it succeeds, with the secrets in use.
    async fn open_clients(&self) -> Arc<Clients> {
        let Lasting {
            connection,
            prober,
            limits,
            token,
            login,
        } = &*self.lasting;
        let Some(token) = token.in_use() else {
            return pending().await;
        };
        let login = self.config.robot_login.as_ref().and(login.in_use());
        let settings = Arc::new(self.config.settings.clone());
        loop {
            let opened = Clients::open(
                settings.clone(),
                connection,
                token.clone(),
                login.clone(),
                limits,
                &self.fence,
                prober.clone(),
            )
            .await;
            HEALTH.set_wait_after(&opened, Dependency::Ledger, "the ledger");
            match opened {
                Ok(clients) => return Arc::new(clients),
                Err(_) => sleep(RETRY).await,
            }
        }
    }
}

/// Returns if the token turns out to be another project's, or the ledger to be of a later format.
async fn run_engine(clients: Arc<Clients>, token: &Rotating<Secret>) {
    let dry_run = clients.settings.dry_run;
    let mut engine = Engine::new(clients.clone(), dry_run);
    let work = async {
        if token.is_on_trial() {
            match engine.try_token().await {
                Trial::Passed => token.pass_trial(),
                Trial::Failed(doubt) => return token.fail_trial(&doubt),
            }
        }
        engine.run().await;
    };
    tokio::select! {
        () = work => {}
        () = clients.ledger.guard(), if !dry_run => {}
    }
}
