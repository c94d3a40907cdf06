//! One configuration's life: wait for what is needed, take the lead, run the engine.

use std::{future::pending, sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::rotation::Rotating;
use crate::{
    clients::{
        Clients, Limits,
        fence::Fence,
        hetzner::{Cloud, Robot},
        kubernetes::{
            connection::Connection,
            election::{self, Elector},
            hccm::Lookout,
            watch::RETRY,
        },
    },
    config::{
        Config,
        secret::{Login, Secret},
    },
    engine::{Engine, Trial},
    telemetry::{
        health::{Dependency, HEALTH},
        metrics::METRICS,
        server,
    },
};

/// What outlives a reload.
pub struct Lasting {
    connection: Connection,
    limits: Limits,
    token: Rotating<Secret>,
    login: Rotating<Login>,
}

impl Default for Lasting {
    fn default() -> Self {
        Self {
            connection: Connection::default(),
            limits: Limits::default(),
            token: Rotating::new("Hetzner token"),
            login: Rotating::new("Robot login"),
        }
    }
}

pub struct Daemon<'a> {
    work: Work<'a>,
    elector: Option<Elector>,
}

/// What the leader does.
struct Work<'a> {
    config: Config,
    lasting: &'a mut Lasting,
    fence: Fence,
}

impl<'a> Daemon<'a> {
    pub fn new(config: Config, lasting: &'a mut Lasting) -> Self {
        let (settings, fence) = (&config.settings, Fence::default());
        let elect = || {
            Elector::new(
                lasting.connection.client(None),
                settings,
                election::new_identity(),
                fence.clone(),
            )
        };
        Self {
            elector: (settings.leader_elect && !settings.dry_run).then(elect),
            work: Work {
                config,
                lasting,
                fence,
            },
        }
    }

    /// Never returns.
    pub async fn run(&mut self) {
        let (settings, connection) = (
            self.work.config.settings.clone(),
            self.work.lasting.connection.clone(),
        );
        let metrics = async {
            if settings.metrics_enabled {
                server::serve(settings.metrics_address).await;
            }
        };
        let lead = async {
            // A Talos worker has no token, and stops here without ever looking for credentials.
            self.work.await_token().await;
            tokio::join!(connection.maintain(&settings), async {
                connection.established().await;
                self.lead_forever().await;
            });
        };
        tokio::join!(metrics, lead);
    }

    pub async fn stop(&mut self) {
        self.work.fence.close();
        HEALTH.forget_waits_from(Dependency::Token);
        if let Some(elector) = &mut self.elector {
            elector.release().await;
        }
    }

    async fn lead_forever(&mut self) {
        let settings = &self.work.config.settings;
        let lookout = (settings.yield_to_hccm && !settings.dry_run)
            .then(|| Lookout::new(self.work.lasting.connection.client(None)));
        loop {
            // HCCM may itself be waiting for the Lease, so we do not hold it while we yield.
            let guard = match &lookout {
                Some(lookout) => Some((lookout, lookout.until_absent().await)),
                None => None,
            };
            match &mut self.elector {
                Some(elector) => elector.acquire().await,
                None if self.work.config.settings.dry_run => {
                    HEALTH.set_role("dry run".into());
                }
                None => {
                    self.work.fence.open();
                    HEALTH.set_role("running".into());
                }
            }
            let lose_lead = async {
                match &mut self.elector {
                    Some(elector) => elector.hold().await,
                    None => pending().await,
                }
            };
            let work = async {
                match guard {
                    Some((lookout, absence)) => {
                        lookout.while_absent(absence, self.work.run_forever()).await
                    }
                    None => self.work.run_forever().await,
                }
            };
            tokio::select! {
                () = lose_lead => {}
                () = work => {}
            }
            self.work.fence.close();
            METRICS.set_warnings([].into_iter());
            HEALTH.forget_waits_from(Dependency::Watch(""));
            if let Some(elector) = &mut self.elector {
                elector.release().await;
            }
        }
    }
}

impl Work<'_> {
    async fn await_token(&mut self) {
        while self.lasting.token.in_use().is_none() {
            let token = self.config.token.read_token();
            HEALTH.set_wait(
                Dependency::Token,
                token
                    .as_ref()
                    .err()
                    .map(|cause| format!("waiting for a Hetzner token: {cause}")),
            );
            match token {
                Ok(token) => self.lasting.token.start_with(token),
                Err(_) => sleep(RETRY).await,
            }
        }
    }

    /// A new secret starts a new engine: it may be for another project, and the two must never mix.
    async fn run_forever(&mut self) {
        let Lasting {
            connection,
            limits,
            token,
            login,
        } = &*self.lasting;
        let config = &self.config;
        let settings = Arc::new(config.settings.clone());
        let cloud = |token: &Secret| {
            Cloud::new(
                &settings,
                token.clone(),
                limits.budget.clone(),
                self.fence.clone(),
            )
        };
        let robot = |login: &Login| Robot::new(&settings, login.clone(), limits.robot.clone());
        let read_token = || config.token.read_token().ok();
        let read_login = || config.robot_login.as_ref()?.read().ok();
        let check_token = async |token: &Secret| cloud(token)?.check_token().await;
        let check_login = async |login: &Login| robot(login)?.check_login().await;

        // The files may have changed while this copy stood by.
        let catch_up = async {
            let token = async { token.offer(read_token()?, &check_token).await.ok() };
            let login = async { login.offer(read_login()?, &check_login).await.ok() };
            tokio::join!(token, login)
        };
        let _ = timeout(Duration::from_secs(2), catch_up).await;

        loop {
            // Another account's login proves no server gone, so it needs no trial.
            login.pass_trial();
            let login_in_use = config.robot_login.as_ref().and(login.in_use());
            let token_in_use = token.in_use();
            let run = async {
                let Some(token_in_use) = token_in_use else {
                    return pending().await;
                };
                loop {
                    let clients = Clients::open(
                        settings.clone(),
                        connection,
                        token_in_use.clone(),
                        login_in_use.clone(),
                        limits,
                        &self.fence,
                    )
                    .await;
                    HEALTH.set_wait(
                        Dependency::Ledger,
                        clients
                            .as_ref()
                            .err()
                            .map(|cause| format!("waiting for the ledger: {cause}")),
                    );
                    match clients {
                        Ok(clients) => return run_engine(clients.into(), token).await,
                        Err(_) => sleep(RETRY).await,
                    }
                }
            };
            tokio::select! {
                () = run => {}
                () = token.replaced(read_token, &check_token) => {}
                () = login.replaced(read_login, &check_login) => {}
            }
            HEALTH.forget_waits_from(Dependency::Watch(""));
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
