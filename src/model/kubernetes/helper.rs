//! The helper Services of zero-downtime mode and their EndpointSlices. Their labels are a stored format.

use std::{collections::BTreeMap, fmt, net::Ipv4Addr};

use k8s_openapi::{
    api::discovery::v1::EndpointSlice, apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{
    ObjectRef, Uid,
    kinds::{Description, Need, Watched},
    owner::{metadata_with_owners, owning_services},
    service::Service,
    store::{Seen, Slim, Store},
};
use crate::{Labels, text::join};

const OWNER_LABEL: &str = "hccmd/helper-of";
const ROLE_LABEL: &str = "hccmd/helper-role";
const SERVICE_LABEL: &str = "kubernetes.io/service-name";
pub const SLICE_SELECTOR: &str = "endpointslice.kubernetes.io/managed-by=hccmd";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The listeners forward here.
    Traffic,
    /// The health checks go here.
    Check,
}

impl Role {
    pub const BOTH: [Self; 2] = [Self::Traffic, Self::Check];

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
        let role = Role::BOTH.into_iter().find(|role| {
            labels
                .get(ROLE_LABEL)
                .is_some_and(|word| word == role.word())
        })?;
        Some(Self {
            owner: Uid(labels.get(OWNER_LABEL)?.clone()),
            role,
        })
    }

    /// Whether a Service's name and owner reference agree with these labels.
    pub(super) fn is_borne_out(&self, metadata: &ObjectMeta) -> bool {
        owning_services(metadata).any(|owner| {
            owner.uid == self.owner.0 && metadata.name == Some(helper_name(&owner.name, self.role))
        })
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

pub fn helper_name(owner: &str, role: Role) -> String {
    let name = format!("{owner}-hccmd-{}", role.word());
    match owner.get(..40) {
        Some(start) if name.len() > 63 => {
            format!(
                "{start}{:08x}-hccmd-{}",
                crate::text::stable_hash(&[owner]) >> 32,
                role.word()
            )
        }
        _ => name,
    }
}

/// Whatever has the helper's name in the owner's namespace, if it is of any interest.
pub fn namesake<'a>(
    services: &'a Store<Service>,
    owner: &ObjectRef,
    role: Role,
) -> Option<&'a Seen<Service>> {
    services.get(&format!(
        "{}/{}",
        owner.namespace.as_ref()?,
        helper_name(&owner.name, role)
    ))
}

/// Labels are copied with their object, so the namespace and the name must be right too.
pub fn find<'a>(
    services: &'a Store<Service>,
    owner: &ObjectRef,
    role: Role,
) -> Option<&'a Seen<Service>> {
    let helping = Some(Helping {
        owner: owner.uid.clone(),
        role,
    });
    namesake(services, owner, role).filter(|service| service.labelled_as == helping)
}

/// Named after its ports, so that no endpoint moves between slices and is in neither for a moment.
pub fn slice_name(helper: &str, ports: &BTreeMap<u16, u16>, number: usize) -> String {
    let pairs = join(ports.iter().map(|(own, port)| format!("{own}:{port}")));
    format!(
        "{helper}-{:08x}-{number}",
        crate::text::stable_hash(&[&pairs]) >> 32
    )
}

pub fn is_slice_name(helper: &str, name: &str) -> bool {
    let suffix = name
        .strip_prefix(helper)
        .and_then(|rest| rest.strip_prefix('-')?.split_once('-'));
    suffix.is_some_and(|(hash, number)| {
        hash.len() == 8 && u32::from_str_radix(hash, 16).is_ok() && number.parse::<usize>().is_ok()
    })
}

pub fn port_name(port: u16) -> String {
    format!("port-{port}")
}

#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// What its labels say, as those of a copy do too.
    pub helping: Helping,
    /// The Service that kube-proxy gives these endpoints to.
    pub service: String,
    /// Whether an owner reference names that Service.
    pub is_owned: bool,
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
    #[serde(deserialize_with = "metadata_with_owners")]
    metadata: ObjectMeta,
    ports: Option<Vec<WirePort>>,
    endpoints: Option<Vec<WireEndpoint>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct WirePort {
    name: String,
    port: u16,
    #[serde(skip_serializing)]
    protocol: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireEndpoint {
    addresses: Vec<String>,
    node_name: String,
    target_ref: Option<k8s_openapi::api::core::v1::ObjectReference>,
    conditions: k8s_openapi::api::discovery::v1::EndpointConditions,
}

crate::model::kubernetes::wire::resource!(SliceWire, EndpointSlice);

impl Watched for Slice {
    const ABOUT: Description = Description {
        plural: "EndpointSlices",
        selector: Some(SLICE_SELECTOR),
        need: Need::WithPods,
    };
}

impl Slim for Slice {
    type Wire = SliceWire;

    fn slim(wire: SliceWire) -> Option<Self> {
        let is_tcp = |port: &WirePort| {
            port.protocol
                .as_ref()
                .is_none_or(|protocol| protocol == "TCP")
        };
        let port =
            |port: WirePort| Some((port.name.strip_prefix("port-")?.parse().ok()?, port.port));
        let endpoint = |wire: WireEndpoint| {
            Some(Endpoint {
                ip: wire.addresses.first()?.parse().ok()?,
                node: wire.node_name,
                pod: wire
                    .target_ref
                    .and_then(|pod| Some((pod.name?, Uid(pod.uid?)))),
                terminating: wire.conditions.ready == Some(false),
            })
        };
        let labels = wire.metadata.labels.as_ref()?;
        let service = labels.get(SERVICE_LABEL).cloned().unwrap_or_default();
        Some(Self {
            helping: Helping::of(labels)?,
            is_owned: owning_services(&wire.metadata).any(|owner| owner.name == service),
            service,
            ports: wire
                .ports
                .into_iter()
                .flatten()
                .filter(is_tcp)
                .filter_map(port)
                .collect(),
            endpoints: wire
                .endpoints
                .into_iter()
                .flatten()
                .filter_map(endpoint)
                .collect(),
        })
    }
}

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
        "apiVersion": "v1", "kind": "Service", "metadata": helping.metadata(name, owner),
        "spec": {"type": "NodePort", "externalTrafficPolicy": policy, "ipFamilyPolicy": "SingleStack", "ipFamilies": ["IPv4"], "ports": ports},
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
    metadata["labels"][SERVICE_LABEL] = json!(helper.name);
    let ports: Vec<WirePort> = slice
        .ports
        .iter()
        .map(|(&own, &port)| WirePort {
            name: port_name(own),
            port,
            protocol: None,
        })
        .collect();
    json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata, "addressType": "IPv4",
        "ports": ports, "endpoints": slice.endpoints.iter().map(endpoint).collect::<Vec<Json>>(),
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
