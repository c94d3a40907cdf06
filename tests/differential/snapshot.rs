//! A world's state, in a form that compares with another world's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rig::World;
use serde_json::{Value, json};

const UID_LABEL: &str = "hcloud-ccm/service-uid";

/// Every leaf, by its path. What depends on chance or on the order of creation is named after its
/// owner.
pub struct Snapshot(BTreeMap<Vec<String>, Value>);

/// A side that lacks the path is null.
pub struct Difference {
    pub path: Vec<String>,
    pub hccm: Value,
    pub hccmd: Value,
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}: HCCM {}, hccmd {}",
            self.path.join(" > "),
            self.hccm,
            self.hccmd
        )
    }
}

pub fn differences(hccm: &Snapshot, hccmd: &Snapshot) -> Vec<Difference> {
    let paths: BTreeSet<_> = hccm.0.keys().chain(hccmd.0.keys()).collect();
    let side = |snapshot: &Snapshot, path| snapshot.0.get(path).cloned().unwrap_or_default();
    paths
        .into_iter()
        .map(|path| Difference {
            path: path.clone(),
            hccm: side(hccm, path),
            hccmd: side(hccmd, path),
        })
        .filter(|difference| difference.hccm != difference.hccmd)
        .collect()
}

impl Snapshot {
    pub async fn take(world: &World, network: u64) -> Self {
        let nodes = world.kube.list("/api/v1/nodes").await;
        let services = services(world).await;
        let balancers = world.hetzner.load_balancers();
        let certificates = world.hetzner.certificates();
        let aliases = Aliases::new(&services, &balancers);
        let state = json!({
            "nodes": keyed(&nodes, name, node),
            "services": keyed(&services, name, service),
            "load balancers": keyed(&balancers, |one| owner(one, &services), |one| balancer(one, &certificates)),
            "certificates": keyed(&certificates, |one| aliases.apply(text(&one["name"])), certificate),
            "routes": BTreeMap::from_iter(world.hetzner.routes(network)),
        });
        let mut snapshot = Self(BTreeMap::new());
        snapshot.add(Vec::new(), &state, &aliases);
        snapshot
    }

    fn add(&mut self, path: Vec<String>, value: &Value, aliases: &Aliases) {
        let children: Vec<(String, &Value)> = match value {
            Value::Object(fields) => fields
                .iter()
                .map(|(key, child)| (key.clone(), child))
                .collect(),
            Value::Array(items) => items
                .iter()
                .enumerate()
                .map(|(at, child)| (at.to_string(), child))
                .collect(),
            Value::String(text) => return drop(self.0.insert(path, aliases.apply(text).into())),
            leaf => return drop(self.0.insert(path, leaf.clone())),
        };
        for (key, child) in children {
            self.add([path.as_slice(), &[key]].concat(), child, aliases);
        }
    }
}

/// The ids and addresses that a [`Snapshot`] hides, and that a change of controller must keep.
pub async fn identities(world: &World) -> Value {
    let addresses = |service: &Value| {
        let ingress = items(&service["status"]["loadBalancer"]["ingress"]);
        ingress
            .map(|entry| json!([entry["ip"], entry["hostname"]]))
            .collect()
    };
    let by_id = |one: &Value| one["id"].to_string();
    json!({
        "load balancers": keyed(&world.hetzner.load_balancers(), by_id, |one| json!([one["public_net"], one["private_net"]])),
        "certificates": keyed(&world.hetzner.certificates(), by_id, |one| one["name"].clone()),
        "services": keyed(&services(world).await, name, addresses),
    })
}

struct Aliases {
    uids: Vec<(String, String)>,
    whole_texts: BTreeMap<String, String>,
}

impl Aliases {
    fn new(services: &[Value], balancers: &[Value]) -> Self {
        let mut aliases = Self {
            uids: Vec::new(),
            whole_texts: BTreeMap::new(),
        };
        for service in services {
            let name = name(service);
            let uid = text(&service["metadata"]["uid"]);
            aliases.uids.push((uid.into(), format!("<UID of {name}>")));
            let default_name = format!("a{}", &uid.replace('-', "")[..31]);
            aliases
                .whole_texts
                .insert(default_name, format!("<default name of {name}>"));
        }
        let requested: Vec<&Value> = services
            .iter()
            .map(|service| &service["metadata"]["annotations"]["load-balancer.hetzner.cloud/private-ipv4"])
            .collect();
        for balancer in balancers {
            let owner = owner(balancer, services);
            for family in ["ipv4", "ipv6"] {
                if let Some(ip) = balancer["public_net"][family]["ip"].as_str() {
                    aliases
                        .whole_texts
                        .insert(ip.into(), format!("<{family} of {owner}>"));
                }
            }
            for attachment in
                items(&balancer["private_net"]).filter(|one| !requested.contains(&&one["ip"]))
            {
                let ip = text(&attachment["ip"]);
                let (subnet, _) = ip.rsplit_once('.').expect("an IPv4 address");
                aliases
                    .whole_texts
                    .insert(ip.into(), format!("<address of {owner} in {subnet}.0/24>"));
            }
        }
        aliases
    }

    fn apply(&self, text: &str) -> String {
        let text = self.whole_texts.get(text).map_or(text, String::as_str);
        self.uids
            .iter()
            .fold(text.into(), |text, (uid, alias)| text.replace(uid, alias))
    }
}

fn node(node: &Value) -> Value {
    let addresses = items(&node["status"]["addresses"])
        .map(|address| format!("{} {}", text(&address["type"]), text(&address["address"])));
    let conditions = keyed(
        items(&node["status"]["conditions"]),
        |condition| text(&condition["type"]).into(),
        |condition| json!({ "status": condition["status"], "reason": condition["reason"] }),
    );
    let taints = keyed(
        items(&node["spec"]["taints"]),
        |taint| text(&taint["key"]).into(),
        |taint| json!({ "value": taint["value"], "effect": taint["effect"] }),
    );
    json!({
        "providerID": node["spec"]["providerID"],
        "labels": node["metadata"]["labels"],
        "annotations": node["metadata"]["annotations"],
        "addresses": addresses.collect::<Value>(),
        "conditions": conditions,
        "taints": taints,
    })
}

fn service(service: &Value) -> Value {
    json!({
        "annotations": service["metadata"]["annotations"],
        "finalizers": service["metadata"]["finalizers"],
        "ingress": service["status"]["loadBalancer"]["ingress"],
    })
}

fn balancer(balancer: &Value, certificates: &[Value]) -> Value {
    let listener = |listener: &Value| {
        let mut listener = listener.clone();
        if let Some(ids) = listener.pointer_mut("/http/certificates") {
            let used = certificates
                .iter()
                .filter(|certificate| items(ids).any(|id| *id == certificate["id"]));
            *ids = used
                .map(|certificate| certificate["name"].clone())
                .collect();
        }
        listener
    };
    let mut shown = without(balancer, &["id", "created"]);
    shown["load_balancer_type"] = balancer["load_balancer_type"]["name"].clone();
    shown["location"] = balancer["location"]["name"].clone();
    shown["services"] = keyed(
        items(&balancer["services"]),
        |one| one["listen_port"].to_string(),
        listener,
    );
    // Servers are seeded in one order, so their ids are the same in every world.
    shown["targets"] = keyed(
        items(&balancer["targets"]),
        |target| {
            target["ip"]["ip"]
                .as_str()
                .map_or_else(|| target["server"]["id"].to_string(), Into::into)
        },
        |target| without(target, &["health_status"]),
    );
    shown
}

fn certificate(certificate: &Value) -> Value {
    without(
        certificate,
        &[
            "id",
            "created",
            "fingerprint",
            "not_valid_before",
            "not_valid_after",
            "used_by",
        ],
    )
}

/// The name of the Service that a load balancer is labelled with or named by, or else its own.
fn owner(balancer: &Value, services: &[Value]) -> String {
    let owns = |service: &Value| {
        let metadata = &service["metadata"];
        metadata["uid"] == balancer["labels"][UID_LABEL]
            || metadata["annotations"]["load-balancer.hetzner.cloud/name"] == balancer["name"]
    };
    services
        .iter()
        .find(|service| owns(service))
        .map_or_else(|| format!("unowned {}", text(&balancer["name"])), name)
}

async fn services(world: &World) -> Vec<Value> {
    world.kube.list("/api/v1/services").await
}

fn keyed<'a>(
    objects: impl IntoIterator<Item = &'a Value>,
    key: impl Fn(&Value) -> String,
    view: impl Fn(&Value) -> Value,
) -> Value {
    let mut views = serde_json::Map::new();
    for object in objects {
        assert!(
            views.insert(key(object), view(object)).is_none(),
            "{} exists twice: {object}",
            key(object)
        );
    }
    views.into()
}

fn without(object: &Value, keys: &[&str]) -> Value {
    let mut fields = object.as_object().expect("an object").clone();
    fields.retain(|key, _| !keys.contains(&key.as_str()));
    fields.into()
}

fn name(object: &Value) -> String {
    text(&object["metadata"]["name"]).into()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is no string"))
}
