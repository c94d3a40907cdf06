//! What the operator is told where k3s has run, and so keeps its address.

use super::{
    Addressing,
    discovery::Found,
    drop_in::{DropIn, Source, joined},
};
use crate::install::k3s::{History, flags::Stack};

impl Addressing<'_> {
    pub(super) fn explain_staying(&self, present: &DropIn, stack: Stack, notes: &mut Vec<String>) {
        let operators_ips = self.operators.node_ips();
        let is_set_twice = !present.node_ips.is_empty() && !operators_ips.is_empty();
        if is_set_twice && operators_ips != present.node_ips {
            notes.push(format!(
                "your node-ip {} differs from the one in {}, which k3s reads too; remove one of \
                 the two",
                joined(&operators_ips),
                self.path().display()
            ));
        }
        let for_kubelet = self.for_kubelet(&operators_ips);
        if !for_kubelet.is_empty() && present.kubelet_ips.is_empty() {
            notes.push(format!(
                "without its own cloud controller, k3s does not pass a pair of addresses to the \
                 kubelet; add `node-ip={}` to its kubelet-arg",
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
        let was_given = present.source == Source::Operator && !present.is_empty();
        if was_given || present.node_ips.contains(&private.ip) {
            return;
        }
        let mut ips = vec![private.ip];
        if stack.is_dual()
            && let Some(ipv6) = private.public_ipv6
        {
            ips.push(ipv6.into());
        }
        notes.push(match self.history {
            History::EtcdMember => format!(
                "node-ip is not set to the private address {}, because etcd knows this member by \
                 its present one, and k3s would not start with another. To move, replace the \
                 servers one at a time",
                private.ip
            ),
            _ => format!(
                "k3s has run here, so its address stays as it is. To move it to the private \
                 network, run this again with `--node-ip {}` and restart k3s; pods on moved and \
                 unmoved Nodes may not reach each other",
                joined(&ips)
            ),
        });
    }
}
