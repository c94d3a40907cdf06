//! Keeps a daemon running under the newest good configuration until told to stop.

use std::{io, pin::pin};

use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{error, info, warn};

use super::{daemon::Daemon, work::Lasting};
use crate::{
    config::{Config, Sources},
    telemetry::{
        health::{HEALTH, notify},
        logs,
    },
};

pub async fn supervise(sources: &Sources, mut config: Config) -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    info!(version = env!("CARGO_PKG_VERSION"), "starting");
    // Ready means running. Waiting for k3s here could hold up the very units that it needs.
    notify(&[NotifyState::Ready]);
    tokio::spawn(HEALTH.feed_watchdog());

    let mut lasting = Lasting::default();
    loop {
        for warning in &config.warnings {
            warn!("{warning}");
        }
        for note in &config.notes {
            info!("{note}");
        }
        let mut daemon = Daemon::new(config.clone(), &mut lasting);
        let next = {
            let mut running = pin!(daemon.run());
            loop {
                tokio::select! {
                    () = &mut running => break None,
                    _ = terminate.recv() => break None,
                    _ = interrupt.recv() => break None,
                    _ = hang_up.recv() => {}
                }
                if let Some(changed) = reload(sources, &config) {
                    break Some(changed);
                }
            }
        };
        if next.is_none() {
            notify(&[NotifyState::Stopping]);
        }
        daemon.stop().await;
        let Some(next) = next else { return Ok(()) };
        logs::set_level(&next.settings);
        config = next;
    }
}

/// Returns the new configuration, if it is valid and makes a difference.
fn reload(sources: &Sources, current: &Config) -> Option<Config> {
    if let Ok(now) = NotifyState::monotonic_usec_now() {
        notify(&[NotifyState::Reloading, now]);
    }
    let next = match sources.load() {
        Ok(loaded) => {
            let changed = !loaded.acts_like(current);
            info!(changed, "reloaded the configuration");
            changed.then_some(loaded)
        }
        Err(problems) => {
            error!("keeping the configuration in force: {problems}");
            None
        }
    };
    notify(&[NotifyState::Ready]);
    next
}
