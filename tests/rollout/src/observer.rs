//! Follows one case's pods, slices and load balancer, and writes their changes to its timeline.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use futures::StreamExt;
use hetzner_simulator::Simulator;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{Event, Pod, Service};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use k8s_openapi::serde::de::DeserializeOwned;
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource, ResourceExt};
use rollout::wait::POLL_INTERVAL;
use serde_json::Value;
use tokio::task::JoinSet;

use crate::cluster::Cluster;
use crate::timeline::Timeline;
use crate::workload::{GATE, LISTEN_PORT};

pub struct Observer {
    pods: Store<Pod>,
    services: Store<Service>,
    hetzner: Simulator,
    name: &'static str,
    _tasks: JoinSet<()>,
}

pub struct PodState {
    pub name: String,
    pub node: String,
    pub node_address: String,
    pub version: String,
    pub gates: usize,
    pub containers_ready: bool,
    pub ready: bool,
    pub terminating: bool,
}

pub struct Balancer {
    pub id: u64,
    pub destination_port: u64,
    pub check_port: u64,
    /// Each target's status as the API shows it.
    pub reported: Vec<String>,
    /// The addresses that really get traffic.
    pub rotation: BTreeSet<String>,
}

impl Observer {
    pub fn start(cluster: &Cluster, name: &'static str, timeline: &Timeline) -> Self {
        let mut watches = Watches {
            cluster,
            namespace: name,
            timeline,
            tasks: JoinSet::new(),
        };
        let pods = watches.add(describe_pod);
        let services = watches.add(describe_service);
        watches.add(describe_slice);
        watches.add(describe_warning);
        let mut tasks = watches.tasks;
        tasks.spawn(follow_balancer(
            cluster.hetzner.clone(),
            name,
            timeline.clone(),
        ));
        Self {
            pods,
            services,
            hetzner: cluster.hetzner.clone(),
            name,
            _tasks: tasks,
        }
    }

    pub fn pods(&self) -> Vec<PodState> {
        self.pods
            .state()
            .iter()
            .map(|pod| PodState::of(pod))
            .collect()
    }

    /// Each Service's first NodePort, by its name.
    pub fn node_ports(&self) -> BTreeMap<String, u64> {
        let services = self.services.state();
        services
            .iter()
            .filter_map(|service| Some((service.name_any(), node_port(service)?)))
            .collect()
    }

    pub fn balancer(&self) -> Option<Balancer> {
        Balancer::find(&self.hetzner, self.name)
    }
}

impl PodState {
    fn of(pod: &Pod) -> Self {
        let spec = pod.spec.as_ref();
        let status = pod.status.as_ref();
        let conditions = || {
            status
                .into_iter()
                .flat_map(|status| status.conditions.iter().flatten())
        };
        let is = |kind| {
            conditions().any(|condition| condition.type_ == kind && condition.status == "True")
        };
        let gates = spec
            .into_iter()
            .flat_map(|spec| spec.readiness_gates.iter().flatten());
        Self {
            name: pod.name_any(),
            node: spec
                .and_then(|spec| spec.node_name.clone())
                .unwrap_or_default(),
            node_address: status
                .and_then(|status| status.host_ip.clone())
                .unwrap_or_default(),
            version: pod.labels().get("version").cloned().unwrap_or_default(),
            gates: gates.filter(|gate| gate.condition_type == GATE).count(),
            containers_ready: is("ContainersReady"),
            ready: is("Ready"),
            terminating: pod.metadata.deletion_timestamp.is_some(),
        }
    }
}

impl Balancer {
    fn find(hetzner: &Simulator, name: &str) -> Option<Self> {
        let balancer = hetzner
            .load_balancers()
            .into_iter()
            .find(|balancer| balancer["name"] == name)?;
        let id = balancer["id"].as_u64()?;
        let listener = &balancer["services"][0];
        let status =
            |target: &Value| Some(target["health_status"][0]["status"].as_str()?.to_owned());
        Some(Self {
            id,
            destination_port: listener["destination_port"].as_u64()?,
            check_port: listener["health_check"]["port"].as_u64()?,
            reported: balancer["targets"]
                .as_array()?
                .iter()
                .map(status)
                .collect::<Option<_>>()?,
            rotation: hetzner
                .rotation(id, LISTEN_PORT)
                .iter()
                .map(ToString::to_string)
                .collect(),
        })
    }
}

async fn follow_balancer(hetzner: Simulator, name: &str, timeline: Timeline) {
    loop {
        if let Some(balancer) = Balancer::find(&hetzner, name) {
            let Balancer {
                destination_port,
                check_port,
                reported,
                rotation,
                ..
            } = balancer;
            timeline.track(
                "listener",
                format!("forwards to {destination_port}, checks {check_port}"),
            );
            timeline.track("rotation", format!("{rotation:?}"));
            timeline.track("reported health", reported.join(" "));
        }
        tokio::time::sleep(POLL_INTERVAL * 2).await;
    }
}

struct Watches<'a> {
    cluster: &'a Cluster,
    namespace: &'a str,
    timeline: &'a Timeline,
    tasks: JoinSet<()>,
}

impl Watches<'_> {
    fn add<K>(&mut self, describe: fn(&K) -> Option<String>) -> Store<K>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: Clone + Debug + DeserializeOwned + Send + Sync + 'static,
    {
        let (store, writer) = reflector::store();
        let api = Api::<K>::namespaced(self.cluster.client.clone(), self.namespace);
        let events = watcher(api, watcher::Config::default())
            .default_backoff()
            .reflect(writer);
        let timeline = self.timeline.clone();
        self.tasks.spawn(events.for_each(move |event| {
            let change = match event {
                Ok(watcher::Event::Apply(object) | watcher::Event::InitApply(object)) => {
                    describe(&object).map(|state| (object.name_any(), state))
                }
                Ok(watcher::Event::Delete(object)) => Some((object.name_any(), "gone".to_owned())),
                Ok(watcher::Event::Init | watcher::Event::InitDone) => None,
                Err(error) => Some(("watch".to_owned(), error.to_string())),
            };
            if let Some((name, state)) = change {
                timeline.track(&format!("{} {name}", K::kind(&())), state);
            }
            std::future::ready(())
        }));
        store
    }
}

fn flags<const N: usize>(flags: [(bool, &str); N]) -> String {
    flags
        .into_iter()
        .filter_map(|(is_set, name)| is_set.then_some(name))
        .collect::<Vec<_>>()
        .join(" ")
}

fn describe_pod(pod: &Pod) -> Option<String> {
    let PodState {
        node,
        containers_ready,
        ready,
        terminating,
        ..
    } = PodState::of(pod);
    let state = flags([
        (containers_ready, "running"),
        (ready, "ready"),
        (terminating, "terminating"),
    ]);
    let gate = pod
        .status
        .as_ref()?
        .conditions
        .iter()
        .flatten()
        .find(|condition| condition.type_ == GATE);
    let gate = gate.map(|gate| {
        format!(
            ", gate {}: {}",
            gate.status,
            gate.message.as_deref().unwrap_or("")
        )
    });
    Some(format!("{node} [{state}]{}", gate.unwrap_or_default()))
}

fn node_port(service: &Service) -> Option<u64> {
    service
        .spec
        .as_ref()?
        .ports
        .as_ref()?
        .first()?
        .node_port?
        .try_into()
        .ok()
}

fn describe_service(service: &Service) -> Option<String> {
    Some(format!("NodePort {}", node_port(service)?))
}

fn describe_slice(slice: &EndpointSlice) -> Option<String> {
    let endpoints = slice.endpoints.iter().map(|endpoint| {
        let conditions = endpoint.conditions.clone().unwrap_or_default();
        let state = flags([
            (conditions.ready != Some(false), "ready"),
            (conditions.serving != Some(false), "serving"),
            (conditions.terminating == Some(true), "terminating"),
        ]);
        format!(
            "{} {} [{state}]",
            endpoint.node_name.as_deref().unwrap_or(""),
            endpoint.addresses.join(" ")
        )
    });
    Some(format!("{:?}", endpoints.collect::<Vec<_>>()))
}

fn describe_warning(event: &Event) -> Option<String> {
    let is_warning = event.type_.as_deref() == Some("Warning");
    if is_warning {
        event.message.clone()
    } else {
        None
    }
}
