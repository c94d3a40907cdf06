//! Finds settings among variables, by HCCM's names and rules.

use super::{
    environment::Variables,
    error::Warning,
    knob::{Knob, knobs},
};
use crate::text::{clean, nearest};

/// HCCM's variables that tune mechanisms which do not exist here.
pub const IGNORED_VARIABLES: [&str; 3] = [
    "HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK",
    "HCLOUD_SERVER_CACHE_MAX_AGE",
    "HCLOUD_SERVER_CACHE_MODE",
];

/// HCCM reads a zero in these as "not set".
const UNSET_WHEN_ZERO: [&str; 3] = [
    "HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_",
    "ROBOT_CACHE_TIMEOUT",
    "ROBOT_RATE_LIMIT_WAIT_TIME",
];

/// Another name for `ROBOT_USER`, which Syself's fork of HCCM reads.
pub const ROBOT_USER_ALIAS: &str = "ROBOT_USER_NAME";

/// A variable that starts with one of these is meant for us.
const PREFIXES: [&str; 5] = [
    "HCCMD_",
    "HCLOUD_INSTANCES_",
    "HCLOUD_LOAD_BALANCER",
    "HCLOUD_NETWORK",
    "ROBOT_",
];

/// `None` for a variable that counts as not set.
pub fn value<'a>(variables: &'a Variables, name: &str) -> Option<&'a str> {
    let text = clean(variables.get(name)?);
    let is_zero = text.trim_end_matches(['s', 'm', 'h']) == "0";
    if text.is_empty() || (is_zero && starts_with_any(name, &UNSET_WHEN_ZERO)) {
        return None;
    }
    Some(text)
}

/// The name under which a setting is among the variables, and its value.
pub fn find<'a>(knob: &'a Knob, variables: &'a Variables) -> Option<(&'a str, &'a str)> {
    let named = |name: &'a str| Some((name, value(variables, name)?));
    match named(&knob.variable) {
        None if knob.key == "robot.user" => named(ROBOT_USER_ALIAS),
        found => found,
    }
}

pub fn misspelt(variables: &Variables) -> Vec<Warning> {
    let knobs = knobs();
    let mut known: Vec<&str> = knobs.iter().map(|knob| knob.variable.as_str()).collect();
    known.extend(IGNORED_VARIABLES);
    known.push(ROBOT_USER_ALIAS);

    let mut warnings = Vec::new();
    for name in variables.keys() {
        let is_misspelt = starts_with_any(name, &PREFIXES) && !known.contains(&name.as_str());
        if is_misspelt && let Some(&nearest) = nearest(name, &known) {
            warnings.push(Warning::UnknownVariable {
                name: name.clone(),
                nearest: nearest.into(),
            });
        }
    }
    warnings
}

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}
