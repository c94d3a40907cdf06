//! Prometheus metrics. Those without our prefix have HCCM's names and meaning.

use std::{sync::LazyLock, time::Duration};

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

use super::health::{ENGINE_LOOP, HEALTH};

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type By<const N: usize, M> = Family<[(&'static str, String); N], M>;

pub struct Metrics {
    registry: Registry,
    requests: By<3, Counter>,
    request_duration: By<1, Histogram>,
    in_flight: Gauge,
    pub load_balancer_syncs: Counter,
    pub route_syncs: Counter,
    pub taint_removal_delay: Histogram,
    pub leader: By<1, Gauge>,
    active: Gauge,
    waiting: By<1, Gauge>,
    pub budget_remaining: Gauge,
    pub action_budget_remaining: Gauge,
    pub changes: By<2, Counter>,
    warnings: By<1, Gauge>,
    pub converge_duration: Histogram,
    pub plans: Counter,
    pub watched_pods: Gauge,
    moves: By<1, Counter>,
    endpoint_holder: By<1, Gauge>,
}

fn request_buckets() -> Histogram {
    Histogram::new([
        0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0,
    ])
}

impl Metrics {
    fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::default();
        let r = &mut registry;
        Self {
            requests: add(
                r,
                "hcloud_api_requests",
                "Cloud API requests",
                Family::default(),
            ),
            request_duration: add(
                r,
                "hcloud_api_request_duration_seconds",
                "Cloud API latency",
                Family::new_with_constructor(request_buckets),
            ),
            in_flight: add(
                r,
                "hcloud_api_in_flight_requests",
                "Cloud API requests under way",
                Gauge::default(),
            ),
            load_balancer_syncs: add(
                r,
                "service_controller_loadbalancer_sync",
                "Rounds of changes to a load balancer",
                Counter::default(),
            ),
            route_syncs: add(
                r,
                "route_controller_route_sync",
                "Rounds of changes to routes",
                Counter::default(),
            ),
            taint_removal_delay: add(
                r,
                "node_controller_cloud_provider_taint_removal_delay_seconds",
                "Time from a Node's creation to the removal of its cloud taint",
                Histogram::new(exponential_buckets(1.0, 4.0, 6)),
            ),
            leader: add(
                r,
                "leader_election_master_status",
                "1 while this copy leads",
                Family::default(),
            ),
            active: add(
                r,
                "hccmd_active",
                "1 while this copy runs the controllers",
                Gauge::default(),
            ),
            waiting: add(
                r,
                "hccmd_waiting",
                "1 for each dependency that is waited for",
                Family::default(),
            ),
            budget_remaining: add(
                r,
                "hccmd_budget_remaining",
                "Requests left to the project",
                Gauge::default(),
            ),
            action_budget_remaining: add(
                r,
                "hccmd_action_budget_remaining",
                "Requests left to the project for starting and following actions",
                Gauge::default(),
            ),
            changes: add(
                r,
                "hccmd_changes",
                "Changes attempted, by system and result",
                Family::default(),
            ),
            warnings: add(
                r,
                "hccmd_warnings",
                "Warnings that stand on objects, by reason",
                Family::default(),
            ),
            converge_duration: add(
                r,
                "hccmd_converge_duration_seconds",
                "Time from the first change needed until none is",
                Histogram::new(exponential_buckets(0.05, 2.0, 14)),
            ),
            plans: add(
                r,
                "hccmd_plans",
                "Times the plan was computed",
                Counter::default(),
            ),
            watched_pods: add(
                r,
                "hccmd_watched_pods",
                "Pods held in memory for zero-downtime mode",
                Gauge::default(),
            ),
            moves: add(
                r,
                "hccmd_address_moves",
                "Floating and alias IPs that this copy has assigned, by their use",
                Family::default(),
            ),
            endpoint_holder: add(
                r,
                "hccmd_api_endpoint_holder",
                "1 for each address of the API endpoint that this host has and serves",
                Family::default(),
            ),
            registry,
        }
    }

    pub fn count_request(&self, method: &str, path: &str, status: u16, took: Duration) {
        let segments = path.split('?').next().unwrap_or(path).split('/');
        let endpoint: Vec<&str> = segments
            .map(|part| {
                if part.parse::<u64>().is_ok() {
                    "-"
                } else {
                    part
                }
            })
            .collect();
        let method = ("method", method.to_lowercase());
        let labels = [
            ("api_endpoint", endpoint.join("/")),
            ("code", status.to_string()),
            method.clone(),
        ];
        self.requests.get_or_create(&labels).inc();
        self.request_duration
            .get_or_create(&[method])
            .observe(took.as_secs_f64());
    }

    pub fn request_in_flight(&self) -> impl Drop + '_ {
        struct InFlight<'a>(&'a Gauge);
        impl Drop for InFlight<'_> {
            fn drop(&mut self) {
                self.0.dec();
            }
        }
        self.in_flight.inc();
        InFlight(&self.in_flight)
    }

    pub fn count_move(&self, purpose: &str) {
        self.moves.get_or_create(&[("use", purpose.into())]).inc();
    }

    pub fn set_endpoint_holder(&self, kind: &str, is_holder: bool) {
        let gauge = self
            .endpoint_holder
            .get_or_create(&[("address", kind.into())]);
        gauge.set(is_holder.into());
    }

    pub fn forget_endpoint(&self) {
        self.endpoint_holder.clear();
    }

    pub fn set_warnings(&self, reasons: impl Iterator<Item = &'static str>) {
        self.warnings.clear();
        for reason in reasons {
            self.warnings
                .get_or_create(&[("reason", reason.into())])
                .inc();
        }
    }

    pub fn render(&self) -> String {
        for (dependency, is_awaited) in HEALTH.waits() {
            self.waiting
                .get_or_create(&[("dependency", dependency.into())])
                .set(is_awaited.into());
        }
        self.active.set(HEALTH.runs(ENGINE_LOOP).into());
        let mut text = String::new();
        // Writing to a String cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
