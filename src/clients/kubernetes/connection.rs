//! One lasting Kubernetes client over credentials that come late and change.

use std::{future::pending, sync::Arc, time::Duration};

use futures::StreamExt;
use http::{Method, Request, StatusCode};
use http_body_util::{BodyStream, StreamBody};
use kube::{Client, client::Body};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tower::BoxError;
use tracing::{debug, info, warn};

use super::credentials::{self, Credentials, Error, Fingerprint, Purpose};
use crate::{
    Shared,
    clients::fence::Fence,
    config::Settings,
    telemetry::health::{Dependency, HEALTH},
};

const FILE_POLL: Duration = Duration::from_millis(500);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Default)]
pub struct Connection {
    current: Arc<watch::Sender<Option<Client>>>,
    state: Shared<State>,
}

#[derive(Default)]
struct State {
    fingerprint: Option<Fingerprint>,
    renew_at: Option<Instant>,
}

impl State {
    fn has_current_files(&self) -> bool {
        self.fingerprint
            .as_ref()
            .is_some_and(Fingerprint::is_current)
    }

    fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|at| at <= Instant::now())
    }
}

impl Connection {
    /// A client that always uses the newest good credentials. Its writes must pass `fence`.
    pub fn client(&self, fence: Option<Fence>) -> Client {
        let connection = self.clone();
        let send =
            move |request: Request<Body>| {
                let connection = connection.clone();
                let fence = fence.clone();
                async move {
                    let is_write = request.method() != Method::GET;
                    if is_write && fence.is_some_and(|fence| !fence.is_open()) {
                        return Err(BoxError::from("this copy may no longer write"));
                    }
                    let mut current = connection.current.subscribe();
                    let client = current
                        .borrow_and_update()
                        .clone()
                        .ok_or("no credentials yet")?;
                    let is_watch = request
                        .uri()
                        .query()
                        .is_some_and(|query| query.contains("watch=true"));
                    let response = timeout(REQUEST_TIMEOUT, client.send(request))
                        .await
                        .map_err(|_| "timed out")??;
                    if response.status() == StatusCode::UNAUTHORIZED
                        && let Some(renew_at) = &mut connection.state.lock().renew_at
                    {
                        *renew_at = Instant::now();
                    }
                    // A watch ends with its credentials, and resumes with the new ones at the new
                    // address.
                    let outdated = async move {
                        if !is_watch || current.changed().await.is_err() {
                            pending::<()>().await;
                        }
                    };
                    Ok(response
                        .map(|body| StreamBody::new(BodyStream::new(body).take_until(outdated))))
                }
            };
        Client::new(tower::service_fn(send), "default")
    }

    pub async fn established(&self) {
        let _ = self.current.subscribe().wait_for(Option::is_some).await;
    }

    pub async fn maintain(&self, settings: &Settings) {
        // New settings may name other files.
        self.state.lock().fingerprint = None;
        let mut reported = None;
        loop {
            let refreshed = self.refresh(settings).await;
            let problem = refreshed.as_ref().err().map(Error::to_string);
            match &problem {
                Some(cause) if self.is_established() => {
                    if problem != reported {
                        warn!("keeping the Kubernetes credentials in use: {cause}");
                    }
                }
                _ => HEALTH.set_wait_after(
                    &refreshed,
                    Dependency::Credentials,
                    "Kubernetes credentials",
                ),
            }
            reported = problem;
            sleep(FILE_POLL).await;
        }
    }

    /// Takes up credentials that are new or due for renewal, if they work.
    pub async fn refresh(&self, settings: &Settings) -> Result<(), Error> {
        let changed = !self.state.lock().has_current_files();
        if !changed && !self.state.lock().is_due() {
            return Ok(());
        }
        let found = credentials::find(settings)?;
        let client = timeout(REQUEST_TIMEOUT, self.client_for(&found))
            .await
            .map_err(|_| Error::TimedOut)??;
        if changed {
            info!("using the Kubernetes credentials of {}", found.source);
        } else {
            debug!("renewed the ServiceAccount's token");
        }
        let renew_at = match found.purpose {
            Purpose::Requests => None,
            Purpose::TokenExchange => Some(Instant::now() + credentials::TOKEN_LIFE / 2),
        };
        *self.state.lock() = State {
            fingerprint: Some(found.fingerprint),
            renew_at,
        };
        self.current.send_replace(Some(client));
        Ok(())
    }

    fn is_established(&self) -> bool {
        self.current.borrow().is_some()
    }

    /// Credentials that would replace others must show that they work.
    async fn client_for(&self, found: &Credentials) -> Result<Client, Error> {
        let client = found.client().await?;
        if self.is_established() {
            let tried = client.list_core_api_versions().await;
            tried.map_err(|error| Error::Try {
                place: found.source.clone(),
                source: error.into(),
            })?;
        }
        Ok(client)
    }
}
