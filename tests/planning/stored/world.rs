//! The few words in which the worlds are written.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

use fixtures::{NETWORK, Scene, labels, printed};
use hccmd::{
    Labels,
    config::Settings,
    model::{
        hetzner::{
            HealthCheck, Listener, LoadBalancer, LoadBalancerId, LoadBalancerType, Network, Route,
            ServerId, Target,
            write::{Change, Write},
        },
        ledger::Ledger,
    },
    plan::{Blame, Outcome, Step},
};

pub use serde_json::{Value, json};

pub const BALANCER: LoadBalancerId = LoadBalancerId(7);
pub const NETWORKED: (&str, &str) = ("hetzner.network", "cluster");

pub struct World {
    scene: Scene,
    ledger: Labels,
}

impl World {
    /// Two servers in the network `cluster`, and their Nodes `n1` and `n2`, which need nothing.
    pub fn new(settings: &[(&str, &str)]) -> Self {
        let scene = Scene::new(|chosen| {
            for (key, text) in settings {
                let entry = Settings::TABLE
                    .iter()
                    .find(|entry| entry.about.key == *key)
                    .expect(key);
                (entry.set)(chosen, text).unwrap();
            }
        });
        let mut world = Self {
            scene,
            ledger: Labels::new(),
        };
        for id in [1, 2] {
            world.add_server(id);
            world.put_node(node(id, settings.contains(&NETWORKED)));
        }
        world.put_routes(&[]);
        world
    }

    /// As `new`, with a network and no routes to keep in it.
    pub fn networked() -> Self {
        Self::new(&[NETWORKED, ("routes.enabled", "false")])
    }

    /// Each is the third part of a pod range, and the last of its gateway.
    pub fn put_routes(&mut self, routes: &[(u8, u8)]) {
        let network = json!({
            "id": NETWORK, "name": "cluster", "ip_range": "10.0.0.0/8", "servers": [1, 2], "routes": [],
            "subnets": [{"type": "cloud", "ip_range": "10.0.0.0/24"}],
        });
        let mut network: Network = serde_json::from_value(network).unwrap();
        network.routes = routes
            .iter()
            .map(|&(range, host)| route(range, host))
            .collect();
        self.snapshot.inventory.networks.replace(vec![network]);
    }

    pub fn put_balancer(&mut self, balancer: LoadBalancer) {
        self.snapshot
            .inventory
            .load_balancers
            .learn(balancer.id, Some(balancer));
    }

    /// Stores what the present plan would write to the ledger.
    pub fn record(&mut self) {
        self.pass(0);
        for step in self.steps() {
            if let Step::Record(mark) = step {
                mark.apply(&mut self.ledger);
            }
        }
        self.snapshot.ledger = Arc::new(Ledger::parse(&self.ledger).unwrap());
    }

    /// Puts the Service and its load balancer in place, as they are after a while.
    pub fn serve(&mut self, service: Value, balancer: LoadBalancer) {
        self.put_service(served(service));
        self.put_balancer(balancer);
        self.record();
        self.pass(60);
    }

    pub fn refuse(&mut self, write: Write) {
        let refused = Outcome::Refused {
            cause: "Hetzner answered: no".into(),
            blame: Blame::Content,
        };
        let now = self.snapshot.now;
        self.snapshot.writes.record(&write, refused, now);
    }

    pub fn refuse_change(&mut self, change: Change) {
        self.refuse(Write::ChangeLoadBalancer(BALANCER, change));
    }

    /// Refuses the present plan's first write to Hetzner.
    pub fn refuse_next(&mut self) {
        let first = self.steps().into_iter().find_map(|step| match step {
            Step::Hetzner(write) => Some(write),
            _ => None,
        });
        self.refuse(first.expect("a write is due"));
    }

    /// Compares the plan with the file that has the test's name.
    #[track_caller]
    pub fn assert_plan(mut self) {
        self.pass(0);
        let thread = std::thread::current();
        let name = thread
            .name()
            .unwrap()
            .trim_start_matches("stored::")
            .replace("::", ".");
        let path = format!(
            "{}/tests/planning/stored/plans/{name}.txt",
            env!("CARGO_MANIFEST_DIR")
        );
        expectorate::assert_contents(path, &printed(&self.plan(), self.snapshot.now));
    }
}

impl Deref for World {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut Scene {
        &mut self.scene
    }
}

/// Initialised and Ready, on server `id`.
pub fn node(id: u8, has_internal_ip: bool) -> Value {
    let mut addresses = vec![
        json!({"type": "Hostname", "address": format!("n{id}")}),
        json!({"type": "ExternalIP", "address": format!("203.0.113.{id}")}),
    ];
    if has_internal_ip {
        addresses.push(json!({"type": "InternalIP", "address": format!("10.0.0.{id}")}));
    }
    json!({
        "metadata": {"name": format!("n{id}"), "uid": format!("n{id}"), "labels": {
            "node.kubernetes.io/instance-type": "cx23", "beta.kubernetes.io/instance-type": "cx23",
            "topology.kubernetes.io/region": "fsn1", "failure-domain.beta.kubernetes.io/region": "fsn1",
            "topology.kubernetes.io/zone": "fsn1-dc14", "failure-domain.beta.kubernetes.io/zone": "fsn1-dc14",
            "instance.hetzner.cloud/provided-by": "cloud",
        }},
        "spec": {"providerID": format!("hcloud://{id}"), "podCIDRs": [format!("10.244.{id}.0/24")]},
        "status": {"addresses": addresses, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

pub fn route(range: u8, host: u8) -> Route {
    Route {
        destination: format!("10.244.{range}.0/24").parse().unwrap(),
        gateway: [10, 0, 0, host].into(),
    }
}

/// In namespace `default`. An annotation without a prefix is HCCM's.
pub fn service(name: &str, ports: &[u16], annotations: &[(&str, &str)]) -> Value {
    let port = |port: &u16| json!({"protocol": "TCP", "port": port, "nodePort": 30_000 + port, "targetPort": 8080});
    let annotation = |&(key, value): &(&str, &str)| {
        let prefix = if key.contains('/') {
            ""
        } else {
            "load-balancer.hetzner.cloud/"
        };
        (format!("{prefix}{key}"), value.to_owned())
    };
    let annotations: Labels = annotations.iter().map(annotation).collect();
    json!({
        "metadata": {"namespace": "default", "name": name, "uid": name, "annotations": annotations},
        "spec": {"type": "LoadBalancer", "selector": {"app": name}, "ports": Vec::from_iter(ports.iter().map(port))},
    })
}

/// The Service `web`, with port 80.
pub fn web(annotations: &[(&str, &str)]) -> Value {
    service("web", &[80], annotations)
}

/// With the finalizer, and the address of `ours`.
pub fn served(mut service: Value) -> Value {
    service["metadata"]["finalizers"] = json!(["service.kubernetes.io/load-balancer-cleanup"]);
    service["status"] =
        json!({"loadBalancer": {"ingress": [{"ip": "198.51.100.7", "ipMode": "Proxy"}]}});
    service
}

pub fn leaving(service: Value) -> Value {
    let mut service = served(service);
    service["metadata"]["deletionTimestamp"] = json!("2027-01-15T08:00:00Z");
    service
}

pub fn listener(listen_port: u16, destination_port: u16) -> (u16, Listener) {
    let health_check = HealthCheck {
        port: destination_port,
        ..HealthCheck::default()
    };
    (
        listen_port,
        Listener {
            listen_port,
            destination_port,
            health_check,
            ..Listener::default()
        },
    )
}

pub fn public(server: i64) -> Target {
    Target::Server {
        id: ServerId(server),
        private: false,
    }
}

pub fn private(server: i64) -> Target {
    Target::Server {
        id: ServerId(server),
        private: true,
    }
}

/// As we would have made it for `web`.
pub fn ours() -> LoadBalancer {
    LoadBalancer {
        name: "aweb".into(),
        labels: labels([("hccmd/cluster", "test"), ("hcloud-ccm/service-uid", "web")]),
        listeners: [listener(80, 30_080)].into(),
        targets: [public(1), public(2)].into(),
        ..terraformed()
    }
}

/// As `ours`, in the network.
pub fn attached() -> LoadBalancer {
    let attachment = json!({"network": NETWORK, "ip": "10.0.0.7"});
    LoadBalancer {
        attachment: serde_json::from_value(attachment).unwrap(),
        ..ours()
    }
}

/// Called `edge`, with a listener and a target of its owner's.
pub fn terraformed() -> LoadBalancer {
    let kind = LoadBalancerType {
        name: "lb11".into(),
        max_services: 5,
        max_targets: 25,
        ..LoadBalancerType::default()
    };
    let mut balancer = LoadBalancer {
        id: BALANCER,
        name: "edge".into(),
        kind,
        algorithm: "round_robin".into(),
        public_enabled: true,
        listeners: [listener(6443, 6443)].into(),
        targets: [public(1)].into(),
        ..LoadBalancer::default()
    };
    balancer.location.name = "fsn1".into();
    balancer.ipv4.ip = Some([198, 51, 100, 7].into());
    balancer
}
