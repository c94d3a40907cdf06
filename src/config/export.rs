//! Settings on their way out of a process: to the cluster, or into a file. Never a secret.

use std::collections::BTreeMap;

use super::settings::{Knob, Settings, knobs};
use crate::text::hide_tokens;

/// From each setting's key to its value.
pub type Exported = BTreeMap<String, String>;

/// Whether a setting shapes plans, and so is the same for everyone who looks at the cluster. An endpoint is
/// not: whoever can write to the cluster must not decide where a token is sent.
pub(super) fn is_shared(knob: &Knob) -> bool {
    const SECTIONS: [&str; 5] = [
        "nodes.",
        "routes.",
        "load_balancers.",
        "zero_downtime.",
        "robot.",
    ];
    const OTHERS: [&str; 4] = [
        "cluster_name",
        "controllers",
        "hetzner.network",
        "leader_election.enabled",
    ];
    let key = knob.key.as_str();
    let is_local = knob.secret || key.ends_with("_file") || key.ends_with("endpoint");
    !is_local && (OTHERS.contains(&key) || SECTIONS.iter().any(|section| key.starts_with(section)))
}

/// The shared settings that are not at their defaults.
pub fn shared(settings: &Settings) -> Exported {
    let defaults = Settings::default();
    let mut exported = Exported::new();
    for knob in knobs().into_iter().filter(is_shared) {
        let value = (knob.show)(settings);
        if value != (knob.show)(&defaults) && hide_tokens(&value) == value {
            exported.insert(knob.key, value);
        }
    }
    exported
}

pub fn as_toml(settings: &Exported) -> String {
    let mut file = toml::Table::new();
    for (key, text) in settings {
        let value = text
            .parse()
            .map_or_else(|_| toml::Value::String(text.clone()), toml::Value::Boolean);
        let Some((section, name)) = key.split_once('.') else {
            file.insert(key.clone(), value);
            continue;
        };
        if let toml::Value::Table(table) = file.entry(section).or_insert(toml::Table::new().into())
        {
            table.insert(name.into(), value);
        }
    }
    file.to_string()
}
