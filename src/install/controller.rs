//! The drop-in that makes k3s leave its Nodes and Services to an external cloud controller.

use std::path::Path;

use super::{
    Error,
    host::Host,
    k3s::{ADDRESS_DROP_IN, CONTROLLER_DROP_IN, History, K3s, flags::Flags, unit},
    managed,
    plan::Plan,
};

const NO_CONTROLLER: &str = "disable-cloud-controller: true\n";
const NO_SERVICELB: &str = "disable+:\n  - servicelb\n";
const EXTERNAL_KUBELET: &str = "kubelet-arg+:\n  - cloud-provider=external\n";

/// What hccmd takes over from k3s on this host.
#[derive(Clone, Copy, PartialEq)]
pub enum Takeover {
    Agent,
    /// servicelb stays on, as it carries the cluster's ingress.
    Nodes,
    NodesAndServices,
}

impl Takeover {
    fn drop_in(self) -> String {
        match self {
            Self::Agent => EXTERNAL_KUBELET.into(),
            Self::Nodes => [NO_CONTROLLER, EXTERNAL_KUBELET].concat(),
            Self::NodesAndServices => [NO_CONTROLLER, NO_SERVICELB, EXTERNAL_KUBELET].concat(),
        }
    }

    fn missing_flags(self, flags: &Flags) -> Vec<&'static str> {
        let mut missing = Vec::new();
        if self != Self::Agent && !flags.is_on("disable-cloud-controller") {
            missing.push("--disable-cloud-controller=true");
        }
        if self == Self::NodesAndServices && !flags.disables_servicelb() {
            missing.push("--disable=servicelb");
        }
        if flags.kubelet_arg("cloud-provider") != Some("external") {
            missing.push("--kubelet-arg=cloud-provider=external");
        }
        missing
    }
}

pub fn plan(
    plan: &mut Plan,
    host: &Host,
    k3s: &K3s,
    takeover: Takeover,
    history: History,
) -> Result<(), Error> {
    let path = k3s.drop_in(CONTROLLER_DROP_IN);
    let wanted = takeover.drop_in();
    managed::plan_write(plan, host, &path, &wanted)?;

    let before = k3s.flags_with(host, &[])?;
    let after = if plan.changes(&path) {
        k3s.flags_with(host, &[(CONTROLLER_DROP_IN, &wanted)])?
    } else {
        before.clone()
    };
    let missing = takeover.missing_flags(&after);
    if !missing.is_empty() {
        plan.notes.push(format!(
            "k3s still lacks {}, because a setting of yours overrides {}; in a later drop-in, \
             write `disable+:` and `kubelet-arg+:` to add to a list, then restart k3s",
            missing.join(" "),
            path.display()
        ));
    }

    let operators = k3s.operators_flags(host)?;
    let is_needed = !takeover.missing_flags(&operators).is_empty();
    let servicelb_returns = before.disables_servicelb() && !after.disables_servicelb();
    if history == History::NeverRan {
        return Ok(());
    }
    if servicelb_returns {
        plan.notes.push(
            "hccmd's load balancers are off, so k3s's servicelb is on again; all servers must \
             agree on that"
                .into(),
        );
    }
    if (is_needed || servicelb_returns) && is_unread(plan, host, k3s, &path) {
        note_restart(plan, k3s, &path);
        note_consequences(plan, takeover, &operators);
    } else {
        let path = k3s.drop_in(ADDRESS_DROP_IN);
        if is_unread(plan, host, k3s, &path) {
            note_restart(plan, k3s, &path);
        }
    }
    Ok(())
}

fn is_unread(plan: &Plan, host: &Host, k3s: &K3s, path: &Path) -> bool {
    let started = unit::started_at(host, k3s.unit_name());
    let is_newer_than_k3s = started.is_some() && started < host.modified(path);
    plan.changes(path) || is_newer_than_k3s
}

fn note_restart(plan: &mut Plan, k3s: &K3s, path: &Path) {
    plan.notes.push(format!(
        "k3s needs a restart to read {}: run `systemctl restart {}`, on one host at a time",
        path.display(),
        k3s.unit_name()
    ));
}

fn note_consequences(plan: &mut Plan, takeover: Takeover, operators: &Flags) {
    if takeover == Takeover::Agent {
        return;
    }
    plan.notes.push(
        "restart every server before a new one joins. Do not delete a server's Node: that removes \
         it from etcd. hccmd serves a Node with a k3s:// providerID as it is"
            .into(),
    );
    if takeover == Takeover::NodesAndServices && !operators.disables_servicelb() {
        plan.notes.push(
            "servicelb is turned off, but its svclb-* DaemonSets stay and keep their host ports; \
             once every server has restarted and traffic uses the new addresses, run `kubectl -n \
             kube-system delete daemonset -l svccontroller.k3s.cattle.io/svcname`. To keep \
             servicelb instead, set `load_balancers.enabled = false` and run this again"
                .into(),
        );
    }
}
