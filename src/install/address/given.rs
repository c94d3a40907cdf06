//! The address that `--node-ip` gives.

use super::{
    Addressing,
    drop_in::{DropIn, Source},
    interfaces, is_pair,
};
use crate::install::{Error, k3s::flags::Stack};

impl Addressing<'_> {
    pub(super) fn given(&self, present: &DropIn, stack: Stack) -> Result<DropIn, Error> {
        match self.operators_choice() {
            Some("flannel-iface") if self.options.flannel_iface.is_none() => {}
            Some(setting) => return Err(Error::AddressInOperatorsSetting(setting)),
            None => {}
        }
        let ips = self.options.node_ip.clone();
        let fits_stack = if stack.is_dual() {
            is_pair(&ips)
        } else {
            ips.len() == 1
        };
        if !fits_stack {
            return Err(Error::NodeIpVersions);
        }
        let holders = self.interfaces_with_given_ips()?;
        let is_unchanged = ips == present.node_ips;
        let interface = match &self.options.flannel_iface {
            Some(name) if self.host.is_live() && !interfaces::exists(self.host, name) => {
                return Err(Error::UnknownInterface(name.clone()));
            }
            Some(name) => Some(name.clone()),
            None if is_unchanged => present.flannel_interface.clone(),
            None if self.wants_flannel_interface(stack) => {
                let holder = holders
                    .first()
                    .cloned()
                    .or_else(|| self.private_interface_with(ips[0]));
                Some(holder.ok_or(Error::NoInterfaceInImage)?)
            }
            None => None,
        };
        let source = if is_unchanged {
            present.source
        } else {
            Source::Operator
        };
        Ok(self.drop_in(source, ips, interface, stack))
    }

    /// An image has none to tell of.
    fn interfaces_with_given_ips(&self) -> Result<Vec<String>, Error> {
        if !self.host.is_live() {
            return Ok(Vec::new());
        }
        let ips = self.options.node_ip.iter();
        ips.map(|&ip| interfaces::holding(ip).ok_or(Error::ForeignNodeIp(ip)))
            .collect()
    }
}
