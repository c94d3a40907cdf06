//! Zero-downtime mode: helpers, their endpoints and the pods' gates.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    group::{Group, User},
    is_explained,
};
use crate::{
    Violation,
    history::{Flavour, MACHINES, SERVICES},
    model::{Model, node_name},
    play::ensure,
    pods::{self, GATE},
    view::{HELPER_OF, SLICE_OF, View, condition, key_of, list, listen_port, node_port, text},
};

pub fn check(model: &Model, view: &View) -> Result<(), Violation> {
    for helper in view.services.iter().chain(&view.slices) {
        let Some(owner) = helper["metadata"]["labels"][HELPER_OF].as_str() else {
            continue;
        };
        let is_wanted = model.balanced().any(|(_, service)| {
            let may_be_frozen =
                service.wish.invalid || service.is_closed(true) || service.moved_from.is_some();
            service.uid == owner && (service.wish.zero_downtime || may_be_frozen)
        });
        ensure!(
            is_wanted || is_copy(helper),
            "helper leaked",
            "{}",
            key_of(helper)
        );
    }
    for balancer in &view.balancers {
        let group = Group::of(model, view, balancer);
        for user in group.served().filter(|user| group.leads_to(user)) {
            has_its_endpoints(&group, user)?;
        }
    }
    for pod in &view.pods {
        let is_explained = condition(pod, GATE)
            .is_some_and(|gate| gate["status"] == "True" || gate["message"] != "");
        ensure!(
            is_explained,
            "stalled work is silent",
            "the gate of {}",
            key_of(pod)
        );
    }
    Ok(())
}

/// hccmd gives what it makes an owner.
fn is_copy(helper: &Value) -> bool {
    list(&helper["metadata"]["ownerReferences"]).is_empty()
}

/// Whether a copy has the name that the Service's own helper would get.
fn is_obstructed(view: &View, user: &User<'_>) -> bool {
    let prefix = format!("{}-hccmd-", SERVICES[user.slot]);
    view.services
        .iter()
        .any(|other| key_of(other).starts_with(&prefix) && is_copy(other))
}

pub fn is_wired(view: &View, user: &User<'_>, listener: &Value) -> Result<(), Violation> {
    let wish = &user.service.wish;
    let port = listen_port(listener);
    let port_of = |role: &str| {
        view.helper(user.object, role)
            .and_then(|helper| node_port(helper, port))
    };
    let is_direct = node_port(user.object, port) == Some(&listener["destination_port"]);
    let check = &listener["health_check"]["port"];
    let is_right = if !wish.zero_downtime {
        is_direct && (wish.local || *check == listener["destination_port"])
    } else if is_obstructed(view, user) && is_direct {
        return is_explained(user.object, "cannot have its helpers");
    } else if wish.local && is_direct {
        // A working listener is not moved to helpers that would fail every Node.
        pods::of(&view.pods, user.slot).next().is_some()
            && endpoints(view, user, "check").is_empty()
    } else if wish.local {
        port_of("traffic") == Some(&listener["destination_port"]) && port_of("check") == Some(check)
    } else {
        is_direct && (port_of("check") == Some(check) || *check == listener["destination_port"])
    };
    ensure!(
        is_right,
        "wrong listener",
        "{listener}, for {}",
        SERVICES[user.slot]
    );
    Ok(())
}

fn has_its_endpoints(group: &Group<'_>, user: &User<'_>) -> Result<(), Violation> {
    let Group { model, view, .. } = *group;
    let wish = &user.service.wish;
    if !wish.zero_downtime || !wish.local || is_obstructed(view, user) {
        return Ok(());
    }
    let pod_name = |pod: &Value| text(&pod["metadata"]["name"]).to_owned();
    let all = pods::of(&view.pods, user.slot);
    let traffic = endpoints(view, user, "traffic");
    ensure!(
        traffic == all.clone().map(pod_name).collect(),
        "wrong endpoints",
        "{traffic:?} get traffic"
    );

    // Where the node selector is contested, or a pod has no target, the pod may be in the check or
    // not.
    let check = endpoints(view, user, "check");
    ensure!(
        check.is_subset(&traffic),
        "wrong endpoints",
        "{check:?} are checked"
    );
    let is_selective = group.users.iter().any(|other| other.service.wish.pool_only);
    for pod in all {
        let slot = (0..MACHINES)
            .find(|&slot| node_name(slot) == pods::node_of(pod))
            .unwrap_or_default();
        let machine = &model.machines[slot];
        let (Some(node), Some(object)) = (&machine.node, view.node(&node_name(slot))) else {
            continue;
        };
        let is_checked = check.contains(&pod_name(pod));
        if node.is_excluded || node.flavour == Flavour::Foreign || wish.pool_only && !node.in_pool {
            ensure!(
                !is_checked,
                "wrong endpoints",
                "{} is checked on an excluded Node",
                key_of(pod)
            );
        } else if machine
            .server_of(object)
            .is_some_and(|server| !server.is_off)
            && (node.in_pool || !is_selective)
        {
            ensure!(
                is_checked,
                "wrong endpoints",
                "{} is not checked",
                key_of(pod)
            );
            let is_open = condition(pod, GATE).is_some_and(|gate| gate["status"] == "True");
            ensure!(
                is_open || group.frozen().next().is_some(),
                "gate stays shut",
                "{pod}"
            );
        }
    }
    Ok(())
}

/// The names of the pods behind a helper.
fn endpoints(view: &View, user: &User<'_>, role: &str) -> BTreeSet<String> {
    let Some(helper) = view.helper(user.object, role) else {
        return BTreeSet::new();
    };
    let is_its_own = |slice: &Value| {
        let metadata = &slice["metadata"];
        metadata["namespace"] == helper["metadata"]["namespace"]
            && metadata["labels"][SLICE_OF] == helper["metadata"]["name"]
    };
    let all = view
        .slices
        .iter()
        .filter(|slice| is_its_own(slice))
        .flat_map(|slice| list(&slice["endpoints"]));
    all.map(|endpoint| text(&endpoint["targetRef"]["name"]).to_owned())
        .collect()
}
