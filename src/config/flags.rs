//! The command-line form of the settings, and HCCM's flags.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use clap::{Arg, ArgAction, ArgMatches};

use self::Form::{Switch, Valued};
use super::knob::knobs;
use crate::text::value::Value;

#[derive(Clone, Copy)]
pub enum Form {
    /// It takes a value only after `=`.
    Switch,
    Valued,
}

/// Flags of HCCM's manifests that have no meaning here.
pub const IGNORED: &[(&str, Form)] = &[
    ("allocate-node-cidrs", Switch),
    ("allow-untagged-cloud", Switch),
    ("authentication-kubeconfig", Valued),
    ("authentication-skip-lookup", Switch),
    ("authentication-token-webhook-cache-ttl", Valued),
    ("authentication-tolerate-lookup-failure", Switch),
    ("authorization-always-allow-paths", Valued),
    ("authorization-kubeconfig", Valued),
    ("authorization-webhook-cache-authorized-ttl", Valued),
    ("authorization-webhook-cache-unauthorized-ttl", Valued),
    ("bind-address", Valued),
    ("cert-dir", Valued),
    ("cidr-allocator-type", Valued),
    ("client-ca-file", Valued),
    ("cloud-config", Valued),
    ("cloud-provider", Valued),
    ("concurrent-node-status-updates", Valued),
    ("concurrent-node-syncs", Valued),
    ("concurrent-service-syncs", Valued),
    ("contention-profiling", Switch),
    ("controller-start-interval", Valued),
    ("disable-http2-serving", Switch),
    ("enable-leader-migration", Switch),
    ("external-cloud-volume-plugin", Valued),
    ("feature-gates", Valued),
    ("http2-max-streams-per-connection", Valued),
    ("kube-api-burst", Valued),
    ("kube-api-content-type", Valued),
    ("kube-api-qps", Valued),
    ("leader-elect-resource-lock", Valued),
    ("leader-migration-config", Valued),
    ("log-flush-frequency", Valued),
    ("log-text-info-buffer-size", Valued),
    ("log-text-split-stream", Switch),
    ("min-resync-period", Valued),
    ("permit-address-sharing", Switch),
    ("permit-port-sharing", Switch),
    ("profiling", Switch),
    ("requestheader-allowed-names", Valued),
    ("requestheader-client-ca-file", Valued),
    ("requestheader-extra-headers-prefix", Valued),
    ("requestheader-group-headers", Valued),
    ("requestheader-uid-headers", Valued),
    ("requestheader-username-headers", Valued),
    ("route-reconciliation-period", Valued),
    ("secure-port", Valued),
    ("tls-cert-file", Valued),
    ("tls-cipher-suites", Valued),
    ("tls-curve-preferences", Valued),
    ("tls-min-version", Valued),
    ("tls-private-key-file", Valued),
    ("tls-sni-cert-key", Valued),
    ("use-service-account-credentials", Switch),
    ("v", Valued),
    ("vmodule", Valued),
    ("webhook-bind-address", Valued),
    ("webhook-cert-dir", Valued),
    ("webhook-disable-http2-serving", Switch),
    ("webhook-secure-port", Valued),
    ("webhook-tls-cert-file", Valued),
    ("webhook-tls-cipher-suites", Valued),
    ("webhook-tls-curve-preferences", Valued),
    ("webhook-tls-min-version", Valued),
    ("webhook-tls-private-key-file", Valued),
    ("webhook-tls-sni-cert-key", Valued),
    ("webhooks", Valued),
];

const LOG_FORMAT: &str = "log-format";

#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub config: Option<PathBuf>,
    pub values: BTreeMap<&'static str, String>,
    pub ignored: BTreeSet<&'static str>,
}

impl Flags {
    pub fn arguments() -> Vec<Arg> {
        let config = Arg::new("config")
            .long("config")
            .value_name("FILE")
            .value_parser(clap::value_parser!(PathBuf))
            .help("The configuration file [default: /etc/hccmd/config.toml]");
        let mut arguments = vec![config];
        for knob in knobs() {
            let Some(name) = knob.flag else { continue };
            let form = if knob.is_switch() { Switch } else { Valued };
            arguments.push(go_style(name, form).help(knob.help.trim_end_matches('.')));
        }
        for &(name, form) in IGNORED {
            arguments.push(go_style(name, form).hide(true));
        }
        arguments
    }

    /// Adds the flags given before or after a subcommand.
    pub fn add(&mut self, matches: &ArgMatches) {
        if let Some(path) = matches.get_one::<PathBuf>("config") {
            self.config = Some(path.clone());
        }
        for name in knobs().iter().filter_map(|knob| knob.flag) {
            let Some(text) = matches.get_many::<String>(name).and_then(Iterator::last) else {
                continue;
            };
            let value = match name {
                // In HCCM this flag can turn routes off, but not on against the variable.
                "configure-cloud-routes" if bool::read(text) == Some(true) => continue,
                LOG_FORMAT if text == "text" => "plain",
                _ => text,
            };
            self.values.insert(name, value.into());
        }
        for &(name, _) in IGNORED {
            if matches.contains_id(name) {
                self.ignored.insert(name);
            }
        }
    }

    /// Reads another process's command line. Also returns the flags that are not known.
    pub fn of_words(words: &[String]) -> (Self, Vec<String>) {
        let command = clap::Command::new("hccmd")
            .no_binary_name(true)
            .args(Self::arguments());
        let parse = |words: &[String]| command.clone().try_get_matches_from(words).ok();
        let mut flags = Self::default();
        let mut unknown = Vec::new();
        let mut rest = words;
        while let Some(word) = rest.first() {
            // A flag's value may be the next word.
            let parsed = (1..=2).find_map(|length| Some((length, parse(rest.get(..length)?)?)));
            if let Some((length, matches)) = parsed {
                flags.add(&matches);
                rest = &rest[length..];
                continue;
            }
            if word.starts_with("--") {
                let name = word.split('=').next().unwrap_or(word);
                unknown.push(name.to_owned());
            }
            rest = &rest[1..];
        }
        (flags, unknown)
    }
}

/// As in Go, a flag may repeat or have `_` for `-`.
fn go_style(name: &'static str, form: Form) -> Arg {
    let mut flag = Arg::new(name).long(name).action(ArgAction::Append);
    if name.contains('-') {
        flag = flag.alias(name.replace('-', "_"));
    }
    flag = match form {
        Valued => flag.value_name("VALUE"),
        Switch => flag
            .value_name("BOOL")
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true"),
    };
    match name {
        LOG_FORMAT => flag.alias("logging-format"),
        "controllers" => flag.allow_hyphen_values(true),
        "v" => flag.short('v'),
        _ => flag,
    }
}
