//! The helper Services of zero-downtime mode and their EndpointSlices. Their labels are a stored format.

use std::{collections::BTreeMap, fmt, net::Ipv4Addr};

use k8s_openapi::{api::discovery::v1::EndpointSlice, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{ObjectRef, Uid, store::Slim, watch::slim_metadata};
use crate::{Labels, config::text::join};

const OWNER_LABEL: &str = "hccmd/helper-of";
const ROLE_LABEL: &str = "hccmd/helper-role";
pub const SLICE_SELECTOR: &str = "endpointslice.kubernetes.io/managed-by=hccmd";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The listeners forward here.
    Traffic,
    /// The health checks go here.
    Check,
}

impl Role {
    pub fn word(self) -> &'static str {
        match self {
            Self::Traffic => "traffic",
            Self::Check => "check",
        }
    }
}

/// Whose helper an object is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Helping {
    pub owner: Uid,
    pub role: Role,
}

impl Helping {
    pub fn of(labels: &Labels) -> Option<Self> {
        let role = [Role::Traffic, Role::Check]
            .into_iter()
            .find(|role| labels.get(ROLE_LABEL).is_some_and(|word| word == role.word()))?;
        Some(Self { owner: Uid(labels.get(OWNER_LABEL)?.clone()), role })
    }

    /// The owner reference lets Kubernetes clean up, should we not be there to.
    fn metadata(&self, name: &str, parent: &ObjectRef) -> Json {
        json!({
            "name": name,
            "labels": {OWNER_LABEL: self.owner.0, ROLE_LABEL: self.role.word()},
            "ownerReferences": [{"apiVersion": "v1", "kind": "Service", "name": parent.name, "uid": parent.uid.0}],
        })
    }
}

fn port_name(port: u16) -> String {
    format!("port-{port}")
}

#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    pub helping: Helping,
    /// From the Service's port to the endpoints'.
    pub ports: BTreeMap<u16, u16>,
    pub endpoints: Vec<Endpoint>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    pub ip: Ipv4Addr,
    pub node: String,
    /// The pod's name and UID. `None` where the endpoint is the Node itself.
    pub pod: Option<(String, Uid)>,
    pub terminating: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct SliceWire {
    #[serde(deserialize_with = "slim_metadata")]
    metadata: ObjectMeta,
    ports: Option<Vec<WirePort>>,
    endpoints: Option<Vec<WireEndpoint>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct WirePort {
    name: String,
    port: u16,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireEndpoint {
    addresses: Vec<String>,
    node_name: String,
    target_ref: Option<k8s_openapi::api::core::v1::ObjectReference>,
    conditions: k8s_openapi::api::discovery::v1::EndpointConditions,
}

super::watch::resource!(SliceWire, EndpointSlice);

impl Slim for Slice {
    type Wire = SliceWire;

    fn slim(wire: SliceWire) -> Option<Self> {
        let port = |port: WirePort| Some((port.name.strip_prefix("port-")?.parse().ok()?, port.port));
        let endpoint = |wire: WireEndpoint| {
            Some(Endpoint {
                ip: wire.addresses.first()?.parse().ok()?,
                node: wire.node_name,
                pod: wire.target_ref.and_then(|pod| Some((pod.name?, Uid(pod.uid?)))),
                terminating: wire.conditions.ready == Some(false),
            })
        };
        Some(Self {
            helping: Helping::of(&wire.metadata.labels?)?,
            ports: wire.ports.into_iter().flatten().filter_map(port).collect(),
            endpoints: wire.endpoints.into_iter().flatten().filter_map(endpoint).collect(),
        })
    }
}

/// An object as it was seen: which one, and its `resourceVersion`.
pub type Existing = (ObjectRef, String);

#[derive(Clone, Debug, PartialEq)]
pub enum HelperChange {
    /// From each port to its NodePort, or to 0 for a new one.
    PutService {
        name: String,
        helping: Helping,
        owner: ObjectRef,
        ports: BTreeMap<u16, u16>,
        existing: Option<Existing>,
    },
    PutSlice {
        name: String,
        slice: Slice,
        helper: ObjectRef,
        existing: Option<Existing>,
    },
    DeleteService(ObjectRef),
    DeleteSlice(ObjectRef),
}

pub fn service_json(name: &str, helping: &Helping, owner: &ObjectRef, ports: &BTreeMap<u16, u16>) -> Json {
    let ports: Vec<Json> = ports
        .iter()
        .map(|(&port, node_port)| json!({"name": port_name(port), "port": port, "nodePort": node_port}))
        .collect();
    json!({
        "apiVersion": "v1", "kind": "Service", "metadata": helping.metadata(name, owner),
        "spec": {"type": "NodePort", "externalTrafficPolicy": "Local", "ipFamilyPolicy": "SingleStack", "ipFamilies": ["IPv4"], "ports": ports},
    })
}

pub fn slice_json(name: &str, slice: &Slice, helper: &ObjectRef) -> Json {
    let endpoint = |endpoint: &Endpoint| {
        json!({
            "addresses": [endpoint.ip], "nodeName": endpoint.node,
            "targetRef": endpoint.pod.as_ref().map(|(name, uid)| json!({"kind": "Pod", "namespace": helper.namespace, "name": name, "uid": uid.0})),
            "conditions": {"ready": !endpoint.terminating, "serving": true, "terminating": endpoint.terminating},
        })
    };
    let mut metadata = slice.helping.metadata(name, helper);
    let (manager_label, manager) = SLICE_SELECTOR.split_once('=').unwrap_or_default();
    metadata["labels"][manager_label] = json!(manager);
    metadata["labels"]["kubernetes.io/service-name"] = json!(helper.name);
    let ports: Vec<WirePort> =
        slice.ports.iter().map(|(&own, &port)| WirePort { name: port_name(own), port }).collect();
    json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata, "addressType": "IPv4",
        "ports": ports, "endpoints": slice.endpoints.iter().map(endpoint).collect::<Vec<Json>>(),
    })
}

impl fmt::Display for HelperChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PutService { name, ports, .. } => {
                write!(f, "set up helper Service {name} for ports [{}]", join(ports.keys()))
            }
            Self::PutSlice { slice, .. } => {
                let words = |one: &Endpoint| {
                    let pod = one.pod.as_ref().map(|(name, _)| format!("{name} on ")).unwrap_or_default();
                    format!("{pod}{}{}", one.node, if one.terminating { " (terminating)" } else { "" })
                };
                write!(
                    f,
                    "point the {} helper at [{}]",
                    slice.helping.role.word(),
                    join(slice.endpoints.iter().map(words))
                )
            }
            Self::DeleteService(helper) => write!(f, "delete helper Service {}", helper.name),
            Self::DeleteSlice(slice) => write!(f, "delete EndpointSlice {}", slice.name),
        }
    }
}
