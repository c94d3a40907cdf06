//! What the imported file says of all that it leaves out.

use std::path::Path;

use super::{process::Process, workload::Workload};
use crate::{
    config::{
        IGNORED_VARIABLES, Knob, Origins, ROBOT_USER_ALIAS, environment::ENVIRONMENT_FILE,
        flags::Flags, knobs,
    },
    text::{hide_tokens, join},
};

pub fn advice_for_secret(knob: &Knob) -> String {
    match knob.key.trim_end_matches("_file") {
        "hetzner.token" => {
            "Put it in /etc/hccmd/token, or give it to `hccmd install k3s --token-file`. Or leave \
             it in its Secret, and name that in hetzner.token_secret."
                .into()
        }
        key => format!("Put it in a file on each host, and name that in {key}_file."),
    }
}

pub fn reason_to_leave_out(knob: &Knob, value: &str) -> Option<&'static str> {
    match (knob.key.as_str(), value) {
        ("leader_election.enabled", "false") => {
            Some("hccmd runs on every control-plane host, and only one may write")
        }
        ("kubernetes.kubeconfig" | "kubernetes.server", _) => {
            Some("hccmd finds the host's own credentials")
        }
        ("cluster_name", "kubernetes") => {
            Some("the name marks what is this cluster's, so it must be its own")
        }
        _ => None,
    }
}

/// What is mounted at a path in HCCM's container.
pub fn volume_of(workload: &Workload, path: &str) -> String {
    let mounts = workload.container.volume_mounts.iter().flatten();
    let mount = mounts
        .filter(|mount| Path::new(path).starts_with(&mount.mount_path))
        .max_by_key(|mount| mount.mount_path.len());
    let volume = mount.and_then(|mount| {
        workload
            .volumes
            .iter()
            .find(|volume| volume.name == mount.name)
    });
    match volume.and_then(|volume| volume.secret.as_ref()?.secret_name.as_ref()) {
        Some(secret) => format!(
            "the Secret {}/{secret}, mounted at {path}",
            workload.namespace
        ),
        None => format!("HCCM's pod, at {path}"),
    }
}

/// Names what has no setting, so that nothing vanishes in silence. Values stay out: a proxy's may
/// hold a password.
pub fn leftovers(
    process: &Process,
    origins: &Origins,
    flags: &Flags,
    unknown_flags: Vec<String>,
) -> Vec<String> {
    let knobs = knobs();
    let mut without_effect: Vec<String> = flags
        .ignored
        .iter()
        .map(|flag| format!("--{flag}"))
        .collect();
    let mut unknown = unknown_flags;
    let mut notes = Vec::new();
    for (name, variable) in &process.variables {
        match knobs.iter().find(|knob| knob.variable == *name) {
            Some(knob) if variable.value.is_none() && origins.of(&knob.key).is_none() => {
                notes.push(format!(
                    "{name} comes from the running pod. Set {} yourself.",
                    knob.key
                ));
            }
            Some(_) => {}
            None if name == ROBOT_USER_ALIAS => {}
            None if IGNORED_VARIABLES.contains(&name.as_str()) => without_effect.push(name.clone()),
            None if name.to_uppercase().ends_with("_PROXY") => {
                notes.push(format!(
                    "{name} is in {}. If the hosts need it, put it in {ENVIRONMENT_FILE}.",
                    variable.place
                ));
            }
            None => unknown.push(name.clone()),
        }
    }
    if !without_effect.is_empty() {
        notes.push(format!(
            "Without effect in hccmd: {}.",
            join(without_effect)
        ));
    }
    if !unknown.is_empty() {
        notes.push(format!(
            "Not known to hccmd: {}.",
            hide_tokens(&join(unknown))
        ));
    }
    notes
}
