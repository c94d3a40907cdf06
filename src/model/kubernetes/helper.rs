//! The names and labels of the helpers of zero-downtime mode. They are a stored format.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value as Json, json};

use super::{
    ObjectRef, Uid,
    owner::owning_services,
    service::Service,
    store::{Seen, Store},
};
use crate::{Labels, text::join};

const OWNER_LABEL: &str = "hccmd/helper-of";
const ROLE_LABEL: &str = "hccmd/helper-role";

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
    pub(super) fn metadata(&self, name: &str, parent: &ObjectRef) -> Json {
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
