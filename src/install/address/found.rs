//! The address, or what it still lacks, as the metadata service tells it.

use std::net::IpAddr;

use super::{
    Addressing,
    discovery::{Found, Private},
    drop_in::{DropIn, Source},
    is_pair,
};
use crate::install::{Error, k3s::flags::Stack};

impl Addressing<'_> {
    fn private(&self) -> Option<Private> {
        match self.discovery.look() {
            Ok(Found::Attached(private)) => Some(private),
            _ => None,
        }
    }

    pub(super) fn private_interface_with(&self, ip: IpAddr) -> Option<String> {
        let private = self.private()?;
        if private.ip == ip {
            private.interface.map(|interface| interface.name)
        } else {
            None
        }
    }

    pub(super) fn paired(&self, present: &DropIn, stack: Stack) -> Result<DropIn, Error> {
        let ipv6 = self
            .private()
            .and_then(|private| private.public_ipv6)
            .ok_or(Error::NoIpv6)?;
        Ok(self.drop_in(
            present.source,
            [&present.node_ips[..], &[ipv6.into()]].concat(),
            None,
            stack,
        ))
    }

    /// Adds what the operator's own address needs beside it.
    pub(super) fn completing(
        &self,
        setting: &str,
        stack: Stack,
        notes: &mut Vec<String>,
    ) -> DropIn {
        let ips = self.operators.node_ips();
        notes.push(format!("k3s's address is left to your own `{setting}`"));
        if stack.is_dual() && setting == "node-ip" && !is_pair(&ips) {
            notes.push(
                "k3s will exit: on a dual-stack cluster, your node-ip needs an IPv4 and an IPv6 \
                 address"
                    .into(),
            );
        }
        let flannel_interface = match ips[..] {
            [ip] if self.wants_flannel_interface(stack) => self.private_interface_with(ip),
            _ => None,
        };
        DropIn {
            flannel_interface,
            kubelet_ips: self.for_kubelet(&ips),
            ..DropIn::default()
        }
    }

    pub(super) fn discovered(
        &self,
        present: &DropIn,
        stack: Stack,
        notes: &mut Vec<String>,
    ) -> Result<DropIn, Error> {
        if stack == Stack::Ipv6 {
            return Ok(DropIn::default());
        }
        let private = match self.discovery.wait()? {
            Found::Attached(private) => private,
            Found::NoNetwork => return Ok(DropIn::default()),
            _ if !present.is_empty() => return Ok(present.clone()),
            Found::NoMetadata if self.discovery.network.is_none() => return Ok(DropIn::default()),
            Found::NoMetadata => {
                notes.push(
                    "node-ip is not set, because there is no Cloud server's metadata to read. \
                     Before k3s first starts, run this again on the booted server, or with \
                     --node-ip on a Robot server"
                        .into(),
                );
                return Ok(DropIn::default());
            }
            Found::Undecided(cause) => {
                notes.push(format!(
                    "node-ip is not set, because {cause}. To use a private network, run this again \
                     with --network before k3s first starts"
                ));
                return Ok(DropIn::default());
            }
        };
        if let Some(theirs) = self.operators.kubelet_arg("node-ip")
            && !theirs
                .split(',')
                .any(|ip| ip.trim().parse() == Ok(private.ip))
        {
            notes.push("k3s's address is left to your own `kubelet-arg` for node-ip".into());
            return Ok(DropIn::default());
        }

        let mut ips = vec![private.ip];
        if stack.is_dual() {
            ips.push(private.public_ipv6.ok_or(Error::NoIpv6)?.into());
        }
        let mut flannel_interface = None;
        if self.wants_flannel_interface(stack) {
            let missing = Error::NoInterface {
                ip: private.ip,
                mac_address: private.mac_address,
            };
            let interface = private.interface.ok_or(missing)?;
            if interface.is_down {
                notes.push(format!(
                    "{} is down; k3s cannot start until it holds {}",
                    interface.name, private.ip
                ));
            }
            flannel_interface = Some(interface.name);
        }
        Ok(self.drop_in(Source::Metadata, ips, flannel_interface, stack))
    }
}
