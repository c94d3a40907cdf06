//! Changes to helper Services and their slices, and the objects that they write.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{
    ObjectRef,
    helper::{Helping, port_name},
    service::Service,
    slice::{Endpoint, SERVICE_LABEL, SLICE_SELECTOR, Slice},
};
use crate::text::join;

/// An object as it was seen: which one, and its `resourceVersion`.
pub type Existing = (ObjectRef, String);

/// A helper's `externalTrafficPolicy`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Policy {
    /// Only a Node with an endpoint of its own answers.
    Local,
    Cluster,
}

impl Policy {
    pub fn of(service: &Service) -> Self {
        if service.local_traffic {
            Self::Local
        } else {
            Self::Cluster
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct HelperPorts {
    /// From each port to its NodePort, or to 0 for a new one.
    pub node_ports: BTreeMap<u16, u16>,
    pub policy: Policy,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HelperChange {
    PutService {
        name: String,
        helping: Helping,
        owner: ObjectRef,
        ports: HelperPorts,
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

impl HelperChange {
    /// The object that it writes, as `namespace/name`.
    pub fn key(&self) -> String {
        match self {
            Self::PutService {
                name,
                owner: neighbour,
                ..
            }
            | Self::PutSlice {
                name,
                helper: neighbour,
                ..
            } => ObjectRef {
                name: name.clone(),
                ..neighbour.clone()
            }
            .key(),
            Self::DeleteService(object) | Self::DeleteSlice(object) => object.key(),
        }
    }

    /// Equal for changes that would leave the same there, whichever NodePorts it gets.
    pub fn content(&self) -> String {
        match self {
            Self::PutService { helping, .. } => format!("{helping:?} {self}"),
            Self::PutSlice { slice, .. } => format!("{slice:?}"),
            Self::DeleteService(_) | Self::DeleteSlice(_) => String::new(),
        }
    }
}

pub fn service_json(name: &str, helping: &Helping, owner: &ObjectRef, ports: &HelperPorts) -> Json {
    let policy = ports.policy;
    let ports: Vec<Json> = ports
        .node_ports
        .iter()
        .map(|(&port, node_port)| json!({"name": port_name(port), "port": port, "nodePort": node_port}))
        .collect();
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": helping.metadata(name, owner),
        "spec": {
            "type": "NodePort",
            "externalTrafficPolicy": policy,
            "ipFamilyPolicy": "SingleStack",
            "ipFamilies": ["IPv4"],
            "ports": ports,
        },
    })
}

pub fn slice_json(name: &str, slice: &Slice, helper: &ObjectRef) -> Json {
    let endpoint = |endpoint: &Endpoint| {
        let target = endpoint.pod.as_ref().map(|(name, uid)| {
            json!({"kind": "Pod", "namespace": helper.namespace, "name": name, "uid": uid.0})
        });
        json!({
            "addresses": [endpoint.ip],
            "nodeName": endpoint.node,
            "targetRef": target,
            "conditions": {
                "ready": !endpoint.terminating,
                "serving": true,
                "terminating": endpoint.terminating,
            },
        })
    };
    let mut metadata = slice.helping.metadata(name, helper);
    let (manager_label, manager) = SLICE_SELECTOR.split_once('=').unwrap_or_default();
    metadata["labels"][manager_label] = json!(manager);
    metadata["labels"][SERVICE_LABEL] = json!(helper.name);
    let ports = slice
        .ports
        .iter()
        .map(|(&own, port)| json!({"name": port_name(own), "port": port}));
    let ports: Vec<Json> = ports.collect();
    json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": metadata,
        "addressType": "IPv4",
        "ports": ports,
        "endpoints": slice.endpoints.iter().map(endpoint).collect::<Vec<Json>>(),
    })
}

impl fmt::Display for HelperChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PutService { name, ports, .. } => {
                let numbers = join(ports.node_ports.keys());
                write!(
                    f,
                    "set up helper Service {name} for ports [{numbers}], with policy {:?}",
                    ports.policy
                )
            }
            Self::PutSlice { slice, .. } => {
                let words = |one: &Endpoint| {
                    let pod = one
                        .pod
                        .as_ref()
                        .map(|(name, _)| format!("{name} on "))
                        .unwrap_or_default();
                    format!(
                        "{pod}{}{}",
                        one.node,
                        if one.terminating {
                            " (terminating)"
                        } else {
                            ""
                        }
                    )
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
