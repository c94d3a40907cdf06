//! The configurations and Services that both programs are given.

use rig::ServiceSpec;
use serde_json::{Value, json};

use crate::intended::Intended::{self, *};

type Pairs = Vec<(&'static str, &'static str)>;

#[derive(Default)]
pub struct Scenario {
    pub variables: Pairs,
    pub services: Vec<Service>,
    pub servers_are_in_network: bool,
    /// Whether the simulator accepts an `https` check, and a timeout above the interval.
    pub needs_lenient_api: bool,
    /// Whether there is a Node that joined without the cloud taint.
    pub has_untainted_node: bool,
    /// Exactly these must occur.
    pub intended: &'static [Intended],
    /// Exactly these Kubernetes objects get an intended difference when hccmd takes over from HCCM.
    pub changed_by_takeover: &'static [&'static str],
}

pub struct Service {
    pub name: &'static str,
    pub annotations: Pairs,
    ports: Vec<(&'static str, u16)>,
    spec: Value,
}

pub fn annotations_with_a_network() -> Scenario {
    let private = [
        service(
            "private-targets",
            &[("location", "fsn1"), ("use-private-ip", "true")],
        ),
        service(
            "fixed-address",
            &[
                ("location", "fsn1"),
                ("private-ipv4", "10.0.0.200"),
                ("use-private-ip", "true"),
            ],
        ),
        service(
            "second-subnet",
            &[
                ("location", "fsn1"),
                ("private-subnet-ip-range", "10.0.1.0/24"),
            ],
        ),
        service(
            "internal",
            &[
                ("location", "fsn1"),
                ("disable-public-network", "true"),
                ("use-private-ip", "true"),
            ],
        ),
        service(
            "public-ingress",
            &[("location", "fsn1"), ("disable-private-ingress", "true")],
        ),
    ];
    Scenario {
        variables: vec![("HCLOUD_NETWORK", "cluster")],
        services: services_that_need_no_network()
            .into_iter()
            .chain(private)
            .collect(),
        servers_are_in_network: true,
        intended: &[ClusterLabel, ProxyIpMode, NeverReadyNode],
        ..Scenario::default()
    }
}

pub fn annotations_without_a_network() -> Scenario {
    Scenario {
        services: services_that_need_no_network(),
        servers_are_in_network: true,
        intended: &[
            ClusterLabel,
            ProxyIpMode,
            DiscoveredInternalIp,
            NeverReadyNode,
        ],
        ..Scenario::default()
    }
}

pub fn variables_with_a_network() -> Scenario {
    let overrides = [
        ("location", ""),
        ("network-zone", "eu-central"),
        ("type", "lb11"),
        ("algorithm-type", "round_robin"),
        ("disable-public-network", "false"),
        ("private-subnet-ip-range", "10.0.0.0/24"),
        ("use-private-ip", "false"),
        ("uses-proxyprotocol", "false"),
        ("health-check-interval", "30s"),
        ("health-check-timeout", "20s"),
        ("health-check-retries", "1"),
    ];
    Scenario {
        variables: vec![
            ("HCLOUD_NETWORK", "cluster"),
            ("HCLOUD_NETWORK_ROUTES_ENABLED", "true"),
            ("HCLOUD_INSTANCES_ADDRESS_FAMILY", "dualstack"),
            ("HCLOUD_LOAD_BALANCERS_LOCATION", "hel1"),
            ("HCLOUD_LOAD_BALANCERS_TYPE", "lb21"),
            ("HCLOUD_LOAD_BALANCERS_ALGORITHM_TYPE", "least_connections"),
            ("HCLOUD_LOAD_BALANCERS_DISABLE_PUBLIC_NETWORK", "true"),
            (
                "HCLOUD_LOAD_BALANCERS_PRIVATE_SUBNET_IP_RANGE",
                "10.0.1.0/24",
            ),
            ("HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP", "true"),
            ("HCLOUD_LOAD_BALANCERS_USES_PROXYPROTOCOL", "true"),
            ("HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_INTERVAL", "8s"),
            ("HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_TIMEOUT", "4s"),
            ("HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_RETRIES", "5"),
        ],
        services: vec![
            service("defaults", &[]).ports(&[80, 443]),
            service(
                "http",
                &[("protocol", "http"), ("health-check-http-path", "/ready")],
            ),
            service("overrides", &overrides),
        ],
        servers_are_in_network: true,
        intended: &[ClusterLabel, ProxyIpMode, NeverReadyNode],
        ..Scenario::default()
    }
}

pub fn variables_without_a_network() -> Scenario {
    Scenario {
        variables: vec![
            ("HCLOUD_DEBUG", "true"),
            ("HCLOUD_METRICS_ENABLED", "false"),
            ("HCLOUD_SERVER_CACHE_MODE", "off"),
            ("HCLOUD_SERVER_CACHE_MAX_AGE", "1m"),
            ("HCLOUD_INSTANCES_ZONE_LABEL_ENABLED", "false"),
            ("HCLOUD_LOAD_BALANCERS_NETWORK_ZONE", "eu-central"),
            ("HCLOUD_LOAD_BALANCERS_DISABLE_IPV6", "true"),
            ("HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_RETRIES", "0"),
        ],
        services: vec![
            service("defaults", &[("protocol", "http")]),
            service(
                "overrides",
                &[("location", "nbg1"), ("ipv6-disabled", "false")],
            ),
        ],
        intended: &[ClusterLabel, ProxyIpMode, NeverReadyNode],
        ..Scenario::default()
    }
}

pub fn certificates() -> Scenario {
    let uploaded = [
        ("protocol", "https"),
        ("certificate-type", "uploaded"),
        ("http-certificates", "shop,1001"),
        ("http-redirect-http", "true"),
    ];
    let managed = [
        ("protocol", "https"),
        ("certificate-type", "managed"),
        (
            "http-managed-certificate-domains",
            "example.com,*.example.com",
        ),
    ];
    let staging = [
        ("protocol", "https"),
        ("certificate-type", "managed"),
        ("http-managed-certificate-name", "preview"),
        ("http-managed-certificate-domains", "preview.example.org"),
        ("http-managed-certificate-acme-staging", "true"),
    ];
    Scenario {
        variables: vec![("HCLOUD_LOAD_BALANCERS_LOCATION", "fsn1")],
        services: vec![
            service("uploaded", &uploaded).ports(&[443]),
            service("managed", &managed).ports(&[443]),
            service("staging", &staging).ports(&[443]),
        ],
        intended: &[
            ClusterLabel,
            CertificateOwnerLabels,
            ProxyIpMode,
            NeverReadyNode,
        ],
        changed_by_takeover: &[
            "service/default/managed",
            "service/default/staging",
            "service/default/uploaded",
        ],
        ..Scenario::default()
    }
}

pub fn a_node_and_a_load_balancer_made_by_others() -> Scenario {
    Scenario {
        services: vec![service("adopting", &[("name", "made-by-hand")])],
        has_untainted_node: true,
        intended: &[
            ProxyIpMode,
            UnlabelledAdoption,
            FilledNodeLabels,
            NeverReadyNode,
        ],
        changed_by_takeover: &["node/untainted"],
        ..Scenario::default()
    }
}

/// HCCM serves these only because the simulator is set to accept what it sends.
pub fn health_checks_outside_the_api_schema() -> Scenario {
    let implied = [
        ("protocol", "https"),
        ("http-certificates", "shop"),
        ("health-check-retries", "2"),
    ];
    Scenario {
        variables: vec![("HCLOUD_LOAD_BALANCERS_LOCATION", "fsn1")],
        services: vec![
            service("implied-https-check", &implied).ports(&[443]),
            service(
                "explicit-https-check",
                &[("health-check-protocol", "https")],
            ),
            service("short-interval", &[("health-check-interval", "5s")]),
        ],
        needs_lenient_api: true,
        intended: &[
            ClusterLabel,
            ProxyIpMode,
            PlainHttpCheck,
            ClampedCheckTimeout,
            NeverReadyNode,
        ],
        changed_by_takeover: &["service/default/implied-https-check"],
        ..Scenario::default()
    }
}

pub fn robot_without_credentials() -> Scenario {
    Scenario {
        variables: vec![
            ("HCLOUD_NETWORK", "cluster"),
            ("HCLOUD_NETWORK_ROUTES_ENABLED", "false"),
            ("HCLOUD_LOAD_BALANCERS_LOCATION", "fsn1"),
            ("HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP", "true"),
            ("HCLOUD_LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS", "true"),
            ("ROBOT_ENABLED", "true"),
        ],
        services: vec![
            service("defaults", &[]),
            service("overrides", &[("disable-private-ingress", "false")]),
        ],
        servers_are_in_network: true,
        intended: &[ClusterLabel, ProxyIpMode, NeverReadyNode],
        ..Scenario::default()
    }
}

pub fn load_balancers_and_routes_off() -> Scenario {
    Scenario {
        variables: vec![
            ("HCLOUD_NETWORK", "cluster"),
            ("HCLOUD_NETWORK_ROUTES_ENABLED", "false"),
            ("HCLOUD_INSTANCES_ADDRESS_FAMILY", "ipv6"),
            ("HCLOUD_LOAD_BALANCERS_ENABLED", "false"),
        ],
        services: vec![service("unserved", &[("location", "fsn1")])],
        servers_are_in_network: true,
        ..Scenario::default()
    }
}

fn services_that_need_no_network() -> Vec<Service> {
    let settings = [
        ("name", "front-door"),
        ("type", "lb21"),
        ("location", "hel1"),
        ("algorithm-type", "Least_Connections"),
        ("ipv4-rdns", "v4.example.com"),
        ("ipv6-rdns", "v6.example.com"),
        ("uses-proxyprotocol", "true"),
        ("ipv6-disabled", "true"),
        ("node-selector", "pool in (web, edge),!spot"),
    ];
    let http = [
        ("network-zone", "eu-central"),
        ("hostname", "www.example.com"),
        ("protocol", "http"),
        ("http-sticky-sessions", "true"),
        ("http-cookie-name", "ROUTE"),
        ("http-cookie-lifetime", "10m"),
        ("http-timeout-idle", "1m30s"),
        ("health-check-protocol", "http"),
        ("health-check-port", "10256"),
        ("health-check-interval", "7s"),
        ("health-check-timeout", "3s"),
        ("health-check-retries", "2"),
        ("health-check-http-domain", "check.example.com"),
        ("health-check-http-path", "/healthz"),
        ("health-check-http-validate-certificate", "true"),
        ("http-status-codes", "200,3??"),
    ];
    let without_effect = [
        ("location", "fsn1"),
        ("id", "42"),
        ("ipv4", "192.0.2.1"),
        ("ipv6", "2001:db8::1"),
        ("health-check-http-path", "/unused"),
    ];
    let in_fsn1 = [("location", "fsn1")];
    vec![
        service("plain", &in_fsn1).ports(&[80, 443]),
        service("settings", &settings),
        service("http", &http).ports(&[80, 8080]),
        service("without-effect", &without_effect),
        Service {
            ports: vec![("TCP", 53), ("UDP", 53), ("UDP", 123)],
            ..service("dns", &in_fsn1)
        },
        Service {
            spec: json!({ "loadBalancerClass": "example.com/other" }),
            ..service("other-class", &in_fsn1)
        },
        Service {
            spec: json!({ "type": "NodePort" }),
            ..service("node-port", &in_fsn1)
        },
    ]
}

fn service(name: &'static str, annotations: &[(&'static str, &'static str)]) -> Service {
    Service {
        name,
        annotations: annotations.into(),
        ports: vec![("TCP", 80)],
        spec: json!({}),
    }
}

impl Service {
    fn is_ours(&self) -> bool {
        self.spec["loadBalancerClass"].is_null() && self.spec["type"].is_null()
    }

    fn ports(self, ports: &[u16]) -> Self {
        Self {
            ports: ports.iter().map(|&port| ("TCP", port)).collect(),
            ..self
        }
    }

    /// NodePorts follow from `position`, so that they are the same in every world.
    pub fn to_spec(&self, position: u16) -> ServiceSpec {
        let ports = self.ports.iter().zip(30_000 + position * 10..).map(|(&(protocol, port), node_port)| {
            json!({ "name": format!("port-{node_port}"), "protocol": protocol, "port": port, "nodePort": node_port })
        });
        let spec = ServiceSpec::new(self.name).spec(json!({ "ports": ports.collect::<Value>() }));
        self.annotations
            .iter()
            .fold(spec.spec(self.spec.clone()), |spec, (key, value)| {
                spec.annotation(key, value)
            })
    }
}

impl Scenario {
    pub fn sets(&self, variable: &str, value: &str) -> bool {
        self.variables.contains(&(variable, value))
    }

    pub fn has_routes(&self) -> bool {
        self.sets("HCLOUD_NETWORK", "cluster")
            && !self.sets("HCLOUD_NETWORK_ROUTES_ENABLED", "false")
    }

    pub fn has_load_balancers(&self) -> bool {
        !self.sets("HCLOUD_LOAD_BALANCERS_ENABLED", "false")
    }

    /// The names of the Services that are due a load balancer.
    pub fn served(&self) -> impl Iterator<Item = &'static str> {
        let candidates: &[Service] = if self.has_load_balancers() {
            &self.services
        } else {
            &[]
        };
        candidates
            .iter()
            .filter(|service| service.is_ours())
            .map(|service| service.name)
    }
}
