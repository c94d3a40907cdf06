//! The command-line form of the settings, and HCCM's flags.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use clap::{Arg, ArgAction, ArgMatches};

use super::settings::knobs;
use crate::text::value::Value;

/// Flags of HCCM's manifests that have no meaning here, and whether each needs a value.
pub const IGNORED: &[(&str, bool)] = &[
    ("allocate-node-cidrs", false),
    ("allow-untagged-cloud", false),
    ("authentication-kubeconfig", true),
    ("authentication-skip-lookup", false),
    ("authentication-token-webhook-cache-ttl", true),
    ("authentication-tolerate-lookup-failure", false),
    ("authorization-always-allow-paths", true),
    ("authorization-kubeconfig", true),
    ("authorization-webhook-cache-authorized-ttl", true),
    ("authorization-webhook-cache-unauthorized-ttl", true),
    ("bind-address", true),
    ("cert-dir", true),
    ("cidr-allocator-type", true),
    ("client-ca-file", true),
    ("cloud-config", true),
    ("cloud-provider", true),
    ("concurrent-node-status-updates", true),
    ("concurrent-node-syncs", true),
    ("concurrent-service-syncs", true),
    ("contention-profiling", false),
    ("controller-start-interval", true),
    ("disable-http2-serving", false),
    ("enable-leader-migration", false),
    ("external-cloud-volume-plugin", true),
    ("feature-gates", true),
    ("http2-max-streams-per-connection", true),
    ("kube-api-burst", true),
    ("kube-api-content-type", true),
    ("kube-api-qps", true),
    ("leader-elect-resource-lock", true),
    ("leader-migration-config", true),
    ("log-flush-frequency", true),
    ("log-text-info-buffer-size", true),
    ("log-text-split-stream", false),
    ("min-resync-period", true),
    ("permit-address-sharing", false),
    ("permit-port-sharing", false),
    ("profiling", false),
    ("requestheader-allowed-names", true),
    ("requestheader-client-ca-file", true),
    ("requestheader-extra-headers-prefix", true),
    ("requestheader-group-headers", true),
    ("requestheader-uid-headers", true),
    ("requestheader-username-headers", true),
    ("route-reconciliation-period", true),
    ("secure-port", true),
    ("tls-cert-file", true),
    ("tls-cipher-suites", true),
    ("tls-curve-preferences", true),
    ("tls-min-version", true),
    ("tls-private-key-file", true),
    ("tls-sni-cert-key", true),
    ("use-service-account-credentials", false),
    ("v", true),
    ("vmodule", true),
    ("webhook-bind-address", true),
    ("webhook-cert-dir", true),
    ("webhook-disable-http2-serving", false),
    ("webhook-secure-port", true),
    ("webhook-tls-cert-file", true),
    ("webhook-tls-cipher-suites", true),
    ("webhook-tls-curve-preferences", true),
    ("webhook-tls-min-version", true),
    ("webhook-tls-private-key-file", true),
    ("webhook-tls-sni-cert-key", true),
    ("webhooks", true),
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
        let settings = knobs().into_iter().filter_map(|knob| {
            let flag = go_style(knob.flag?, knob.kind != bool::kind())
                .help(knob.help.trim_end_matches('.'));
            Some(if knob.flag == Some(LOG_FORMAT) {
                flag.alias("logging-format")
            } else {
                flag
            })
        });
        let ignored = IGNORED.iter().map(|&(name, needs_value)| {
            go_style(name, needs_value)
                .short((name == "v").then_some('v'))
                .hide(true)
        });
        [config]
            .into_iter()
            .chain(settings)
            .chain(ignored)
            .collect()
    }

    /// Adds the flags given before or after a subcommand.
    pub fn add(&mut self, matches: &ArgMatches) {
        self.config = matches
            .get_one::<PathBuf>("config")
            .cloned()
            .or(self.config.take());
        for name in knobs().iter().filter_map(|knob| knob.flag) {
            let Some(text) = matches.get_many::<String>(name).and_then(Iterator::last) else {
                continue;
            };
            match name {
                // In HCCM this flag can turn routes off, but not on against the variable.
                "configure-cloud-routes" if bool::read(text) == Some(true) => None,
                LOG_FORMAT if text == "text" => self.values.insert(name, "plain".into()),
                _ => self.values.insert(name, text.clone()),
            };
        }
        self.ignored.extend(
            IGNORED
                .iter()
                .map(|(name, _)| *name)
                .filter(|name| matches.contains_id(name)),
        );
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
            match &parsed {
                Some((_, matches)) => flags.add(matches),
                None if word.starts_with("--") => {
                    unknown.extend(word.split('=').next().map(str::to_owned))
                }
                None => {}
            }
            rest = &rest[parsed.map_or(1, |(length, _)| length)..];
        }
        (flags, unknown)
    }
}

/// As in Go, a flag may repeat or have `_` for `-`, and a switch takes its value only after `=`.
fn go_style(name: &'static str, needs_value: bool) -> Arg {
    let with_underscores = name.contains('-').then(|| name.replace('-', "_"));
    let flag = Arg::new(name)
        .long(name)
        .aliases(with_underscores)
        .action(ArgAction::Append);
    if needs_value {
        flag.value_name("VALUE")
            .allow_hyphen_values(name == "controllers")
    } else {
        flag.value_name("BOOL")
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
    }
}
