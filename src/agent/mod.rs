//! `hccmd agent`: makes this host answer for the addresses that may be moved to it.
//!
//! It reads no configuration file, as that may hold the token. Its exit changes nothing on the host,
//! so a restart drops no packet.

mod cluster;
mod kernel;
mod network;

use std::{collections::BTreeSet, io, net::IpAddr, path::PathBuf, time::Duration};

use sd_notify::NotifyState;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
    time::timeout,
};
use tracing::info;

use self::network::{Network, Wanted};
use crate::{
    clients::handover,
    config::HANDOVER_FILE,
    telemetry::health::{Dependency, HEALTH, Pulse, notify},
    text::join,
};

const PERIOD: Duration = Duration::from_millis(500);

/// `None` until it is known.
type Addresses = Option<BTreeSet<IpAddr>>;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// The kubelet's kubeconfig [default: that of k3s, RKE2, Talos or kubeadm, or the pod's
    /// ServiceAccount]
    #[arg(long, value_name = "FILE", env = "HCCMD_AGENT_KUBECONFIG")]
    kubeconfig: Option<PathBuf>,
    /// This host's Node [default: the one that the kubeconfig is for]
    #[arg(long, value_name = "NAME", env = "HCCMD_AGENT_NODE_NAME")]
    node_name: Option<String>,
    /// Where the daemon says to hold the API endpoint
    #[arg(long, value_name = "FILE", default_value = HANDOVER_FILE, env = "HCCMD_API_ENDPOINT_HANDOVER_FILE")]
    handover_file: PathBuf,
}

pub async fn run(options: &Options) -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let network = Network::open()?;
    info!(version = env!("CARGO_PKG_VERSION"), "starting the agent");
    notify(&[NotifyState::Ready]);
    tokio::spawn(HEALTH.feed_watchdog());

    let published = watch::Sender::new(None);
    let held = watch::Sender::new(None);
    tokio::select! {
        () = cluster::follow(options, &published, held.subscribe()) => {}
        () = hold(options, &network, published.subscribe(), &held) => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    Ok(())
}

/// Never returns.
async fn hold(
    options: &Options,
    network: &Network,
    mut published: watch::Receiver<Addresses>,
    held: &watch::Sender<Addresses>,
) {
    let pulse = Pulse("agent");
    let mut cleared_for = None;
    loop {
        pulse.beat(PERIOD);
        let endpoint = handover::read(&options.handover_file);
        HEALTH.set_wait_after(
            &endpoint,
            Dependency::Endpoint("handover"),
            "the handover file",
        );
        let wanted = Wanted {
            services: published.borrow_and_update().clone(),
            endpoint: endpoint.ok(),
        };
        // With nothing to hold, nothing can get lost.
        if cleared_for.as_ref() != Some(&wanted) {
            let result = network.converge(&wanted).await;
            let trouble = match &result {
                Ok(outcome) => outcome.trouble.clone(),
                Err(error) => Some(error.to_string()),
            };
            let is_clear = result.as_ref().is_ok_and(|outcome| outcome.is_idle);
            cleared_for = (is_clear && trouble.is_none()).then(|| wanted.clone());
            let wait = trouble.map(|cause| format!("waiting for the host's network: {cause}"));
            HEALTH.set_wait(Dependency::HostNetwork, wait);
            if let Ok(outcome) = result {
                announce(&wanted, outcome.held, held);
            }
        }
        let _ = timeout(PERIOD, published.changed()).await;
    }
}

fn announce(wanted: &Wanted, now_held: BTreeSet<IpAddr>, held: &watch::Sender<Addresses>) {
    let endpoint = wanted.endpoint.iter().flatten().copied().map(IpAddr::V4);
    let all = join(endpoint.chain(now_held.iter().copied()));
    let role = format!("holding [{all}]");
    if HEALTH.set_role(role.clone()) {
        info!("{role}");
    }
    if wanted.services.is_some() && held.borrow().as_ref() != Some(&now_held) {
        held.send_replace(Some(now_held));
    }
}
