//! One configuration's life: wait for what is needed, take the lead, run the engine.

use std::future::pending;

use super::{
    monitoring,
    work::{Lasting, Work},
};
use crate::{
    Shared,
    clients::{
        fence::Fence,
        kubernetes::{
            election::{self, Elector},
            hccm::Lookout,
            secret,
        },
    },
    config::Config,
    endpoint::{self, Keeping},
    telemetry::{
        health::{Dependency, HEALTH},
        metrics::METRICS,
    },
};

pub struct Daemon<'a> {
    work: Work<'a>,
    elector: Option<Elector>,
}

impl<'a> Daemon<'a> {
    pub fn new(config: Config, lasting: &'a mut Lasting) -> Self {
        let settings = &config.settings;
        let fence = Fence::default();
        let elect = || {
            Elector::new(
                lasting.connection.client(None),
                settings,
                election::new_identity(),
                fence.clone(),
                lasting.prober.clone(),
            )
        };
        Self {
            elector: (settings.leader_elect && !settings.dry_run).then(elect),
            work: Work {
                config,
                lasting,
                fence,
                fetched: Shared::default(),
            },
        }
    }

    /// Never returns.
    pub async fn run(&mut self) {
        let settings = self.work.config.settings.clone();
        let connection = self.work.lasting.connection.clone();
        let secret_name = self.work.config.secret_name().cloned();
        let fetched = self.work.fetched.clone();
        let follow_secret = async {
            if let Some(name) = &secret_name {
                connection.established().await;
                secret::follow(connection.client(None), name, &fetched).await;
            }
        };
        let prober = self.work.lasting.prober.clone();
        let probe = prober.run(settings.probe_port.port());
        let token = self.work.config.token.clone();
        let read_token = || token.read_token(&fetched.lock()).ok();
        let keep_endpoint = endpoint::keep(Keeping {
            settings: &settings,
            kube: connection.client(None),
            budgets: self.work.lasting.limits.budgets.clone(),
            token: &read_token,
        });
        let lead = async {
            // A Talos worker has no token, and stops here without ever looking for credentials.
            if secret_name.is_none() {
                self.work.await_token().await;
            }
            tokio::join!(connection.maintain(&settings), async {
                connection.established().await;
                self.work.await_token().await;
                self.lead_forever().await;
            });
        };
        tokio::join!(
            monitoring::serve(&settings),
            follow_secret,
            probe,
            keep_endpoint,
            lead
        );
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
