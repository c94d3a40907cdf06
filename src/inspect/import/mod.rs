//! `hccmd config import`: the settings of the cluster's HCCM, as our file.

mod process;
mod workload;

use std::path::Path;

use self::{process::Process, workload::Workload};
use super::survey::connect;
use crate::{
    clients::kubernetes::{explain, status_code},
    config::{
        IGNORED_VARIABLES, Knob, Origins, ROBOT_USER_ALIAS, Settings, Sources,
        environment::ENVIRONMENT_FILE,
        export::{self, Exported},
        flags::Flags,
        knobs,
    },
    text::{clean, hide_tokens, join},
};

pub async fn import(own: &Settings, asked: Option<&str>) -> Result<String, String> {
    let client = connect(own).await?.client(None);
    let workload = workload::find(&client, asked).await?;
    let process = process::resolve(&client, &workload).await?;
    let secrets = secrets(&process);
    // An error may quote a value, and any value may have been made from a secret.
    let without_secrets = |text: String| {
        secrets
            .iter()
            .fold(text, |text, secret| text.replace(secret, "<hidden>"))
    };
    translate(&workload, &process, &secrets).map_err(without_secrets)
}

fn refusal(attempt: &str, error: &kube::Error) -> String {
    match status_code(error) {
        Some(403) => format!(
            "may not {attempt}. Pass an admin's kubeconfig; on a k3s server, --kubeconfig /etc/rancher/k3s/k3s.yaml"
        ),
        _ => format!("cannot {attempt}: {}", explain(error)),
    }
}

fn secrets(process: &Process) -> Vec<&str> {
    let values = ["HCLOUD_TOKEN", "ROBOT_PASSWORD"]
        .map(|name| process.variables.get(name)?.value.as_deref());
    values
        .into_iter()
        .flatten()
        .map(clean)
        .filter(|value| !value.is_empty())
        .collect()
}

fn translate(workload: &Workload, process: &Process, secrets: &[&str]) -> Result<String, String> {
    let (flags, unknown_flags) = Flags::of_words(&process.words);
    let known = process
        .variables
        .iter()
        .filter_map(|(name, variable)| Some((name.clone(), variable.value.clone()?)));
    let sources = Sources {
        flags,
        variables: known.collect(),
    };
    let (settings, origins) = sources
        .settings_without_file()
        .map_err(|problems| format!("HCCM's settings are not valid here: {problems}"))?;

    let mut notes = vec![format!(
        "Imported from the {} {}.",
        workload.kind,
        workload.key()
    )];
    let mut exported = Exported::new();
    for knob in knobs() {
        let Some(origin) = origins.of(&knob.key) else {
            continue;
        };
        let value = (knob.show)(&settings);
        let holds_secret =
            hide_tokens(&value) != value || secrets.iter().any(|secret| value.contains(secret));
        if knob.secret {
            let place = process
                .variables
                .get(&origin)
                .map_or("", |variable| &variable.place);
            notes.push(format!(
                "{origin} is in {place}. {}",
                advice_for_secret(&knob)
            ));
        } else if holds_secret {
            notes.push(format!(
                "{origin} is left out, because it may hold a secret. Set {} yourself.",
                knob.key
            ));
        } else if knob.key.ends_with("_file") {
            notes.push(format!(
                "{origin} names a file in {}. {}",
                volume_of(workload, &value),
                advice_for_secret(&knob)
            ));
        } else if let Some(reason) = reason_to_leave_out(&knob, &value) {
            notes.push(format!("{origin} is left out: {reason}."));
        } else if !value.is_empty() {
            exported.insert(knob.key, value);
        }
    }
    // Syself's fork has no switch for Robot: a login turns it on.
    if origins.of("robot.user").as_deref() == Some(ROBOT_USER_ALIAS) {
        exported
            .entry("robot.enabled".into())
            .or_insert("true".into());
    }
    notes.extend(leftovers(process, &origins, &sources.flags, unknown_flags));

    let comments = notes
        .iter()
        .map(|note| format!("# {}\n", note.replace(char::is_control, " ")));
    Ok(format!(
        "{}\n{}",
        comments.collect::<String>(),
        export::as_toml(&exported)
    ))
}

fn advice_for_secret(knob: &Knob) -> String {
    match knob.key.trim_end_matches("_file") {
        "hetzner.token" => {
            "Put it in /etc/hccmd/token, or give it to `hccmd install k3s --token-file`.".into()
        }
        key => format!("Put it in a file on each host, and name that in {key}_file."),
    }
}

fn reason_to_leave_out(knob: &Knob, value: &str) -> Option<&'static str> {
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
fn volume_of(workload: &Workload, path: &str) -> String {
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

/// Names what has no setting, so that nothing vanishes in silence. Values stay out: a proxy's may hold a password.
fn leftovers(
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
