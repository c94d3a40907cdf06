//! One address of the endpoint at Hetzner: who holds it, and how it is taken.

use std::net::{IpAddr, Ipv4Addr};

use crate::{
    clients::hetzner::{self, Cloud},
    config::Settings,
    model::hetzner::{
        FloatingIp, FloatingIpId, Network, NetworkId, Server, ServerId, labels,
        write::{FloatingChange, Write},
    },
    text::{hide_tokens, quoted},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Hetzner(#[from] hetzner::Error),

    #[error(
        "the project has no Floating IP {}; correct api_endpoint.floating_ip, or create it with \
         `hccmd endpoint`", quoted(.0)
    )]
    NoSuchIp(String),

    #[error("{}", hide_tokens(.0))]
    Unusable(String),

    #[error("set api_endpoint.floating_ip or api_endpoint.private_ip")]
    NotAskedFor,

    #[error(
        "this is no Cloud server, so say where the Floating IP is to be made, with \
         load_balancers.location or HCLOUD_LOAD_BALANCERS_LOCATION"
    )]
    NoLocation,
}

#[derive(Clone)]
pub enum Address {
    /// By what the settings call it, until its ID is known.
    Floating(String, Option<FloatingIpId>),
    Alias(Ipv4Addr, Option<NetworkId>),
}

/// What one look at Hetzner showed.
#[derive(Clone)]
pub struct Sighting {
    pub ip: Ipv4Addr,
    pub holder: Option<Server>,
    place: Place,
}

#[derive(Clone, Copy)]
enum Place {
    Floating(FloatingIpId),
    Alias(NetworkId),
}

impl Address {
    pub fn all(settings: &Settings) -> Vec<Self> {
        let floating = settings.endpoint_floating_ip.iter();
        let floating = floating.map(|name| Self::Floating(name.0.clone(), None));
        let alias = settings.endpoint_private_ip.map(|ip| Self::Alias(ip, None));
        floating.chain(alias).collect()
    }

    /// The last part of its setting's name.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Floating(..) => "floating_ip",
            Self::Alias(..) => "private_ip",
        }
    }

    /// `member` is a server of the cluster. While the holder is the `earlier` one, this takes one
    /// request.
    pub async fn look(
        &mut self,
        cloud: &Cloud,
        member: &Server,
        earlier: Option<&Server>,
    ) -> Result<Sighting, Error> {
        match self {
            Self::Floating(name, id) => {
                let found = match id.take() {
                    Some(known) => cloud.find::<FloatingIp>(known).await?,
                    None => find_floating_ip(cloud, name).await?,
                };
                let found = found.ok_or_else(|| Error::NoSuchIp(name.clone()))?;
                *id = Some(found.id);
                let holder = match (found.server, earlier) {
                    (None, _) => None,
                    (Some(id), Some(earlier)) if id == earlier.id => Some(earlier.clone()),
                    (Some(id), _) => cloud.find::<Server>(id).await?,
                };
                Ok(Sighting {
                    ip: usable_ipv4(&found)?,
                    holder,
                    place: Place::Floating(found.id),
                })
            }
            Self::Alias(ip, known) => {
                let network = match *known {
                    Some(network) => network,
                    None => *known.insert(network_of(cloud, member, *ip).await?),
                };
                Ok(Sighting {
                    ip: *ip,
                    holder: alias_holder(cloud, network, *ip, earlier).await?,
                    place: Place::Alias(network),
                })
            }
        }
    }
}

impl Sighting {
    /// The command that frees the address by hand.
    pub fn freeing_command(&self, holder: ServerId) -> String {
        match self.place {
            Place::Floating(id) => format!("hcloud floating-ip unassign {id}"),
            Place::Alias(network) => {
                format!("hcloud server change-alias-ips {holder} --network {network}")
            }
        }
    }

    /// The sighting must be fresh, since an alias list is replaced whole.
    pub async fn take(&self, cloud: &Cloud, own: ServerId) -> Result<(), Error> {
        let network = match self.place {
            Place::Floating(id) => {
                let assign = Write::ChangeFloatingIp(id, FloatingChange::Assign(own));
                return Ok(cloud.write(&assign).await?);
            }
            Place::Alias(network) => network,
        };
        if let Some(holder) = &self.holder {
            let mut others = aliases(holder, network);
            others.retain(|&other| other != self.ip);
            cloud
                .write(&Write::SetAliases(holder.id, network, others))
                .await?;
        }
        let server = cloud.find::<Server>(own).await?;
        let server = server.ok_or_else(|| Error::Unusable(format!("server {own} is gone")))?;
        let mut all = aliases(&server, network);
        if !all.contains(&self.ip) {
            all.push(self.ip);
            cloud.write(&Write::SetAliases(own, network, all)).await?;
        }
        Ok(())
    }
}

pub async fn find_floating_ip(cloud: &Cloud, name: &str) -> Result<Option<FloatingIp>, Error> {
    let all = cloud.list::<FloatingIp>(None).await?.items;
    Ok(FloatingIp::called(all.iter(), name).map(|(ip, _)| ip.clone()))
}

pub fn usable_ipv4(found: &FloatingIp) -> Result<Ipv4Addr, Error> {
    let is_for_a_service = found.labels.contains_key(labels::SERVICE_UID);
    match found.address() {
        _ if is_for_a_service => Err(Error::Unusable(format!(
            "{found} is a Service's; name another in api_endpoint.floating_ip"
        ))),
        IpAddr::V4(ip) => Ok(ip),
        IpAddr::V6(_) => Err(Error::Unusable(format!(
            "{found} is IPv6; name one of IPv4 in api_endpoint.floating_ip"
        ))),
    }
}

async fn network_of(cloud: &Cloud, member: &Server, ip: Ipv4Addr) -> Result<NetworkId, Error> {
    for attachment in &member.attachments {
        let network = cloud.find::<Network>(attachment.network).await?;
        if network.is_some_and(|network| network.in_cloud_subnet(ip)) {
            return Ok(attachment.network);
        }
    }
    Err(Error::Unusable(format!(
        "{ip} is in no subnet of a network of server {}; correct api_endpoint.private_ip",
        member.name
    )))
}

async fn alias_holder(
    cloud: &Cloud,
    network: NetworkId,
    ip: Ipv4Addr,
    earlier: Option<&Server>,
) -> Result<Option<Server>, Error> {
    let holds = |server: &Server| aliases(server, network).contains(&ip);
    if let Some(earlier) = earlier
        && let Some(same) = cloud.find::<Server>(earlier.id).await?.filter(holds)
    {
        return Ok(Some(same));
    }
    let servers = cloud.list::<Server>(None).await?.items;
    if let Some(owner) = servers.iter().find(|one| one.ip_in(network) == Some(ip)) {
        return Err(Error::Unusable(format!(
            "{ip} is server {}'s own address; give api_endpoint.private_ip a free one",
            owner.name
        )));
    }
    Ok(servers.into_iter().find(holds))
}

fn aliases(server: &Server, network: NetworkId) -> Vec<Ipv4Addr> {
    let mut attachments = server.attachments.iter();
    let attachment = attachments.find(|one| one.network == network);
    attachment.map_or_else(Vec::new, |one| one.alias_ips.clone())
}
