//! The cluster and the project at one moment.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{Kind, Stage, model::Model};

pub const SERVICE_UID: &str = "hcloud-ccm/service-uid";
pub const HELPER_OF: &str = "hccmd/helper-of";
pub const HELPER_ROLE: &str = "hccmd/helper-role";
pub const SLICE_OF: &str = "kubernetes.io/service-name";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Server { id: u64, private: bool },
    Ip(String),
}

#[derive(Default)]
pub struct View {
    pub nodes: Vec<Value>,
    pub services: Vec<Value>,
    pub pods: Vec<Value>,
    pub slices: Vec<Value>,
    pub balancers: Vec<Value>,
    /// Destinations and gateways.
    pub routes: Vec<(String, String)>,
}

impl View {
    /// Kubernetes is read first, so whatever it tells of Hetzner has already happened there.
    pub async fn of(stage: &mut impl Stage, model: &Model) -> Self {
        Self {
            pods: if model.has_pods {
                stage.list(Kind::Pod).await
            } else {
                Vec::new()
            },
            slices: if model.has_pods {
                stage.list(Kind::Slice).await
            } else {
                Vec::new()
            },
            nodes: stage.list(Kind::Node).await,
            services: stage.list(Kind::Service).await,
            balancers: stage.hetzner().load_balancers(),
            routes: stage.hetzner().routes(model.scenery.network),
        }
    }

    pub fn node(&self, name: &str) -> Option<&Value> {
        self.nodes
            .iter()
            .find(|node| node["metadata"]["name"] == name)
    }

    pub fn service(&self, key: &str) -> Option<&Value> {
        self.services.iter().find(|service| key_of(service) == key)
    }

    pub fn balancer(&self, id: u64) -> Option<&Value> {
        self.balancers.iter().find(|balancer| balancer["id"] == id)
    }

    pub fn balancer_named(&self, name: &str) -> Option<&Value> {
        self.balancers
            .iter()
            .find(|balancer| balancer["name"] == name)
    }

    /// The load balancer whose address the Service shows.
    pub fn published_by(&self, service: &Value) -> Option<&Value> {
        let shows =
            |ip: &Value| !ip.is_null() && ingress(service).iter().any(|entry| entry["ip"] == *ip);
        // A private address passes from a deleted load balancer to the next, so it proves less.
        let serves_privately = |balancer: &Value| {
            ingress(service).len() == 1
                && shows(&balancer["private_net"][0]["ip"])
                && self.ports_served(balancer, service).next().is_some()
        };
        let mut all = self.balancers.iter();
        all.find(|balancer| {
            shows(&balancer["public_net"]["ipv4"]["ip"]) || serves_privately(balancer)
        })
    }

    /// A helper counts only in its owner's namespace.
    pub fn helper(&self, service: &Value, role: &str) -> Option<&Value> {
        let owner = &service["metadata"];
        self.services.iter().find(|other| {
            let labels = &other["metadata"]["labels"];
            let is_neighbour = other["metadata"]["namespace"] == owner["namespace"];
            is_neighbour && labels[HELPER_OF] == owner["uid"] && labels[HELPER_ROLE] == role
        })
    }

    /// Directly, or through its traffic helper.
    pub fn leads_to(&self, listener: &Value, service: &Value) -> bool {
        let mut ways = [service].into_iter().chain(self.helper(service, "traffic"));
        ways.any(|way| node_port(way, listen_port(listener)) == Some(&listener["destination_port"]))
    }

    /// The ports on which the load balancer leads to the Service.
    pub fn ports_served(&self, balancer: &Value, service: &Value) -> impl Iterator<Item = u16> {
        list(&balancer["services"])
            .iter()
            .filter(|listener| self.leads_to(listener, service))
            .map(listen_port)
    }
}

pub fn listen_port(listener: &Value) -> u16 {
    listener["listen_port"]
        .as_u64()
        .and_then(|port| port.try_into().ok())
        .unwrap_or_default()
}

pub fn node_port(service: &Value, port: u16) -> Option<&Value> {
    list(&service["spec"]["ports"])
        .iter()
        .find(|own| own["port"] == port)
        .map(|own| &own["nodePort"])
}

pub fn is_public(balancer: &Value) -> bool {
    balancer["public_net"]["enabled"] == true
}

pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    list(&object["status"]["conditions"])
        .iter()
        .find(|one| one["type"] == kind)
}

pub fn has_warning(object: &Value) -> bool {
    condition(object, "hccmd/Warning").is_some()
}

pub fn addresses<'a>(node: &'a Value, kind: &str) -> Vec<&'a str> {
    let of_kind = list(&node["status"]["addresses"])
        .iter()
        .filter(|one| one["type"] == kind);
    of_kind.map(|one| text(&one["address"])).collect()
}

/// The nth, counting round.
pub fn pick<T>(mut items: impl Iterator<Item = T> + Clone, nth: usize) -> Option<T> {
    let count = items.clone().count();
    items.nth(nth.checked_rem(count)?)
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn id_of(resource: &Value) -> u64 {
    resource["id"].as_u64().unwrap_or_default()
}

pub fn key_of(object: &Value) -> String {
    let name = text(&object["metadata"]["name"]);
    object["metadata"]["namespace"]
        .as_str()
        .map_or_else(|| name.into(), |space| format!("{space}/{name}"))
}

pub fn ingress(service: &Value) -> &[Value] {
    list(&service["status"]["loadBalancer"]["ingress"])
}

pub fn has_finalizer(service: &Value) -> bool {
    !list(&service["metadata"]["finalizers"]).is_empty()
}

pub fn has_taint(node: &Value, key: &str) -> bool {
    list(&node["spec"]["taints"])
        .iter()
        .any(|taint| taint["key"] == key)
}

/// The simulator keeps Cloud's IDs and Robot's numbers apart.
pub fn stated_server(node: &Value) -> Option<u64> {
    let id = text(&node["spec"]["providerID"]);
    id.strip_prefix("hcloud://")
        .or_else(|| id.strip_prefix("hrobot://"))?
        .parse()
        .ok()
}

pub fn network_unavailable(node: &Value) -> Option<bool> {
    Some(condition(node, "NetworkUnavailable")?["status"] == "True")
}

/// Without label selectors.
pub fn targets(balancer: &Value) -> BTreeSet<Target> {
    list(&balancer["targets"])
        .iter()
        .filter_map(Target::of)
        .collect()
}

impl Target {
    /// Reads a load balancer's entry, or the body of a request.
    pub fn of(json: &Value) -> Option<Self> {
        match json["server"]["id"].as_u64() {
            Some(id) => Some(Self::Server {
                id,
                private: json["use_private_ip"] == true,
            }),
            None => Some(Self::Ip(json["ip"]["ip"].as_str()?.into())),
        }
    }
}
