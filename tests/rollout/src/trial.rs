//! One case from start to end: deploy, wait for calm, disrupt under load, judge.

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use hetzner_simulator::{Api, LoggedRequest};
use rollout::commands;
use rollout::wait::until;
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::cases::Case;
use crate::cluster::{self, Cluster, NODES};
use crate::observer::{Observer, PodState};
use crate::report::{Measurement, Outcome};
use crate::timeline::Timeline;
use crate::workload::{self, LISTEN_PORT, Policy};
use crate::{admission, load, slice_order};

/// Load before the disruption, which shows that the case starts out sound.
const LEAD_IN: Duration = Duration::from_secs(2);
/// Load after calm has returned, for kube-proxy's last changes.
const LEAD_OUT: Duration = Duration::from_secs(3);
/// A NodePort without local endpoints drops packets instead of refusing them.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Trial<'a> {
    pub cluster: &'a Cluster,
    pub case: &'a Case,
    pub observer: Observer,
    pub timeline: Timeline,
}

pub async fn run<'a>(cluster: &Cluster, case: &'a Case) -> Outcome<'a> {
    eprintln!("{}: started", case.name);
    let timeline = Timeline::new();
    let trial = Trial {
        cluster,
        case,
        observer: Observer::start(cluster, case.name, &timeline),
        timeline,
    };
    let outcome = match trial.measure().await {
        Ok((measurement, disrupted)) => Outcome::judge(case, measurement, disrupted),
        Err(error) => Outcome::not_measured(case, &error),
    };
    let timeline = trial.timeline.render();
    if let Err(error) = fs::write(
        cluster::log_path(&format!("timeline-{}", case.name)),
        &timeline,
    ) {
        eprintln!("{}: cannot keep the timeline: {error}", case.name);
    }
    if outcome.passed() {
        eprintln!("{}: passed", case.name);
    } else {
        eprintln!(
            "{}: FAILED: {}\n{timeline}",
            case.name,
            outcome.faults.join("; ")
        );
    }
    outcome
}

impl Trial<'_> {
    /// Also returns whether the disruption went as it should.
    async fn measure(&self) -> Result<(Measurement, Result<()>)> {
        self.deploy().await?;
        let hetzner = &self.cluster.hetzner;
        let id = self
            .observer
            .balancer()
            .context("the load balancer is gone")?
            .id;
        let address = hetzner
            .frontend(id, LISTEN_PORT)
            .context("the listener is gone")?;
        let first_pods = self.pod_names();

        let started = Instant::now();
        self.timeline.note("LOAD STARTS");
        let (tally, disrupted) =
            load::during(address, self.case.workload.proxy_protocol, self.disrupt()).await;
        let disrupted = disrupted.and_then(|()| {
            let idle = &(&first_pods | &self.pod_names()) - &tally.answering_pods;
            ensure!(idle.is_empty(), "no request reached {idle:?}");
            let early = tally
                .failures
                .iter()
                .filter(|(sent, _)| *sent < started + LEAD_IN)
                .count();
            ensure!(early == 0, "{early} requests failed before the disruption");
            Ok(())
        });

        let requests = self.api_requests_since(started, id);
        for request in &requests {
            self.timeline.note_at(
                request.at,
                format!(
                    "API {} {}: {}",
                    request.method, request.path, request.status
                ),
            );
        }
        let dropped = hetzner
            .take_dropped_connections(id, LISTEN_PORT)
            .into_iter();
        self.timeline
            .note_many(dropped.map(|dropped| (dropped.at, format!("dropped: {}", dropped.reason))));
        self.timeline.note_many(tally.failures.iter().cloned());
        self.timeline.note_many(
            tally
                .slow
                .iter()
                .map(|sent| (*sent, "slow answer".to_owned())),
        );
        Ok((
            Measurement {
                tally,
                api_requests: requests.len(),
            },
            disrupted,
        ))
    }

    async fn disrupt(&self) -> Result<()> {
        let slices = kube::Api::namespaced(self.cluster.client.clone(), self.case.name);
        let mut disorder = JoinSet::new();
        // Helpers that are being filled for the first time have no listener yet, so any order will
        // do.
        if self.case.workload.opted_in && self.case.workload.policy == Policy::Local {
            disorder.spawn(slice_order::first_violation(slices));
        }
        sleep(LEAD_IN).await;
        self.case.disruption.run(self).await?;
        sleep(LEAD_OUT).await;
        match disorder.try_join_next() {
            Some(violation) => bail!(violation?),
            None => Ok(()),
        }
    }

    async fn deploy(&self) -> Result<()> {
        let Case { name, workload, .. } = self.case;
        commands::apply(&[workload::namespace(name), workload.service(name)]).await?;
        let needs_policy = workload.opted_in && !workload.gate_in_template;
        if needs_policy {
            admission::install_and_check(self.cluster).await?;
            eprintln!("{name}: the admission policy passed its checks");
        }
        self.apply_version(1).await?;
        self.until_calm(1).await?;
        self.until_node_port_is_open().await?;
        let gates = usize::from(workload.gate_in_template || needs_policy);
        ensure!(
            self.observer.pods().iter().all(|pod| pod.gates == gates),
            "a pod has not {gates} gates"
        );
        Ok(())
    }

    /// A new target may count as healthy unchecked, before kube-proxy has written its first rules.
    async fn until_node_port_is_open(&self) -> Result<()> {
        until("each node in rotation takes connections", async || {
            let Some(balancer) = self.observer.balancer() else {
                return false;
            };
            for node in &balancer.rotation {
                let connecting =
                    TcpStream::connect(format!("{node}:{}", balancer.destination_port));
                if !matches!(timeout(CONNECT_TIMEOUT, connecting).await, Ok(Ok(_))) {
                    return false;
                }
            }
            true
        })
        .await
    }

    pub async fn apply_version(&self, version: u16) -> Result<()> {
        self.timeline.note(format!("APPLYING version {version}"));
        commands::apply(&self.case.workload.controller(self.case.name, version)).await
    }

    /// Only ready pods of this version are left, and the load balancer uses and reports just the
    /// nodes that can serve.
    pub async fn until_calm(&self, version: u16) -> Result<()> {
        let is_settled =
            |pod: &PodState| pod.ready && !pod.terminating && pod.version == version.to_string();
        until(&format!("version {version} alone serves"), async || {
            let pods = self.observer.pods();
            let nodes: BTreeSet<_> = match self.case.workload.policy {
                Policy::Local => pods.iter().map(|pod| pod.node_address.clone()).collect(),
                Policy::Cluster => NODES
                    .iter()
                    .map(|(_, address)| (*address).to_owned())
                    .collect(),
            };
            pods.len() == self.case.workload.replicas()
                && pods.iter().all(is_settled)
                && self.observer.balancer().is_some_and(|balancer| {
                    let count = |wanted| {
                        balancer
                            .reported
                            .iter()
                            .filter(|status| *status == wanted)
                            .count()
                    };
                    balancer.rotation == nodes
                        && (count("healthy"), count("unhealthy"))
                            == (nodes.len(), NODES.len() - nodes.len())
                })
        })
        .await
    }

    pub async fn until_a_pod(&self, what: &str, is_it: impl Fn(&PodState) -> bool) -> Result<()> {
        until(&format!("a pod {what}"), async || {
            self.observer.pods().iter().any(&is_it)
        })
        .await
    }

    fn pod_names(&self) -> BTreeSet<String> {
        self.observer
            .pods()
            .into_iter()
            .map(|pod| pod.name)
            .collect()
    }

    /// All but those that name another load balancer.
    fn api_requests_since(&self, started: Instant, id: u64) -> Vec<LoggedRequest> {
        let names_another = |request: &LoggedRequest| {
            let rest = request.path.strip_prefix("/load_balancers/");
            let named = rest.and_then(|rest| rest.split('/').next()?.parse::<u64>().ok());
            named.is_some_and(|named| named != id)
        };
        let mut requests = self.cluster.hetzner.requests();
        requests.retain(|request| {
            request.at >= started && request.api != Api::Metadata && !names_another(request)
        });
        requests
    }
}
