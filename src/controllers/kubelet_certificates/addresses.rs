//! Which addresses a Node's certificate may have.

use std::{collections::HashMap, net::IpAddr};

use crate::{
    controllers::fleet::{Fleet, Host, Identity, Machine, is_public, node_ips},
    model::hetzner::Attachment,
    plan::Snapshot,
};

pub struct Owners<'a> {
    snapshot: &'a Snapshot,
    /// The Nodes' servers, each with its Node.
    hosts: Vec<(Host<'a>, &'a str)>,
    /// The Nodes that say that they have each address.
    reported: HashMap<IpAddr, Vec<&'a str>>,
}

impl<'a> Owners<'a> {
    pub fn new(snapshot: &'a Snapshot, fleet: &Fleet<'a>) -> Self {
        let mut owners = Self {
            snapshot,
            hosts: Vec::new(),
            reported: HashMap::new(),
        };
        for Machine { node, identity, .. } in &fleet.machines {
            match *identity {
                Identity::Cloud(server) => owners.hosts.push((Host::Cloud(server), node.name())),
                Identity::Robot(_, Some(server)) => {
                    owners.hosts.push((Host::Robot(server), node.name()))
                }
                _ => {}
            }
            for ip in node_ips(node) {
                owners.reported.entry(ip).or_default().push(node.name());
            }
        }
        owners
    }

    pub fn check(&self, machine: &Machine<'_>, host: Host<'_>, ip: IpAddr) -> Result<(), String> {
        let taken = |whose: &str| Err(format!("{ip} is {whose}. Correct the kubelet's --node-ip"));
        // A private address repeats across networks, so two servers may both have it.
        let mut others = self
            .hosts
            .iter()
            .filter(|(other, _)| other.id() != host.id());
        if let Some((_, node)) = others.find(|(other, _)| has(*other, ip)) {
            return taken(&format!("the address of Node {node}"));
        }
        if has(host, ip) {
            return Ok(());
        }
        // What a Node says counts for nothing in its favour, but it does against another.
        let mut reporting = self.reported.get(&ip).into_iter().flatten();
        if let Some(node) = reporting.find(|&&name| name != machine.node.name()) {
            return taken(&format!("reported by Node {node}"));
        }
        if self.is_of_no_node(ip) {
            return taken("a Floating or alias IP, a Service's or the API's, and so no Node's own");
        }
        let mut extra = self.snapshot.settings.kubelet_extra_ranges.iter();
        if extra.any(|range| range.contains(&ip)) {
            return Ok(());
        }
        Err(format!(
            "Hetzner does not list {ip} for the server. If it is a VPN's or a vSwitch's, add its \
             range to kubelet_certificates.extra_ranges"
        ))
    }

    /// Whether it takes the list of Floating IPs to tell.
    pub fn may_float(&self, host: Host<'_>, ip: IpAddr) -> bool {
        is_public(ip) && !has(host, ip)
    }

    fn is_of_no_node(&self, ip: IpAddr) -> bool {
        let snapshot = self.snapshot;
        let attachments = self.hosts.iter().flat_map(|(host, _)| host.attachments());
        let mut aliases = attachments
            .flat_map(|attachment| &attachment.alias_ips)
            .chain(&snapshot.settings.endpoint_private_ip);
        let mut floating = snapshot.inventory.floating_ips.iter();
        let mut services = snapshot.objects.services.iter();
        ip.is_loopback()
            || aliases.any(|&alias| ip == alias)
            || floating.any(|one| one.range.contains(&ip))
            || services.any(|one| one.cluster_ips.contains(&ip) || one.published(ip).is_some())
    }
}

fn has(host: Host<'_>, ip: IpAddr) -> bool {
    let is_its_own = |attachment: &Attachment| ip == attachment.ip;
    host.has_public(ip) || host.attachments().iter().any(is_its_own)
}
