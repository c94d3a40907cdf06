//! A load balancer and its type.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    time::Duration,
};

use jiff::Timestamp;
use serde::Deserialize;

use super::{
    Attachment, CertificateId, Description, Filter, Health, Item, Listed, Listener, LoadBalancerId,
    LoadBalancerTypeId, Location, NetworkId, PrimaryIpId, ServerId, Target,
};
use crate::Labels;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub struct LoadBalancer {
    pub id: LoadBalancerId,
    pub name: String,
    pub labels: Labels,
    /// Only the three fields above could be decoded.
    pub unreadable: bool,
    pub created: Option<Timestamp>,
    pub protected: bool,
    pub kind: LoadBalancerType,
    pub location: Location,
    pub algorithm: String,
    pub public_enabled: bool,
    pub ipv4: PublicAddress,
    pub ipv6: PublicAddress,
    pub attachment: Option<Attachment>,
    pub listeners: BTreeMap<u16, Listener>,
    pub targets: BTreeSet<Target>,
    /// What label-selector targets resolve to.
    pub selected: BTreeSet<Target>,
    /// Places taken by label selectors and by kinds of target that we do not know.
    pub other_targets: usize,
    pub health: BTreeMap<Target, Vec<Health>>,
}

impl LoadBalancer {
    pub fn network(&self) -> Option<NetworkId> {
        self.attachment
            .as_ref()
            .map(|attachment| attachment.network)
    }

    /// Whether nobody has changed it between two reads. Health and selectors move by themselves.
    pub fn is_configured_as(&self, other: &Self) -> bool {
        let Self {
            health,
            selected,
            other_targets,
            ..
        } = other.clone();
        Self {
            health,
            selected,
            other_targets,
            ..self.clone()
        } == *other
    }

    pub fn has_reverse_dns(&self, ip: IpAddr, name: &str) -> bool {
        let own = [&self.ipv4, &self.ipv6]
            .into_iter()
            .find(|address| address.ip == Some(ip));
        let current = own.and_then(|address| address.dns_ptr.as_deref());
        current.is_some_and(|current| current.trim_end_matches('.').eq_ignore_ascii_case(name))
    }

    pub fn has_address(&self, ip: IpAddr) -> bool {
        let private = self.attachment.as_ref().map(|own| own.ip.into());
        [self.ipv4.ip, self.ipv6.ip, private].contains(&Some(ip))
    }

    /// One state for each listener.
    pub fn health_of(&self, target: Target) -> &[Health] {
        self.health.get(&target).map_or(&[], Vec::as_slice)
    }

    pub fn uses(&self, certificate: CertificateId) -> bool {
        self.listeners
            .values()
            .filter_map(|listener| listener.http.as_ref())
            .any(|http| http.certificates.contains(&certificate))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct LoadBalancerType {
    pub id: LoadBalancerTypeId,
    pub name: String,
    pub max_services: usize,
    pub max_targets: usize,
    pub deprecation: Option<Deprecation>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Deprecation {
    pub unavailable_after: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct PublicAddress {
    /// Of its Primary IP. An old load balancer has none.
    pub id: Option<PrimaryIpId>,
    pub ip: Option<IpAddr>,
    pub dns_ptr: Option<String>,
}

impl Item for LoadBalancer {
    type Id = LoadBalancerId;
    const ABOUT: Description = Description {
        narrows: true,
        refresh_period: |settings| settings.drift_period.0,
        ..Description::cloud("load_balancer", "load balancer")
    };

    fn id(&self) -> LoadBalancerId {
        self.id
    }

    fn passes(&self, filter: &Filter) -> bool {
        filter.admits(&self.name, &self.labels)
    }

    fn stand_in(json: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Header {
            id: LoadBalancerId,
            name: String,
            #[serde(default)]
            labels: Labels,
        }
        let Header { id, name, labels } = serde_json::from_str(json).ok()?;
        Some(Self {
            id,
            name,
            labels,
            unreadable: true,
            ..Self::default()
        })
    }
}

impl Item for LoadBalancerType {
    type Id = LoadBalancerTypeId;
    const ABOUT: Description = Description {
        listed: Listed::AsItComes,
        refresh_period: |_| Duration::from_secs(86_400),
        ..Description::cloud("load_balancer_type", "load balancer type")
    };

    fn id(&self) -> LoadBalancerTypeId {
        self.id
    }
}

#[derive(Deserialize)]
struct Wire {
    id: LoadBalancerId,
    name: String,
    labels: Labels,
    #[serde(default)]
    created: String,
    protection: Protection,
    load_balancer_type: LoadBalancerType,
    location: Location,
    algorithm: Algorithm,
    public_net: PublicNet,
    private_net: Vec<Attachment>,
    services: Vec<Listener>,
    targets: Vec<WireTarget>,
}

#[derive(Deserialize)]
struct Protection {
    delete: bool,
}

#[derive(Deserialize)]
struct Algorithm {
    r#type: String,
}

#[derive(Deserialize)]
struct PublicNet {
    enabled: bool,
    ipv4: Option<PublicAddress>,
    ipv6: Option<PublicAddress>,
}

#[derive(Deserialize)]
struct WireTarget {
    r#type: String,
    server: Option<hcloud::models::ResourceId>,
    ip: Option<hcloud::models::LoadBalancerTargetIp>,
    use_private_ip: Option<bool>,
    health_status: Option<Vec<Health>>,
    targets: Option<Vec<WireTarget>>,
}

impl WireTarget {
    fn server_id(&self) -> Option<ServerId> {
        self.server.as_ref().map(|server| ServerId(server.id))
    }

    fn direct(&self) -> Option<Target> {
        match self.r#type.as_str() {
            "server" => Some(Target::Server {
                id: self.server_id()?,
                private: self.use_private_ip == Some(true),
            }),
            "ip" => self.ip.as_ref()?.ip.parse().ok().map(Target::Ip),
            _ => None,
        }
    }
}

impl From<Wire> for LoadBalancer {
    fn from(wire: Wire) -> Self {
        let mut balancer = Self {
            id: wire.id,
            name: wire.name,
            labels: wire.labels,
            created: wire.created.parse().ok(),
            protected: wire.protection.delete,
            kind: wire.load_balancer_type,
            location: wire.location,
            algorithm: wire.algorithm.r#type,
            public_enabled: wire.public_net.enabled,
            ipv4: wire.public_net.ipv4.unwrap_or_default(),
            ipv6: wire.public_net.ipv6.unwrap_or_default(),
            attachment: wire.private_net.into_iter().next(),
            listeners: wire
                .services
                .into_iter()
                .map(|listener| (listener.listen_port, listener))
                .collect(),
            ..Self::default()
        };
        for target in wire.targets {
            if let Some(direct) = target.direct() {
                balancer.targets.insert(direct);
                balancer
                    .health
                    .insert(direct, target.health_status.unwrap_or_default());
            } else {
                let resolved = target.targets.unwrap_or_default();
                balancer.other_targets += resolved.len().max(1);
                let private = target.use_private_ip == Some(true);
                let servers = resolved.iter().filter_map(WireTarget::server_id);
                balancer
                    .selected
                    .extend(servers.map(|id| Target::Server { id, private }));
                balancer.health.extend(
                    resolved
                        .into_iter()
                        .filter_map(|one| Some((one.direct()?, one.health_status?))),
                );
            }
        }
        balancer
    }
}
