//! The Kubernetes objects of a case, as its user would write them.

use serde_json::{Value, json};

pub const NAME: &str = "web";
pub const TRAFFIC_HELPER: &str = "web-hccmd-traffic";
pub const CHECK_HELPER: &str = "web-hccmd-check";
pub const GATE: &str = "hccmd/load-balancer-ready";
pub const OPT_IN: &str = "hccmd/zero-downtime";
pub const IMAGE: &str = "rollout.test/backend:1";
pub const LISTEN_PORT: u64 = 80;
const PRE_STOP_SECONDS: u64 = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// One replica, on the node whose number is the version.
    Moving,
    /// Replicas that keep apart where they can, with a disruption budget of one.
    Spread(usize),
    /// Stops a node's pod before it starts the next one there.
    DaemonSet,
    /// Starts a node's next pod first.
    SurgingDaemonSet,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    Local,
    Cluster,
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub shape: Shape,
    pub opted_in: bool,
    /// The Service's `externalTrafficPolicy`.
    pub policy: Policy,
    pub gate_in_template: bool,
    /// Asks for the checks that the feature uses, in place of Hetzner's slow defaults.
    pub fast_checks: bool,
    pub proxy_protocol: bool,
    pub host_network: bool,
    /// The Service names its target port, and each version gives that name another number.
    pub named_port: bool,
    /// Runs `sleep` in the container, in place of the kubelet's own sleep action.
    pub exec_pre_stop: bool,
    pub min_ready_seconds: u32,
}

impl Workload {
    pub const fn of(shape: Shape) -> Self {
        Self {
            shape,
            opted_in: true,
            policy: Policy::Local,
            gate_in_template: true,
            fast_checks: false,
            proxy_protocol: false,
            host_network: false,
            named_port: false,
            exec_pre_stop: false,
            min_ready_seconds: 0,
        }
    }

    pub fn replicas(&self) -> usize {
        match self.shape {
            Shape::Moving => 1,
            Shape::Spread(replicas) => replicas,
            Shape::DaemonSet | Shape::SurgingDaemonSet => crate::cluster::NODES.len(),
        }
    }

    /// The load balancer is named after the namespace.
    pub fn service(&self, namespace: &str) -> Value {
        let mut annotations = json!({});
        let mut annotate = |key: &str, value: &str| {
            annotations[format!("load-balancer.hetzner.cloud/{key}")] = value.into();
        };
        annotate("name", namespace);
        if self.proxy_protocol {
            annotate("uses-proxyprotocol", "true");
        }
        if self.fast_checks {
            annotate("health-check-interval", "3s");
            annotate("health-check-timeout", "2s");
            annotate("health-check-retries", "2");
        }
        if self.opted_in {
            annotations[OPT_IN] = "true".into();
        }
        let target_port = if self.named_port {
            json!("http")
        } else {
            json!(self.port(1))
        };
        json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"namespace": namespace, "name": NAME, "annotations": annotations},
            "spec": {
                "type": "LoadBalancer",
                "externalTrafficPolicy": format!("{:?}", self.policy),
                "selector": {"app": NAME},
                "ports": [{"name": "web", "port": LISTEN_PORT, "targetPort": target_port}],
            },
        })
    }

    pub fn controller(&self, namespace: &str, version: u16) -> Vec<Value> {
        let metadata = json!({"namespace": namespace, "name": NAME});
        let selector = json!({"matchLabels": {"app": NAME}});
        let (kind, mut spec) = match self.shape {
            Shape::Moving | Shape::Spread(_) => {
                ("Deployment", json!({"replicas": self.replicas()}))
            }
            Shape::DaemonSet => ("DaemonSet", json!({})),
            Shape::SurgingDaemonSet => (
                "DaemonSet",
                json!({"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}),
            ),
        };
        spec["minReadySeconds"] = self.min_ready_seconds.into();
        spec["selector"] = selector.clone();
        spec["template"] = json!({
            "metadata": {"labels": {"app": NAME, "version": version.to_string()}},
            "spec": self.pod(version),
        });
        let mut objects = vec![
            json!({"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}),
        ];
        if let Shape::Spread(_) = self.shape {
            objects.push(json!({
                "apiVersion": "policy/v1",
                "kind": "PodDisruptionBudget",
                "metadata": metadata,
                "spec": {"selector": selector, "maxUnavailable": 1},
            }));
        }
        objects
    }

    fn pod(&self, version: u16) -> Value {
        let port = self.port(version);
        let mut command = vec!["backend".to_owned(), "$(POD)".to_owned(), port.to_string()];
        if self.proxy_protocol {
            command.push("--proxy".to_owned());
        }
        let pre_stop = if self.exec_pre_stop {
            json!({"exec": {"command": ["sleep", PRE_STOP_SECONDS.to_string()]}})
        } else {
            json!({"sleep": {"seconds": PRE_STOP_SECONDS}})
        };
        let mut pod = json!({
            "dnsPolicy": "Default",
            "hostNetwork": self.host_network,
            "terminationGracePeriodSeconds": PRE_STOP_SECONDS + 15,
            "containers": [{
                "name": NAME,
                "image": IMAGE,
                "imagePullPolicy": "Never",
                "command": command,
                "env": [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
                "ports": [{"name": "http", "containerPort": port}],
                "readinessProbe": {"tcpSocket": {"port": port}, "periodSeconds": 1, "timeoutSeconds": 5},
                "resources": {"requests": {"cpu": "100m"}},
                "lifecycle": {"preStop": pre_stop},
            }],
        });
        if self.gate_in_template {
            pod["readinessGates"] = json!([{"conditionType": GATE}]);
        }
        match self.shape {
            Shape::Moving => {
                pod["nodeSelector"] = json!({"kubernetes.io/hostname": format!("node-{version}")})
            }
            Shape::Spread(_) => {
                let others = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": NAME}}});
                let apart = json!([{"weight": 100, "podAffinityTerm": others}]);
                pod["affinity"] = json!({"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": apart}});
            }
            Shape::DaemonSet | Shape::SurgingDaemonSet => {}
        }
        pod
    }

    fn port(&self, version: u16) -> u16 {
        if self.named_port {
            8080 + version
        } else {
            8080
        }
    }
}

pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}
