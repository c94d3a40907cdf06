//! Which private addresses a kubelet's certificate has under k3s and RKE2.
//!
//! The API server prefers a Node's InternalIP, and k3s signs the certificate only for the addresses
//! that it was told of. Any other breaks `kubectl logs`, `exec` and `port-forward`.

use std::net::IpAddr;

use crate::model::{
    Reason,
    hetzner::Server,
    kubernetes::{
        Notice,
        node::{INTERNAL_IP, Node},
        store::Seen,
    },
};

/// An address that the certificate lacks.
pub struct Gap {
    /// One that is published already stays, since taking it away would move the Node's traffic.
    pub is_published: bool,
    pub warning: Notice,
}

pub fn gap(node: &Seen<Node>, server: &Server, ip: IpAddr) -> Option<Gap> {
    let is_in_network = server
        .attachments
        .iter()
        .any(|attachment| IpAddr::V4(attachment.ip) == ip);
    if node.k3s_arguments.is_none() || !is_in_network || is_in_certificate(node, server, ip) {
        return None;
    }
    // The kubelet's own private address takes the place of this one.
    if node
        .provided_ips()
        .iter()
        .any(|&own| own != ip && !server.has_public(own))
    {
        return None;
    }
    let fix = if node.is_rke2 {
        format!("Set `node-ip: {ip}` in RKE2's configuration and restart it")
    } else {
        format!("Set `node-ip: {ip}` and `flannel-iface` in k3s's configuration and restart it")
    };
    let is_published = node
        .ips_of_type(INTERNAL_IP)
        .chain(node.provided_ips())
        .any(|own| own == ip);
    let (reason, effect) = if is_published {
        (
            Reason::InternalIPNotInCertificate,
            "so kubectl logs, exec and port-forward fail",
        )
    } else {
        (
            Reason::InternalIPWithheld,
            "so it is not published as the InternalIP",
        )
    };
    let message = format!(
        "The kubelet's certificate lacks {ip}, {effect}. {fix}; an etcd member cannot change its \
         address in place"
    );
    Some(Gap {
        is_published,
        warning: Notice::new(&node.reference, reason, message),
    })
}

fn is_in_certificate(node: &Node, server: &Server, ip: IpAddr) -> bool {
    let node_ips = node.k3s_flag(&["--node-ip", "-i"]);
    let external_ips = node.k3s_flag(&["--node-external-ip"]);
    if node_ips
        .iter()
        .chain(&external_ips)
        .any(|told| told.parse() == Ok(ip))
    {
        return true;
    }
    // Without the flag, k3s takes the address of flannel's interface or the default one, and hands
    // it to the kubelet.
    let bypasses_k3s = node
        .k3s_flag(&["--kubelet-arg"])
        .iter()
        .any(|flag| flag.contains("node-ip="));
    let was_handed_on = node.provided_ips().contains(&ip) && !bypasses_k3s;
    let is_the_only_one = server.ipv4.is_none() && server.attachments.len() == 1;
    node_ips.is_empty() && (was_handed_on || is_the_only_one)
}
