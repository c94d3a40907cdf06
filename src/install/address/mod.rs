//! Plans k3s's `node-ip` and `flannel-iface`.
//!
//! k3s signs the kubelet's certificate only for the addresses that it is told of, so a Node can use
//! its private one only if k3s knows it. Once k3s has run, the address moves only on request.

mod discovery;
mod drop_in;
mod found;
mod given;
mod interfaces;
mod staying;

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
};

use self::drop_in::{DropIn, Source};
use super::{
    Error,
    host::Host,
    k3s::{
        ADDRESS_DROP_IN, History, K3s, Role,
        flags::{Flags, Stack},
    },
    managed::{self, Ownership},
    options::AddressOptions,
    plan::{Plan, Step},
};

pub use self::discovery::Discovery;

pub struct Addressing<'a> {
    pub host: &'a Host,
    pub k3s: &'a K3s,
    pub role: Role,
    pub history: History,
    pub options: &'a AddressOptions,
    pub operators: &'a Flags,
    pub discovery: Discovery<'a>,
}

impl Addressing<'_> {
    pub fn plan(&self, plan: &mut Plan) -> Result<(), Error> {
        let path = self.path();
        let present = match managed::ownership(self.host, &path)? {
            Ownership::Absent => DropIn::default(),
            Ownership::Ours => {
                DropIn::parse(&self.host.read_text(&path)?.unwrap_or_default()).unwrap_or_default()
            }
            Ownership::Edited | Ownership::Foreign if self.options.asks_for_change() => {
                return Err(Error::AddressInOperatorsFile(path));
            }
            Ownership::Edited | Ownership::Foreign => return Ok(()),
        };
        let stack = self.stack(&present)?;
        let wanted = self.wanted(&present, stack, &mut plan.notes)?;
        if wanted == present {
            return Ok(());
        }
        // etcd uses the first address.
        let would_move = wanted.node_ips.first() != present.node_ips.first();
        if would_move && self.history == History::EtcdMember {
            return Err(Error::EtcdMemberAddress(self.k3s.config_file.clone()));
        }
        if wanted.is_empty() {
            plan.steps.push(Step::Remove(path));
            return Ok(());
        }
        if stack.is_dual() && self.role == Role::Server {
            plan.notes.push(
                "the cluster is dual-stack; install its agents with --agent --dual-stack".into(),
            );
        }
        plan.notes
            .push(format!("k3s is told {}", wanted.as_flags()));
        managed::plan_write(plan, self.host, &path, &wanted.render())
    }

    fn path(&self) -> PathBuf {
        self.k3s.drop_in(ADDRESS_DROP_IN)
    }

    /// An agent's k3s learns this from the servers, too late for us.
    fn stack(&self, present: &DropIn) -> Result<Stack, Error> {
        let ips = [
            self.options.node_ip.clone(),
            self.operators.node_ips(),
            present.node_ips.clone(),
        ];
        let ips = ips
            .into_iter()
            .find(|ips| !ips.is_empty())
            .unwrap_or_default();
        Ok(match (self.operators.stack(), self.options.dual_stack) {
            (Some(stack), true) if !stack.is_dual() => return Err(Error::NotDualStack),
            (Some(stack), _) => stack,
            (None, _) if is_pair(&ips) && ips[0].is_ipv6() => Stack::Ipv6ThenIpv4,
            (None, asked) if asked || is_pair(&ips) => Stack::Ipv4ThenIpv6,
            (None, _) => Stack::Ipv4,
        })
    }

    fn wanted(
        &self,
        present: &DropIn,
        stack: Stack,
        notes: &mut Vec<String>,
    ) -> Result<DropIn, Error> {
        if self.options.no_node_ip {
            return Ok(DropIn::default());
        }
        if !self.options.node_ip.is_empty() {
            return self.given(present, stack);
        }
        let lacks_ipv6 = stack.is_dual() && present.node_ips.len() == 1;
        if self.history != History::NeverRan {
            // k3s exits for want of the second address, so adding it moves nothing that works.
            if lacks_ipv6 {
                return self.paired(present, stack);
            }
            self.explain_staying(present, stack, notes);
            return Ok(present.clone());
        }
        if let Some(setting) = self.operators_choice() {
            return Ok(self.completing(setting, stack, notes));
        }
        if present.source == Source::Operator && !present.node_ips.is_empty() {
            return if lacks_ipv6 {
                self.paired(present, stack)
            } else {
                Ok(present.clone())
            };
        }
        self.discovered(present, stack, notes)
    }

    /// The setting with which the operator has decided k3s's address.
    fn operators_choice(&self) -> Option<&'static str> {
        let settings = ["node-ip", "flannel-iface", "vpn-auth", "vpn-auth-file"];
        settings
            .into_iter()
            .find(|name| self.operators.last(name).is_some())
    }

    fn wants_flannel_interface(&self, stack: Stack) -> bool {
        let is_chosen = self.operators.last("flannel-iface").is_some()
            || self.operators.is_on("flannel-external-ip");
        let is_off = self.operators.last("flannel-backend") == Some("none");
        // Flannel has one interface for both IP versions, and Hetzner's private networks carry no
        // IPv6.
        stack == Stack::Ipv4 && !is_chosen && !is_off
    }

    fn drop_in(
        &self,
        source: Source,
        mut ips: Vec<IpAddr>,
        interface: Option<String>,
        stack: Stack,
    ) -> DropIn {
        match stack {
            Stack::Ipv6ThenIpv4 => ips.sort_by_key(IpAddr::is_ipv4),
            _ => ips.sort_by_key(IpAddr::is_ipv6),
        }
        DropIn {
            source,
            kubelet_ips: self.for_kubelet(&ips),
            node_ips: ips,
            flannel_interface: interface,
        }
    }

    fn for_kubelet(&self, ips: &[IpAddr]) -> Vec<IpAddr> {
        if is_pair(ips) && self.operators.kubelet_arg("node-ip").is_none() {
            ips.to_vec()
        } else {
            Vec::new()
        }
    }
}

/// Taking the address from a k3s that has run would move it at the next restart.
pub fn plan_removal(
    plan: &mut Plan,
    host: &Host,
    path: &Path,
    history: History,
) -> Result<(), Error> {
    if history == History::NeverRan {
        return managed::plan_removal(plan, host, path);
    }
    if host.has(path) {
        plan.notes.push(format!(
            "kept {}, so that this Node's address does not move",
            path.display()
        ));
    }
    Ok(())
}

fn is_pair(ips: &[IpAddr]) -> bool {
    matches!(ips, [first, second] if first.is_ipv4() != second.is_ipv4())
}
