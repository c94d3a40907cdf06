//! Whatever was missing, refused or restored, work resumes without a restart.

mod clock;
mod objects;
mod pods;
mod restores;
mod rivals;
mod telemetry;
mod watches;

use crate::support::*;

async fn until_ready(daemon: &Daemon) {
    eventually("it is ready", async || {
        daemon.http_get("/readyz").await.0 == 200
    })
    .await;
}

async fn until_unready(daemon: &Daemon, words: &str) {
    eventually(&format!("/readyz fails with {words:?}"), async || {
        let (code, text) = daemon.http_get("/readyz").await;
        code == 503 && text.contains(words)
    })
    .await;
}
