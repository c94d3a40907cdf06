//! `hccmd cleanup`: deletes what a cluster that is gone has left at Hetzner.
//!
//! It keeps no state. Each item is read and judged afresh just before it is deleted, so a run can be
//! repeated after any failure.

mod run;
mod verdict;

use self::{run::Run, verdict::Judge};
use crate::{
    clients::{fence::Fence, kubernetes::ledger::LedgerStore},
    config::Config,
    inspect::{
        self, Progress,
        connect::{connect, open_cloud},
        leader::Leader,
    },
};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Delete. Without it, only show what would be deleted
    #[arg(long)]
    yes: bool,
    /// Also the load balancers and Floating IPs that were retained or kept, and the API endpoint
    #[arg(long)]
    include_retained: bool,
    /// Also the load balancers that still have healthy targets, and Floating IPs that are assigned
    #[arg(long)]
    include_healthy: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Inspect(#[from] inspect::Error),

    #[error(
        "cluster {cluster} is running, and its leader {leader} would make new load balancers with \
         other addresses. Delete its Services instead, or stop hccmd there first"
    )]
    Running { cluster: String, leader: String },

    #[error("{0} could not be deleted. Mend what is named above, and run this again")]
    Incomplete(usize),
}

/// `print` gets each line as soon as it is true, so that an interrupted run has told what it did.
pub async fn clean_up(
    config: &Config,
    cluster: &str,
    options: &Options,
    print: &dyn Fn(&str),
) -> Result<(), Error> {
    let progress = Progress::start("Reading the project");
    let deletes = options.yes && !config.settings.dry_run;
    let fence = Fence::default();
    if deletes {
        if let Some(leader) = leader_at_hand(config, cluster).await {
            let cluster = cluster.into();
            return Err(Error::Running { cluster, leader });
        }
        fence.open();
    }
    let cloud = open_cloud(config, fence).await?;
    let run = Run {
        cloud: &cloud,
        judge: Judge { cluster, options },
        deletes,
        progress: &progress,
        print,
    };
    tokio::select! {
        ended = run.all() => ended,
        () = cloud.poll_actions() => Ok(()),
    }
}

/// `None` too if no cluster answers, which is the usual case.
async fn leader_at_hand(config: &Config, cluster: &str) -> Option<String> {
    let settings = &config.settings;
    let connection = connect(settings).await.ok()?;
    let client = connection.client(Some(Fence::default()));
    let leader = Leader::of_hccmd(client.clone(), settings).await.ok()??;
    let ledger = LedgerStore::open(client, settings).await.ok()?.current();
    let is_that_cluster = ledger.clusters().any(|name| name == cluster);
    is_that_cluster.then_some(leader.identity)
}
