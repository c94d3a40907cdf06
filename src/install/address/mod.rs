//! Plans k3s's `node-ip` and `flannel-iface`.
//!
//! k3s signs the kubelet's certificate only for the addresses that it is told of, so a Node can use its
//! private one only if k3s knows it. Once k3s has run, the address moves only on request.

mod discovery;
mod drop_in;

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
};

use self::{
    discovery::{Found, Private},
    drop_in::{DropIn, Source, joined},
};
use super::{
    AddressOptions, Error,
    host::Host,
    k3s::{
        ADDRESS_DROP_IN, History, K3s, Role,
        flags::{Flags, Stack},
    },
    managed::{self, Ownership},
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
                return Err(Error::AddressIsOperators(path.display().to_string()));
            }
            Ownership::Edited | Ownership::Foreign => return Ok(()),
        };
        let stack = self.stack(&present)?;
        let wanted = self.wanted(&present, stack, &mut plan.notes)?;
        if wanted == present {
            return Ok(());
        }
        // etcd uses the first address.
        if self.history == History::EtcdMember
            && wanted.node_ips.first() != present.node_ips.first()
        {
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
        // Flannel has one interface for both IP versions, and Hetzner's private networks carry no IPv6.
        stack == Stack::Ipv4 && !is_chosen && !is_off
    }

    fn drop_in(
        &self,
        source: Source,
        mut ips: Vec<IpAddr>,
        interface: Option<String>,
        stack: Stack,
    ) -> DropIn {
        ips.sort_by_key(|ip| ip.is_ipv4() == (stack == Stack::Ipv6ThenIpv4));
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

    fn given(&self, present: &DropIn, stack: Stack) -> Result<DropIn, Error> {
        let ips = self.options.node_ip.clone();
        let is_flannel_taken =
            self.options.flannel_iface.is_some() && self.operators.last("flannel-iface").is_some();
        match self.operators_choice() {
            Some("flannel-iface") if !is_flannel_taken => {}
            None => {}
            Some(setting) => {
                return Err(Error::AddressIsOperators(format!(
                    "your own `{setting}` for k3s"
                )));
            }
        }
        if stack.is_dual() != is_pair(&ips) || ips.len() > 1 && !is_pair(&ips) {
            return Err(Error::NodeIpVersions);
        }
        let mut holder = None;
        if self.host.is_live() {
            let holders = ips
                .iter()
                .map(|&ip| discovery::interface_holding(ip).ok_or(Error::ForeignNodeIp(ip)));
            holder = holders
                .collect::<Result<Vec<String>, Error>>()?
                .into_iter()
                .next();
        }
        let interface = match &self.options.flannel_iface {
            Some(name) if self.host.is_live() && !discovery::has_interface(self.host, name) => {
                return Err(Error::UnknownInterface(name.clone()));
            }
            Some(name) => Some(name.clone()),
            None if ips == present.node_ips => present.flannel_interface.clone(),
            None if self.wants_flannel_interface(stack) => Some(
                holder
                    .or_else(|| self.private_interface_with(ips[0]))
                    .ok_or(Error::NoInterfaceInImage)?,
            ),
            None => None,
        };
        let source = if ips == present.node_ips {
            present.source
        } else {
            Source::Operator
        };
        Ok(self.drop_in(source, ips, interface, stack))
    }

    fn private(&self) -> Option<Private> {
        match self.discovery.look() {
            Ok(Found::Attached(private)) => Some(private),
            _ => None,
        }
    }

    fn private_interface_with(&self, ip: IpAddr) -> Option<String> {
        let private = self.private()?;
        if private.ip == ip {
            private.interface.map(|interface| interface.name)
        } else {
            None
        }
    }

    fn paired(&self, present: &DropIn, stack: Stack) -> Result<DropIn, Error> {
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
    fn completing(&self, setting: &str, stack: Stack, notes: &mut Vec<String>) -> DropIn {
        let ips = self.operators.node_ips();
        notes.push(format!("k3s's address is left to your own `{setting}`"));
        if stack.is_dual() && setting == "node-ip" && !is_pair(&ips) {
            notes.push(
                "k3s will exit: on a dual-stack cluster, your node-ip needs an IPv4 and an IPv6 address"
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

    fn discovered(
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
                    "node-ip is not set, because there is no Cloud server's metadata to read. Before k3s \
                     first starts, run this again on the booted server, or with --node-ip on a Robot server"
                        .into(),
                );
                return Ok(DropIn::default());
            }
            Found::Undecided(cause) => {
                notes.push(format!(
                    "node-ip is not set, because {cause}. To use a private network, run this again with \
                     --network before k3s first starts"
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

    fn explain_staying(&self, present: &DropIn, stack: Stack, notes: &mut Vec<String>) {
        let operators_ips = self.operators.node_ips();
        if !present.node_ips.is_empty()
            && !operators_ips.is_empty()
            && operators_ips != present.node_ips
        {
            notes.push(format!(
                "your node-ip {} differs from the one in {}, which k3s reads too; remove one of the two",
                joined(&operators_ips),
                self.path().display()
            ));
        }
        let for_kubelet = self.for_kubelet(&operators_ips);
        if !for_kubelet.is_empty() && present.kubelet_ips.is_empty() {
            notes.push(format!(
                "without its own cloud controller, k3s does not pass a pair of addresses to the kubelet; add \
                 `node-ip={}` to its kubelet-arg",
                joined(&for_kubelet)
            ));
        }
        if self.operators_choice().is_some() || stack == Stack::Ipv6 {
            return;
        }
        let private = match self.discovery.look() {
            Ok(Found::Attached(private)) => private,
            Err(error) => return notes.push(error.to_string()),
            Ok(_) => return,
        };
        if present.node_ips.contains(&private.ip)
            || present.source == Source::Operator && !present.is_empty()
        {
            return;
        }
        let mut ips = vec![private.ip];
        if stack.is_dual() {
            ips.extend(private.public_ipv6.map(IpAddr::from));
        }
        notes.push(match self.history {
            History::EtcdMember => format!(
                "node-ip is not set to the private address {}, because etcd knows this member by its present \
                 one, and k3s would not start with another. To move, replace the servers one at a time",
                private.ip
            ),
            _ => format!(
                "k3s has run here, so its address stays as it is. To move it to the private network, run this \
                 again with `--node-ip {}` and restart k3s; pods on moved and unmoved Nodes may not reach \
                 each other",
                joined(&ips)
            ),
        });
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
