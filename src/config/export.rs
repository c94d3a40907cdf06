//! Settings on their way out of a process: to the cluster, or into a file. Never a secret.

use std::collections::BTreeMap;

use super::{
    knob::{Knob, knobs},
    settings::Settings,
};
use crate::text::has_token;

/// From each setting's key to its value.
pub type Exported = BTreeMap<String, String>;

/// Whether a setting shapes plans, and so is the same for everyone who looks at the cluster. An
/// endpoint is not: whoever can write to the cluster must not decide where a token is sent.
pub(super) fn is_shared(knob: &Knob) -> bool {
    const SECTIONS: [&str; 7] = [
        "nodes.",
        "routes.",
        "load_balancers.",
        "zero_downtime.",
        "floating_ips.",
        "api_endpoint.",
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
        if value != (knob.show)(&defaults) && !has_token(&value) {
            exported.insert(knob.key, value);
        }
    }
    exported
}

pub fn as_toml(settings: &Exported) -> String {
    let mut file = toml::Table::new();
    for (key, text) in settings {
        let value = toml_value(key, text);
        let Some((section, name)) = key.split_once('.') else {
            file.insert(key.clone(), value);
            continue;
        };
        let section = file.entry(section).or_insert(toml::Table::new().into());
        if let toml::Value::Table(table) = section {
            table.insert(name.into(), value);
        }
    }
    file.to_string()
}

/// All but a switch is written as text: a network may be named `true` or `007`.
pub fn toml_value(key: &str, text: &str) -> toml::Value {
    let is_switch = knobs()
        .iter()
        .any(|knob| knob.key == key && knob.is_switch());
    match text.parse::<bool>() {
        Ok(state) if is_switch => state.into(),
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use fixtures::labels;

    use super::*;

    #[test]
    fn only_a_switch_is_written_as_a_boolean() {
        let settings = labels([
            ("cluster_name", "007"),
            ("hetzner.network", "true"),
            ("load_balancers.use_private_ip", "false"),
        ]);
        let expected = "cluster_name = \"007\"\n\n[hetzner]\nnetwork = \"true\"\n\n\
                        [load_balancers]\nuse_private_ip = false\n";
        assert_eq!(as_toml(&settings), expected);
    }
}
