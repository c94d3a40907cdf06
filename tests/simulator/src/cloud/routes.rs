//! The rules for a network's routes.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde::Serialize;

use super::fields::Fields;
use super::networks::{self, Network, is_private, overlap};
use crate::Behaviour;
use crate::error::Result;

const MAX_ROUTES: usize = 100;

/// The gateway of every server's public interface.
const PUBLIC_GATEWAY: Ipv4Addr = Ipv4Addr::new(172, 31, 1, 1);

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Route {
    pub destination: Ipv4Net,
    pub gateway: Ipv4Addr,
}

impl Route {
    pub fn from_request(body: &Fields) -> Result<Self> {
        Ok(Self {
            destination: body.required("destination", Fields::address)?,
            gateway: body.required("gateway", Fields::address)?,
        })
    }

    /// Reads a route and checks that `network` can take it.
    pub fn addable(body: &Fields, network: &Network, behaviour: &Behaviour) -> Result<Self> {
        let route = Self::from_request(body)?;
        if let Some(problem) = route.destination_problem(network, behaviour) {
            return Err(body.invalid("destination", problem));
        }
        if let Some(problem) = route.gateway_problem(network) {
            return Err(body.invalid("gateway", problem));
        }
        networks::check_room("routes", network.routes.len(), MAX_ROUTES, behaviour)?;
        Ok(route)
    }

    pub fn collides_with(self, range: Ipv4Net, behaviour: &Behaviour) -> bool {
        let involves_default = self.destination.prefix_len() == 0 || range.prefix_len() == 0;
        let exempt =
            involves_default && behaviour.default_route_may_overlap && self.destination != range;
        overlap(self.destination, range) && !exempt
    }

    fn destination_problem(self, network: &Network, behaviour: &Behaviour) -> Option<&'static str> {
        let destination = self.destination;
        if destination != destination.trunc() {
            Some("has host bits set")
        } else if destination.prefix_len() > 0 && !is_private(destination) {
            Some("must be a private range or 0.0.0.0/0")
        } else if destination.prefix_len() > 0 && destination.contains(&PUBLIC_GATEWAY) {
            Some("must not contain 172.31.1.1")
        } else if network
            .subnets
            .iter()
            .any(|subnet| self.collides_with(subnet.ip_range, behaviour))
        {
            Some("overlaps a subnet")
        } else if network
            .routes
            .iter()
            .any(|route| self.collides_with(route.destination, behaviour))
        {
            Some("overlaps another route")
        } else {
            None
        }
    }

    fn gateway_problem(self, network: &Network) -> Option<&'static str> {
        if !network.ip_range.contains(&self.gateway) {
            Some("must be inside the network's range")
        } else if [
            network.ip_range.network(),
            network.gateway(),
            PUBLIC_GATEWAY,
        ]
        .contains(&self.gateway)
        {
            Some("is reserved")
        } else if network
            .subnet_of(self.gateway)
            .is_some_and(|subnet| subnet.vswitch_id.is_some())
        {
            Some("must not be behind a vSwitch")
        } else {
            None
        }
    }
}
