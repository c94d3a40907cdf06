//! The command-line form of the settings, and HCCM's flags.

use std::{collections::BTreeMap, path::PathBuf};

use clap::{Arg, ArgAction, ArgMatches};

use super::{settings::knobs, value::Value};

/// Flags of HCCM's manifests that have no meaning here, and whether each needs a value.
pub const IGNORED: &[(&str, bool)] = &[
    ("allocate-node-cidrs", false),
    ("allow-untagged-cloud", false),
    ("authentication-kubeconfig", true),
    ("authentication-skip-lookup", false),
    ("authorization-always-allow-paths", true),
    ("authorization-kubeconfig", true),
    ("bind-address", true),
    ("cloud-provider", true),
    ("concurrent-node-syncs", true),
    ("concurrent-service-syncs", true),
    ("feature-gates", true),
    ("kube-api-burst", true),
    ("kube-api-qps", true),
    ("leader-elect-resource-lock", true),
    ("min-resync-period", true),
    ("profiling", false),
    ("route-reconciliation-period", true),
    ("secure-port", true),
    ("use-service-account-credentials", false),
    ("v", true),
    ("webhook-secure-port", true),
];

#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub config: Option<PathBuf>,
    pub values: BTreeMap<&'static str, String>,
}

impl Flags {
    pub fn arguments() -> Vec<Arg> {
        let config = Arg::new("config")
            .long("config")
            .value_name("FILE")
            .value_parser(clap::value_parser!(PathBuf))
            .help("The configuration file [default: /etc/hccmd/config.toml]");
        let settings = knobs().into_iter().filter_map(|knob| {
            Some(go_style(knob.flag?, knob.kind != bool::kind()).help(knob.help.trim_end_matches('.')))
        });
        let ignored = IGNORED.iter().map(|&(name, needs_value)| {
            go_style(name, needs_value).short((name == "v").then_some('v')).hide(true)
        });
        [config].into_iter().chain(settings).chain(ignored).collect()
    }

    /// Adds the flags given before or after a subcommand.
    pub fn add(&mut self, matches: &ArgMatches) {
        self.config = matches.get_one::<PathBuf>("config").cloned().or(self.config.take());
        for name in knobs().iter().filter_map(|knob| knob.flag) {
            let Some(text) = matches.get_many::<String>(name).and_then(Iterator::last) else { continue };
            // In HCCM this flag can turn routes off, but not on against the variable.
            if name != "configure-cloud-routes" || bool::read(text) != Some(true) {
                self.values.insert(name, text.clone());
            }
        }
    }
}

/// As in Go, a flag may repeat, and a switch takes its value only after `=`.
fn go_style(name: &'static str, needs_value: bool) -> Arg {
    let flag = Arg::new(name).long(name).action(ArgAction::Append);
    if needs_value {
        flag.value_name("VALUE").allow_hyphen_values(name == "controllers")
    } else {
        flag.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true")
    }
}
