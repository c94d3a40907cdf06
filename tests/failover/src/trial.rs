//! Measures the gaps that one event causes.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use futures::future::join_all;
use hetzner_simulator::Behaviour;
use nix::sys::signal::Signal;
use rollout::commands::kubectl;
use rollout::wait::until;
use tokio::time::sleep;

use crate::client::{self, Load, Way};
use crate::cluster::{ALIAS, Cluster, flush_neighbours};
use crate::host::{Host, mend_network};
use crate::workload;

/// For hccmd's probes to have seen every host answer.
const CALM: Duration = Duration::from_secs(5);

pub struct Stage {
    pub cluster: Cluster,
    /// The Service's IPv4 and IPv6 address.
    pub service: [IpAddr; 2],
}

#[derive(Clone, Copy)]
pub struct Gaps {
    /// The longest of TCP and UDP in both families.
    pub service: Duration,
    pub endpoint: Duration,
    pub alias: Duration,
}

impl Stage {
    /// The Service's four, then the endpoint's Floating IP, then its alias.
    pub async fn ways(&self) -> Result<Vec<Way>> {
        let mut ways = workload::ways(self.service);
        ways.push(self.cluster.api_at(self.cluster.endpoint).await?);
        ways.push(self.cluster.api_at(ALIAS.into()).await?);
        Ok(ways)
    }

    pub fn addresses(&self) -> [IpAddr; 4] {
        [
            self.service[0],
            self.service[1],
            self.cluster.endpoint,
            ALIAS.into(),
        ]
    }

    pub fn nodes(&self) -> Vec<String> {
        self.cluster.hosts.iter().map(Host::name).collect()
    }

    pub async fn until_all_answer(&self) -> Result<()> {
        let ways = self.ways().await?;
        until("every address answers", async || {
            let answers = join_all(ways.iter().map(|way| way.works_for(1))).await;
            answers.into_iter().all(|works| works) && self.cluster.hetzner.running_actions() == 0
        })
        .await
    }

    /// Moves every address by hand to the endpoint's holder, so that one failure strikes them all.
    /// The daemons learn of that as they start.
    pub async fn gather(&mut self) -> Result<usize> {
        let cluster = &mut self.cluster;
        let holder = cluster.holder_of(ALIAS.into()).unwrap_or_default();
        for ip in cluster.hetzner.floating_ips() {
            let id = ip["id"].as_u64().unwrap_or_default();
            cluster
                .hetzner
                .assign_floating_ip(id, Some(cluster.hosts[holder].server));
        }
        cluster.restart_daemons(&[]).await?;
        Ok(holder)
    }

    pub async fn measure(
        &mut self,
        event: impl AsyncFnOnce(&mut Self) -> Result<()>,
    ) -> Result<Gaps> {
        self.until_all_answer().await?;
        sleep(CALM).await;
        flush_neighbours().await?;
        self.cluster.hetzner.clear_requests();
        let loads: Vec<Load> = self.ways().await?.into_iter().map(Load::start).collect();
        event(self).await?;
        client::drain().await;
        until("every address answers again", async || {
            loads.iter().all(Load::is_steady) && self.cluster.hetzner.running_actions() == 0
        })
        .await?;
        let gaps: Vec<Duration> = loads.iter().map(Load::longest_gap).collect();
        self.cluster.check_other_aliases()?;
        Ok(Gaps {
            service: gaps[..4].iter().copied().max().unwrap_or_default(),
            endpoint: gaps[4],
            alias: gaps[5],
        })
    }

    /// Undoes whatever a case did, and leaves a pod on each Node.
    pub async fn reset(&mut self) -> Result<()> {
        let hetzner = &self.cluster.hetzner;
        hetzner.clear_faults();
        hetzner.configure(|options| options.behaviour = Behaviour::default());
        mend_network().await?;
        for host in &self.cluster.hosts {
            host.signal_api_server(Signal::SIGCONT)?;
        }
        kubectl("uncordon --selector kubernetes.io/os").await?;
        self.cluster.until_nodes_are_ready().await?;
        workload::run_pods(3, &self.nodes()).await?;
        for host in &self.cluster.hosts {
            let api = self.cluster.api_at(host.public_ip().into()).await?;
            until("each API server answers", async || api.works_for(1).await).await?;
        }
        self.until_all_answer().await
    }
}
