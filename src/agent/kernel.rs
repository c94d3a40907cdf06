//! Our routes and neighbour entries, by netlink. Each bears our protocol number, and no other is
//! touched.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    net::{IpAddr, Ipv4Addr},
    pin::pin,
};

use futures::{StreamExt, TryStreamExt};
use nix::net::if_::if_nametoindex;
use rtnetlink::{
    Handle, LinkBridge, LinkUnspec, RouteMessageBuilder,
    packet_core::{NLM_F_ACK, NLM_F_REQUEST, NetlinkMessage},
    packet_route::{
        AddressFamily, RouteNetlinkMessage,
        neighbour::{NeighbourAddress, NeighbourAttribute, NeighbourFlags, NeighbourMessage},
        neighbour_table::{
            NeighbourTableAttribute, NeighbourTableMessage, NeighbourTableParameter,
        },
        route::{
            RouteAddress, RouteAttribute, RouteHeader, RouteMessage, RouteProtocol, RouteScope,
            RouteType,
        },
    },
};

use crate::model::Family;

/// One that `/etc/iproute2/rt_protos` gives to nobody.
const PROTOCOL: RouteProtocol = RouteProtocol::Other(104);
/// A bridge without ports. Every kernel that runs pods has bridges, and not every one has dummies.
const SINK: &str = "hccmd0";
const LOOPBACK: u32 = 1;
const LOCAL_TABLE: u32 = 255;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the agent lacks CAP_NET_ADMIN")]
    NotPermitted,

    #[error(transparent)]
    Refused(io::Error),

    #[error("{0}")]
    Unreadable(&'static str),
}

impl From<rtnetlink::Error> for Error {
    fn from(error: rtnetlink::Error) -> Self {
        let rtnetlink::Error::NetlinkError(message) = error else {
            return Self::Unreadable("the kernel's answer cannot be read");
        };
        match message.to_io() {
            error if error.kind() == io::ErrorKind::PermissionDenied => Self::NotPermitted,
            error => Self::Refused(error),
        }
    }
}

/// In the order in which they are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entry {
    Local(Ipv4Addr),
    Sink(IpAddr),
    /// On the interface of this index.
    Proxy(IpAddr, u32),
}

impl Entry {
    pub fn address(self) -> IpAddr {
        match self {
            Self::Local(ip) => ip.into(),
            Self::Sink(ip) | Self::Proxy(ip, _) => ip,
        }
    }
}

#[derive(Default)]
pub struct Tables {
    pub own: BTreeSet<Entry>,
    /// The interface of each default route, by its metric.
    defaults: BTreeMap<(Family, u32), u32>,
}

impl Tables {
    pub fn default_interface(&self, family: Family) -> Option<u32> {
        let mut routes = self.defaults.range((family, 0)..=(family, u32::MAX));
        routes.next().map(|(_, &interface)| interface)
    }

    pub fn sunk(&self) -> impl Iterator<Item = IpAddr> {
        self.own.iter().filter_map(|entry| match *entry {
            Entry::Sink(ip) | Entry::Proxy(ip, _) => Some(ip),
            Entry::Local(_) => None,
        })
    }

    pub fn local(&self) -> impl Iterator<Item = Ipv4Addr> {
        self.own.iter().filter_map(|entry| match *entry {
            Entry::Local(ip) => Some(ip),
            Entry::Sink(_) | Entry::Proxy(..) => None,
        })
    }

    fn note_route(&mut self, route: &RouteMessage) {
        let header = &route.header;
        let mut destination = None;
        let mut interface = None;
        let mut metric = 0;
        for attribute in &route.attributes {
            match attribute {
                RouteAttribute::Destination(RouteAddress::Inet(ip)) => {
                    destination = Some(IpAddr::V4(*ip))
                }
                RouteAttribute::Destination(RouteAddress::Inet6(ip)) => {
                    destination = Some(IpAddr::V6(*ip))
                }
                RouteAttribute::Oif(index) => interface = Some(*index),
                RouteAttribute::MultiPath(hops) => {
                    interface = hops.first().map(|hop| hop.interface_index)
                }
                RouteAttribute::Priority(priority) => metric = *priority,
                _ => {}
            }
        }
        let family = match header.address_family {
            AddressFamily::Inet => Family::V4,
            AddressFamily::Inet6 => Family::V6,
            _ => return,
        };
        match (destination, header.kind, interface) {
            (Some(IpAddr::V4(ip)), RouteType::Local, _) if header.protocol == PROTOCOL => {
                self.own.insert(Entry::Local(ip));
            }
            (Some(ip), RouteType::Unicast, _) if header.protocol == PROTOCOL => {
                self.own.insert(Entry::Sink(ip));
            }
            (None, RouteType::Unicast, Some(index))
                if header.table == RouteHeader::RT_TABLE_MAIN =>
            {
                self.defaults.entry((family, metric)).or_insert(index);
            }
            _ => {}
        }
    }

    fn note_proxy(&mut self, proxy: &NeighbourMessage) {
        let attributes = &proxy.attributes;
        if !attributes.contains(&NeighbourAttribute::Protocol(PROTOCOL)) {
            return;
        }
        for attribute in attributes {
            let ip = match attribute {
                NeighbourAttribute::Destination(NeighbourAddress::Inet(ip)) => IpAddr::V4(*ip),
                NeighbourAttribute::Destination(NeighbourAddress::Inet6(ip)) => IpAddr::V6(*ip),
                _ => continue,
            };
            self.own.insert(Entry::Proxy(ip, proxy.header.ifindex));
        }
    }
}

pub struct Kernel(Handle);

impl Kernel {
    pub fn open() -> io::Result<Self> {
        let (connection, handle, _) = rtnetlink::new_connection()?;
        tokio::spawn(connection);
        Ok(Self(handle))
    }

    pub async fn read(&self) -> Result<Tables, Error> {
        let mut tables = Tables::default();
        let mut routes = pin!(self.0.route().get(RouteMessage::default()).execute());
        while let Some(route) = routes.try_next().await? {
            tables.note_route(&route);
        }
        let mut proxies = pin!(self.0.neighbours().get().proxies().execute());
        while let Some(proxy) = proxies.try_next().await? {
            tables.note_proxy(&proxy);
        }
        Ok(tables)
    }

    pub async fn add(&self, entry: Entry) -> Result<(), Error> {
        let route = match entry {
            Entry::Local(ip) => local_route(ip),
            Entry::Sink(ip) => route_to(ip).output_interface(self.sink().await?).build(),
            Entry::Proxy(ip, interface) => {
                self.answer_at_once(interface).await?;
                return Ok(self.proxy(ip, interface).replace().execute().await?);
            }
        };
        Ok(self.0.route().add(route).execute().await?)
    }

    pub async fn remove(&self, entry: Entry) -> Result<(), Error> {
        let route = match entry {
            Entry::Local(ip) => local_route(ip),
            Entry::Sink(ip) => route_to(ip).build(),
            Entry::Proxy(ip, interface) => {
                let message = self.proxy(ip, interface).message_mut().clone();
                return Ok(self.0.neighbours().del(message).execute().await?);
            }
        };
        Ok(self.0.route().del(route).execute().await?)
    }

    pub async fn remove_sink(&self) -> Result<(), Error> {
        if let Ok(index) = if_nametoindex(SINK) {
            self.0.link().del(index).execute().await?;
        }
        Ok(())
    }

    /// Returns its index, once it exists and is up.
    async fn sink(&self) -> Result<u32, Error> {
        if if_nametoindex(SINK).is_err() {
            self.0
                .link()
                .add(LinkBridge::new(SINK).build())
                .execute()
                .await?;
        }
        let index = if_nametoindex(SINK).map_err(|errno| Error::Refused(errno.into()))?;
        let ready = LinkUnspec::new_with_index(index).arp(false).up().build();
        self.0.link().set(ready).execute().await?;
        Ok(index)
    }

    fn proxy(&self, ip: IpAddr, interface: u32) -> rtnetlink::NeighbourAddRequest {
        let mut request = self
            .0
            .neighbours()
            .add(interface, ip)
            .flags(NeighbourFlags::Proxy);
        let attributes = &mut request.message_mut().attributes;
        attributes.push(NeighbourAttribute::Protocol(PROTOCOL));
        request
    }

    /// By default a proxy waits up to 0.8 s before it answers, which each move would take longer.
    async fn answer_at_once(&self, interface: u32) -> Result<(), Error> {
        for name in ["arp_cache", "ndisc_cache"] {
            let parameters = vec![
                NeighbourTableParameter::Ifindex(interface),
                NeighbourTableParameter::ProxyDelay(0),
            ];
            let mut table = NeighbourTableMessage::default();
            table.attributes = vec![
                NeighbourTableAttribute::Name(name.into()),
                NeighbourTableAttribute::Parms(parameters),
            ];
            let mut request = NetlinkMessage::from(RouteNetlinkMessage::SetNeighbourTable(table));
            request.header.flags = NLM_F_REQUEST | NLM_F_ACK;
            // A host without IPv6 refuses the second, and a refusal only costs that time.
            self.0.clone().request(request)?.count().await;
        }
        Ok(())
    }
}

fn route_to(ip: IpAddr) -> RouteMessageBuilder<IpAddr> {
    let (family, length, address) = match ip {
        IpAddr::V4(ip) => (AddressFamily::Inet, 32, RouteAddress::Inet(ip)),
        IpAddr::V6(ip) => (AddressFamily::Inet6, 128, RouteAddress::Inet6(ip)),
    };
    let mut builder = RouteMessageBuilder::<IpAddr>::new().protocol(PROTOCOL);
    let route = builder.get_mut();
    route.header.address_family = family;
    route.header.destination_prefix_length = length;
    route.attributes.push(RouteAttribute::Destination(address));
    builder
}

fn local_route(ip: Ipv4Addr) -> RouteMessage {
    route_to(ip.into())
        .kind(RouteType::Local)
        .scope(RouteScope::Host)
        .table_id(LOCAL_TABLE)
        .output_interface(LOOPBACK)
        .build()
}
