//! `hccmd config import`: the settings of the cluster's HCCM, as our file.

mod error;
mod notes;
mod process;
mod workload;

use self::{
    notes::{advice_for_secret, leftovers, reason_to_leave_out, volume_of},
    process::Process,
    workload::Workload,
};
use super::connect::connect;
use crate::{
    config::{
        ConfigError, ROBOT_USER_ALIAS, Settings, Sources,
        export::{self, Exported},
        flags::Flags,
        knobs,
    },
    text::{clean, has_token},
};

pub use self::error::Error;

pub async fn import(own: &Settings, asked: Option<&str>) -> Result<String, Error> {
    let client = connect(own).await?.client(None);
    let workload = workload::find(&client, asked).await?;
    let process = process::resolve(&client, &workload).await?;
    let secrets = secrets(&process);
    translate(&workload, &process, &secrets).map_err(|problems| {
        let mut without_secrets = problems.to_string();
        for secret in secrets {
            without_secrets = without_secrets.replace(secret, "<hidden>");
        }
        Error::InvalidSettings { without_secrets }
    })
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

fn translate(
    workload: &Workload,
    process: &Process,
    secrets: &[&str],
) -> Result<String, ConfigError> {
    let (flags, unknown_flags) = Flags::of_words(&process.words);
    let known = process
        .variables
        .iter()
        .filter_map(|(name, variable)| Some((name.clone(), variable.value.clone()?)));
    let sources = Sources {
        flags,
        variables: known.collect(),
    };
    let (settings, origins) = sources.settings_without_file()?;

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
        let holds_secret = has_token(&value) || secrets.iter().any(|secret| value.contains(secret));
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
