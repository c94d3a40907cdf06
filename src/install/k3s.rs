//! What k3s on this host is told, by its configuration files and by the command line in its unit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ipnet::Ipv4Net;
use serde_json::Value;

use super::host::Host;
use super::{Error, config};

/// Sorts late, so that it adds to the operator's lists instead of being replaced by them.
pub const DROP_IN: &str = "/etc/rancher/k3s/config.yaml.d/90-hccmd.yaml";
pub const DEFAULT_DATA_DIR: &str = "/var/lib/rancher/k3s";

const MAIN_CONFIG: &str = "/etc/rancher/k3s/config.yaml";
const DROP_IN_DIRECTORY: &str = "/etc/rancher/k3s/config.yaml.d";
const DEFAULT_POD_RANGE: &str = "10.42.0.0/16";

const AGENT_DROP_IN: &str = "\
kubelet-arg+:
  - cloud-provider=external
";
const SERVER_DROP_IN: &str = "\
disable-cloud-controller: true
disable+:
  - servicelb
kubelet-arg+:
  - cloud-provider=external
";

pub fn manifest_path(data_dir: &Path) -> PathBuf {
    data_dir.join("server/manifests/hccmd.yaml")
}

#[derive(Clone, Copy)]
pub enum Role {
    Server,
    Agent,
}

impl Role {
    /// The role that k3s has on this host, if its units leave no doubt.
    pub fn installed(host: &Host) -> Result<Option<Self>, Error> {
        Ok(match (host.read_text(Self::Server.unit_path())?, host.has(Self::Agent.unit_path())) {
            // Hand-made units sometimes run an agent under the server's name.
            (Some(unit), _) if start_command(&unit).get(1).is_some_and(|verb| verb == "agent") => {
                Some(Self::Agent)
            }
            (Some(_), false) => Some(Self::Server),
            (None, true) => Some(Self::Agent),
            _ => None,
        })
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Server => "k3s.service",
            Self::Agent => "k3s-agent.service",
        }
    }

    fn unit_path(self) -> PathBuf {
        Path::new("/etc/systemd/system").join(self.unit())
    }

    pub fn drop_in(self) -> &'static str {
        match self {
            Self::Server => SERVER_DROP_IN,
            Self::Agent => AGENT_DROP_IN,
        }
    }

    /// The drop-in's effect, as flags and a value that each must include.
    fn requirements(self) -> &'static [(&'static str, &'static str)] {
        const KUBELET: (&str, &str) = ("kubelet-arg", "cloud-provider=external");
        match self {
            Self::Server => &[("disable-cloud-controller", "true"), ("disable", "servicelb"), KUBELET],
            Self::Agent => &[KUBELET],
        }
    }
}

type Flags = BTreeMap<String, Vec<String>>;

pub struct Settings {
    role: Role,
    flags: Flags,
}

impl Settings {
    /// Reads the settings as they would be if our drop-in held the given text.
    pub fn read(host: &Host, role: Role, drop_in: &str) -> Result<Self, Error> {
        let mut drop_ins = host.list(Path::new(DROP_IN_DIRECTORY))?;
        drop_ins.retain(|path| path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml"));
        drop_ins.push(DROP_IN.into());
        drop_ins.sort();
        drop_ins.dedup();

        let mut flags = Flags::new();
        for path in [PathBuf::from(MAIN_CONFIG)].into_iter().chain(drop_ins) {
            let text = if path == Path::new(DROP_IN) { Some(drop_in.into()) } else { host.read_text(&path)? };
            merge_yaml(&mut flags, &text.unwrap_or_default()).map_err(|error| Error::Syntax {
                path: host.locate(&path),
                line: error.location().map(|location| location.line()),
            })?;
        }
        // A flag replaces whatever the files say, lists included.
        flags.extend(command_line(&host.read_text(role.unit_path())?.unwrap_or_default()));
        Ok(Self { role, flags })
    }

    pub fn data_dir(&self) -> Result<PathBuf, Error> {
        let text = self.values("data-dir").last().map_or(DEFAULT_DATA_DIR, String::as_str);
        config::parse_data_dir(text).map_err(|_| Error::RelativeDataDir(text.into()))
    }

    /// Hetzner routes only IPv4, so of a dual-stack pair that range counts.
    pub fn pod_range(&self) -> Result<Ipv4Net, Error> {
        let ranges = self.values("cluster-cidr").join(",");
        let ranges = if ranges.is_empty() { DEFAULT_POD_RANGE } else { &ranges };
        let first = ranges.split(',').find_map(|range| config::parse_pod_range(range).ok());
        first.ok_or_else(|| Error::NoPodRange(ranges.into()))
    }

    /// The flags that k3s needs for hccmd, and lacks.
    pub fn missing_flags(&self) -> Vec<String> {
        let includes = |name, wanted| {
            let mut items = self.values(name).iter().flat_map(|value| value.split(','));
            items.any(|item| item.trim().trim_start_matches("--") == wanted)
        };
        let missing = self.role.requirements().iter().filter(|(name, value)| !includes(name, *value));
        missing.map(|(name, value)| format!("--{name}={value}")).collect()
    }

    fn values(&self, name: &str) -> &[String] {
        self.flags.get(name).map_or(&[], Vec::as_slice)
    }
}

pub fn merge_yaml(flags: &mut Flags, text: &str) -> Result<(), Box<serde_saphyr::Error>> {
    let options = serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins };
    let file: Option<BTreeMap<String, Value>> = serde_saphyr::from_str_with_options(text, options)?;
    for (key, value) in file.unwrap_or_default() {
        let values = flags.entry(key.trim_end_matches('+').into()).or_default();
        if !key.ends_with('+') {
            values.clear();
        }
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let items = items.iter().filter(|item| !item.is_null());
        values.extend(items.map(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned)));
    }
    Ok(())
}

/// The words of `ExecStart=`, which k3s's install script writes quoted, one to a continued line.
fn start_command(unit: &str) -> Vec<String> {
    let unit = unit.replace("\\\n", " ");
    let command = unit.lines().rev().find_map(|line| line.trim().strip_prefix("ExecStart="));
    command.unwrap_or_default().split_whitespace().map(|word| word.replace(['\'', '"'], "")).collect()
}

pub fn command_line(unit: &str) -> Flags {
    let mut words = start_command(unit).into_iter().peekable();
    let mut flags = Flags::new();
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            continue;
        }
        let flag = word.trim_start_matches('-');
        let (name, value) = match flag.split_once('=') {
            Some((name, value)) => (name, value.into()),
            None => (flag, words.next_if(|next| !next.starts_with('-')).unwrap_or_else(|| "true".into())),
        };
        flags.entry(if name == "d" { "data-dir" } else { name }.into()).or_default().push(value);
    }
    flags
}
