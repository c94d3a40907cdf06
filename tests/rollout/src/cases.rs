//! The cases, in rounds. Those of a round run at the same time.

use hetzner_simulator::TrafficSwitches;

use crate::cluster::ProxyMode;
use crate::disruptions::Disruption;
use crate::workload::{Policy, Shape, Workload};

pub struct Round {
    pub proxy_mode: ProxyMode,
    pub cases: Vec<Case>,
}

#[derive(Clone, Copy)]
pub struct Case {
    /// Also its namespace, and its load balancer's name.
    pub name: &'static str,
    pub title: &'static str,
    pub workload: Workload,
    pub disruption: Disruption,
    pub switches: TrafficSwitches,
    pub must_lose_requests: bool,
    /// Only for a case whose round has no other gate to poll for, since lists serve them all.
    pub max_api_requests: Option<usize>,
}

const SINGLE: Workload = Workload::of(Shape::Moving);
const PROXIED: Workload = Workload {
    proxy_protocol: true,
    ..SINGLE
};

fn case(name: &'static str, title: &'static str, workload: Workload) -> Case {
    Case {
        name,
        title,
        workload,
        disruption: Disruption::Update,
        switches: TrafficSwitches::default(),
        must_lose_requests: false,
        max_api_requests: None,
    }
}

impl Case {
    fn by(self, disruption: Disruption) -> Self {
        Self { disruption, ..self }
    }
}

fn single_replica(name: &'static str, title: &'static str) -> Case {
    Case {
        max_api_requests: Some(10),
        ..case(name, title, SINGLE)
    }
}

/// It has the same preStop sleep and the same checks, so only the feature is missing.
fn control(name: &'static str, title: &'static str) -> Case {
    let workload = Workload {
        opted_in: false,
        gate_in_template: false,
        fast_checks: true,
        ..SINGLE
    };
    Case {
        must_lose_requests: true,
        ..case(name, title, workload)
    }
}

fn switched_cases() -> Vec<Case> {
    let switched = |name, title, workload, [header, rotation, reset]: [bool; 3]| Case {
        switches: TrafficSwitches {
            checks_carry_proxy_header: header,
            new_target_in_rotation: rotation,
            update_resets_health: reset,
        },
        ..case(name, title, workload)
    };
    vec![
        switched(
            "proxy-plain-checks",
            "One replica moves; PROXY, not on checks",
            PROXIED,
            [false, false, false],
        ),
        switched(
            "proxy-on-checks",
            "One replica moves; PROXY, on checks too",
            PROXIED,
            [true, false, false],
        ),
        switched(
            "starts-in-rotation",
            "One replica moves; new targets start in rotation",
            SINGLE,
            [false, true, false],
        ),
        switched(
            "update-resets-health",
            "One replica moves; updates reset health",
            SINGLE,
            [false, false, true],
        ),
        switched(
            "all-switches",
            "One replica moves; PROXY and all three switches",
            PROXIED,
            [true, true, true],
        ),
    ]
}

fn slow_cases() -> Vec<Case> {
    let host_network = Workload {
        host_network: true,
        exec_pre_stop: true,
        ..Workload::of(Shape::DaemonSet)
    };
    vec![
        case(
            "three-replicas",
            "Three replicas are updated",
            Workload::of(Shape::Spread(3)),
        ),
        case(
            "daemonset",
            "A DaemonSet is updated",
            Workload::of(Shape::DaemonSet),
        ),
        case(
            "daemonset-surge",
            "A DaemonSet is updated, with surge",
            Workload::of(Shape::SurgingDaemonSet),
        ),
        case(
            "host-network",
            "A host-network DaemonSet is updated",
            host_network,
        ),
        case(
            "toggle",
            "The feature is turned on and off",
            Workload {
                opted_in: false,
                ..SINGLE
            },
        )
        .by(Disruption::Toggle),
    ]
}

fn small_cases() -> Vec<Case> {
    let named_port = Workload {
        named_port: true,
        exec_pre_stop: true,
        ..SINGLE
    };
    vec![
        case(
            "delete-only-pod",
            "The only pod is deleted",
            Workload::of(Shape::Spread(1)),
        )
        .by(Disruption::DeletePod),
        case(
            "named-port",
            "One replica moves; its named port changes number",
            named_port,
        ),
        case(
            "injected-gate",
            "One replica moves; the policy adds its gate",
            Workload {
                gate_in_template: false,
                ..SINGLE
            },
        ),
    ]
}

/// The one case that adds a target under load, so the one where starting in rotation can hurt.
fn returning_node() -> Case {
    let title = "A node leaves the load balancer, and returns in rotation";
    Case {
        switches: TrafficSwitches {
            new_target_in_rotation: true,
            ..TrafficSwitches::default()
        },
        ..case("node-leaves", title, Workload::of(Shape::DaemonSet)).by(Disruption::ExcludeNode)
    }
}

/// The first round is the quick run.
pub fn rounds() -> Vec<Round> {
    let iptables = |cases| Round {
        proxy_mode: ProxyMode::Iptables,
        cases,
    };
    let alone = |name, title, workload, disruption| {
        iptables(vec![case(name, title, workload).by(disruption)])
    };
    vec![
        iptables(vec![
            single_replica("single-replica", "One replica moves to another node"),
            control("control", "Control: the same with the feature off"),
        ]),
        iptables(switched_cases()),
        iptables(slow_cases()),
        iptables(small_cases()),
        iptables(vec![returning_node()]),
        alone(
            "cluster-policy",
            "Policy Cluster: a node leaves and returns, then an update",
            Workload {
                policy: Policy::Cluster,
                ..Workload::of(Shape::Spread(2))
            },
            Disruption::ExcludeNodeThenUpdate,
        ),
        alone(
            "drains",
            "Two nodes are drained back to back",
            Workload::of(Shape::Spread(2)),
            Disruption::Drains,
        ),
        alone(
            "leader-killed",
            "One replica moves; the leader is killed twice",
            // The pause lets the second kill come between the gate opening and the old pod ending.
            Workload {
                min_ready_seconds: 2,
                ..SINGLE
            },
            Disruption::UpdateKillingLeaders,
        ),
        alone(
            "api-down",
            "One replica moves; Hetzner's API is down for 40 s",
            SINGLE,
            Disruption::UpdateDuringOutage,
        ),
        Round {
            proxy_mode: ProxyMode::Nftables,
            cases: vec![
                single_replica("nftables", "One replica moves; nftables"),
                control("nftables-control", "Control: the same with the feature off"),
            ],
        },
    ]
}
