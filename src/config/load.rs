//! Layers the file, the variables and the flags into one checked configuration.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    environment::Variables,
    error::{ConfigError, Origin},
    export::{self, Exported},
    file,
    flags::Flags,
    secret::{LoginSource, Secret, SecretSource},
    settings::{Knob, Settings, knobs},
};
use crate::text::{self, nearest, quoted};

pub const DEFAULT_FILE: &str = "/etc/hccmd/config.toml";
const DEFAULT_TOKEN_FILE: &str = "/etc/hccmd/token";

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

/// What the daemon runs with, and a command beside it would otherwise not know.
#[derive(Default)]
pub struct Beneath {
    pub leader: Exported,
    pub service_variables: Variables,
}

/// The inputs that stay the same for the life of the process.
#[derive(Clone)]
pub struct Sources {
    pub flags: Flags,
    pub variables: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub settings: Settings,
    pub token: SecretSource,
    /// `None` with Robot off, or on without credentials.
    pub robot_login: Option<LoginSource>,
    pub warnings: Vec<String>,
    /// A line for each flag that has no effect.
    pub notes: Vec<String>,
    pub origins: Origins,
}

/// Where each setting that is not at its default came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origins(BTreeMap<String, Origin>);

impl Origins {
    pub fn of(&self, key: &str) -> Option<String> {
        self.0.get(key).map(Origin::to_string)
    }

    /// Whether a file sets anything that the leader would publish.
    pub fn has_shared_file_setting(&self) -> bool {
        let is_in_file = |knob: &Knob| matches!(self.0.get(&knob.key), Some(Origin::File { .. }));
        knobs()
            .iter()
            .any(|knob| export::is_shared(knob) && is_in_file(knob))
    }

    /// The layers that set anything, weakest first.
    pub fn layers(&self) -> Vec<String> {
        let mut origins: Vec<&Origin> = self.0.values().collect();
        origins.sort();
        let layer = |origin: &Origin| match origin {
            Origin::Leader => origin.to_string(),
            Origin::File { path, .. } => path.display().to_string(),
            Origin::ServiceVariable(_) => super::environment::ENVIRONMENT_FILE.into(),
            Origin::Variable(_) => "variables".into(),
            Origin::Flag(_) => "flags".into(),
        };
        let mut layers: Vec<String> = origins.into_iter().map(layer).collect();
        layers.dedup();
        layers
    }

    /// Each setting's key, value and source.
    pub fn rows(&self, settings: &Settings) -> impl Iterator<Item = [String; 3]> {
        knobs().into_iter().map(|knob| {
            let source = self.of(&knob.key).unwrap_or_else(|| "default".into());
            [knob.key, text::hide_tokens(&(knob.show)(settings)), source]
        })
    }
}

impl Config {
    /// Whether a running daemon could not tell the two apart.
    pub fn acts_like(&self, other: &Self) -> bool {
        (&self.settings, &self.token, &self.robot_login)
            == (&other.settings, &other.token, &other.robot_login)
    }
}

impl Sources {
    pub fn of_process(flags: Flags) -> Self {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        Self {
            flags,
            variables: std::env::vars_os()
                .map(|(name, value)| (lossy(name), lossy(value)))
                .collect(),
        }
    }

    pub fn load(&self) -> Result<Config, ConfigError> {
        self.load_over(&Beneath::default())
    }

    pub fn load_over(&self, beneath: &Beneath) -> Result<Config, ConfigError> {
        let layers = self.layer(beneath, self.file_lines()?)?;
        let token = self.token(&layers)?;
        let robot_login = self.robot_login(&layers)?;
        let mut warnings = layers.warnings;
        warnings.extend(misspelt_variables(
            beneath
                .service_variables
                .keys()
                .chain(self.variables.keys()),
        ));
        let Settings {
            robot_enabled,
            robot_user,
            robot_user_file,
            ..
        } = &layers.settings;
        if !robot_enabled && (robot_user.is_some() || robot_user_file.is_some()) {
            warnings.push(
                "Robot's login has no effect without robot.enabled (ROBOT_ENABLED=true)".into(),
            );
        }
        Ok(Config {
            settings: layers.settings,
            token,
            robot_login,
            warnings,
            notes: self
                .flags
                .ignored
                .iter()
                .map(|flag| format!("--{flag} has no effect in hccmd"))
                .collect(),
            origins: Origins(layers.origins),
        })
    }

    /// For a command that needs no token.
    pub fn settings_over(&self, beneath: &Beneath) -> Result<Settings, ConfigError> {
        Ok(self.layer(beneath, self.file_lines()?)?.settings)
    }

    /// What the variables and flags alone set.
    pub fn settings_without_file(&self) -> Result<(Settings, Origins), ConfigError> {
        let layers = self.layer(&Beneath::default(), Vec::new())?;
        Ok((layers.settings, Origins(layers.origins)))
    }

    fn layer(&self, beneath: &Beneath, file: Vec<file::Line>) -> Result<Layers, ConfigError> {
        let knobs = knobs();
        let mut layers = Layers::default();
        layers.set_from_leader(&knobs, &beneath.leader);
        for line in file {
            layers.set_from_file(&knobs, line);
        }
        for knob in &knobs {
            if let Some((name, text)) = variable_of(knob, &self.variables) {
                layers.set(knob, text, Origin::Variable(name.into()));
            } else if let Some((name, text)) = variable_of(knob, &beneath.service_variables) {
                layers.set(knob, text, Origin::ServiceVariable(name.into()));
            }
            if let Some((flag, text)) = knob
                .flag
                .and_then(|flag| self.flags.values.get_key_value(flag))
            {
                layers.set(knob, text, Origin::Flag(flag));
            }
        }
        if layers.problems.is_empty() {
            layers.check_combinations();
        }
        if layers.problems.is_empty() {
            Ok(layers)
        } else {
            Err(ConfigError(layers.problems))
        }
    }

    fn file_lines(&self) -> Result<Vec<file::Line>, String> {
        let path = self
            .flags
            .config
            .as_deref()
            .unwrap_or(Path::new(DEFAULT_FILE));
        match text::read(path) {
            Ok(source) => file::parse(path, &source),
            Err(error)
                if error.kind() == io::ErrorKind::NotFound && self.flags.config.is_none() =>
            {
                Ok(Vec::new())
            }
            Err(error) => Err(format!(
                "cannot read the configuration file {}: {error}",
                path.display()
            )),
        }
    }

    fn credential(&self, name: &str) -> Option<SecretSource> {
        let path = Path::new(variable(&self.variables, "CREDENTIALS_DIRECTORY")?).join(name);
        path.exists().then_some(SecretSource::File(path))
    }

    fn token(&self, layers: &Layers) -> Result<SecretSource, String> {
        let settings = &layers.settings;
        let given = layers.secret("hetzner.token", &settings.token, &settings.token_file);
        let (origin, source) = given.unzip();
        let source = source
            .or_else(|| self.credential("hcloud-token"))
            .unwrap_or_else(|| SecretSource::File(DEFAULT_TOKEN_FILE.into()));
        match (source.read_token(), origin) {
            (Err(_), _) if settings.idle_without_token => Ok(source),
            (Err(cause), Some(origin)) => Err(format!("{origin}: {cause}")),
            (Err(cause), None) => Err(format!(
                "no Hetzner token: {cause}. Put the token there, or set hetzner.token_file or HCLOUD_TOKEN"
            )),
            (Ok(_), _) => Ok(source),
        }
    }

    fn robot_login(&self, layers: &Layers) -> Result<Option<LoginSource>, String> {
        let settings = &layers.settings;
        if !settings.robot_enabled {
            return Ok(None);
        }
        let user = layers.secret(
            "robot.user",
            &settings.robot_user,
            &settings.robot_user_file,
        );
        let password = layers.secret(
            "robot.password",
            &settings.robot_password,
            &settings.robot_password_file,
        );
        match (
            user.map(|given| given.1)
                .or_else(|| self.credential("robot-user")),
            password
                .map(|given| given.1)
                .or_else(|| self.credential("robot-password")),
        ) {
            (Some(user), Some(password)) => {
                let source = LoginSource { user, password };
                source
                    .read()
                    .map_err(|cause| format!("Robot's login: {cause}"))?;
                Ok(Some(source))
            }
            (None, None) => Ok(None),
            _ => Err(
                "Robot needs both a user and a password (ROBOT_USER, ROBOT_PASSWORD), or neither"
                    .into(),
            ),
        }
    }
}

fn variable<'a>(variables: &'a Variables, name: &str) -> Option<&'a str> {
    let text = text::clean(variables.get(name)?);
    let is_zero = text.trim_end_matches(['s', 'm', 'h']) == "0";
    let unset = text.is_empty()
        || is_zero
            && UNSET_WHEN_ZERO
                .iter()
                .any(|prefix| name.starts_with(prefix));
    (!unset).then_some(text)
}

/// The name under which a setting is among the variables, and its value.
fn variable_of<'a>(knob: &'a Knob, variables: &'a Variables) -> Option<(&'a str, &'a str)> {
    let alias = (knob.key == "robot.user").then_some(ROBOT_USER_ALIAS);
    let mut names = [knob.variable.as_str()].into_iter().chain(alias);
    names.find_map(|name| Some((name, variable(variables, name)?)))
}

fn misspelt_variables<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let knobs = knobs();
    let known = || {
        knobs
            .iter()
            .map(|knob| knob.variable.as_str())
            .chain(IGNORED_VARIABLES)
            .chain([ROBOT_USER_ALIAS])
    };
    let ours = [
        "HCCMD_",
        "HCLOUD_INSTANCES_",
        "HCLOUD_LOAD_BALANCER",
        "HCLOUD_NETWORK",
        "ROBOT_",
    ];
    names
        .filter(|name| {
            ours.iter().any(|prefix| name.starts_with(prefix)) && known().all(|k| k != *name)
        })
        .filter_map(|name| {
            Some(format!(
                "{name} is not a setting; did you mean {}?",
                nearest(name, known())?
            ))
        })
        .collect()
}

#[derive(Default)]
struct Layers {
    settings: Settings,
    origins: BTreeMap<String, Origin>,
    problems: Vec<String>,
    warnings: Vec<String>,
}

impl Layers {
    fn set(&mut self, knob: &Knob, text: &str, origin: Origin) {
        if let Err(expected) = (knob.set)(&mut self.settings, text) {
            // A URL can carry a password.
            let value = if knob.secret || text.contains('@') {
                "the value".into()
            } else {
                quoted(text)
            };
            self.problems.push(format!(
                "{origin}: {value} is not valid for {}: {expected}",
                knob.key
            ));
        }
        self.origins.insert(knob.key.clone(), origin);
    }

    /// A leader of another release may have settings that this one lacks, which is no reason to stop.
    fn set_from_leader(&mut self, knobs: &[Knob], published: &Exported) {
        for (key, text) in published {
            let knob = knobs
                .iter()
                .find(|knob| knob.key == *key && export::is_shared(knob));
            if knob.is_some_and(|knob| (knob.set)(&mut self.settings, text).is_ok()) {
                self.origins.insert(key.clone(), Origin::Leader);
            } else {
                self.warnings.push(format!(
                    "the leader's setting {} is left out; use the leader's release",
                    quoted(key)
                ));
            }
        }
    }

    fn set_from_file(&mut self, knobs: &[Knob], file::Line { key, text, origin }: file::Line) {
        let earlier = self
            .origins
            .get(&key)
            .filter(|origin| **origin != Origin::Leader);
        let problem = match (knobs.iter().find(|knob| knob.key == key), text, earlier) {
            (Some(_), _, Some(earlier)) => {
                format!("{key} is already set at {earlier}; keep one of the two")
            }
            (Some(knob), Some(text), None) => return self.set(knob, &text, origin),
            (Some(knob), None, None) => format!("{key} takes {}", knob.kind),
            (None, ..) => {
                let as_variable = knobs
                    .iter()
                    .find(|knob| key.ends_with(&knob.variable.to_lowercase()));
                let keys = knobs.iter().map(|knob| &knob.key);
                let best = as_variable
                    .map(|knob| &knob.key)
                    .or_else(|| nearest(&key, keys));
                format!(
                    "unknown key {}; did you mean {}?",
                    quoted(&key),
                    best.map_or("", String::as_str)
                )
            }
        };
        self.problems.push(format!("{origin}: {problem}"));
    }

    fn outranks(&self, key: &str, other: &str) -> bool {
        self.origins
            .get(key)
            .zip(self.origins.get(other))
            .is_some_and(|(a, b)| a.outranks(b))
    }

    /// The plain form wins, unless the file form comes from a stronger layer.
    fn secret(
        &self,
        key: &str,
        given: &Option<Secret>,
        file: &Option<PathBuf>,
    ) -> Option<(&Origin, SecretSource)> {
        let file_key = format!("{key}_file");
        match (given, file) {
            (Some(secret), _) if !self.outranks(&file_key, key) => {
                Some((self.origins.get(key)?, SecretSource::Given(secret.clone())))
            }
            (_, path) => Some((
                self.origins.get(&file_key)?,
                SecretSource::File(path.clone()?),
            )),
        }
    }

    fn check_combinations(&mut self) {
        const LOCATION: &str = "load_balancers.location";
        const ZONE: &str = "load_balancers.network_zone";
        let defaults = &self.settings.service_defaults;
        if defaults.location.is_some() && defaults.network_zone.is_some() {
            if self.outranks(ZONE, LOCATION) {
                self.settings.service_defaults.location = None;
            } else if !self.outranks(LOCATION, ZONE) {
                self.refuse(ZONE, &format!("set either {LOCATION} or {ZONE}, not both"));
            }
        }
        let Settings {
            lease_duration,
            renew_deadline,
            retry_period,
            ..
        } = self.settings;
        let ordered = [
            Duration::from_millis(99),
            retry_period.0,
            renew_deadline.0,
            lease_duration.0,
        ];
        if !ordered.is_sorted_by(|a, b| a < b) {
            let rule =
                "leader_election needs 100ms <= retry_period < renew_deadline < lease_duration";
            self.refuse("leader_election.", rule);
        }
        if self
            .settings
            .network
            .as_ref()
            .is_some_and(|name| text::hide_tokens(&name.0) != name.0)
        {
            self.refuse(
                "hetzner.network",
                "hetzner.network looks like a token; give the network's name or ID",
            );
        }
    }

    fn refuse(&mut self, key_prefix: &str, rule: &str) {
        let origins = self
            .origins
            .iter()
            .filter(|(key, _)| key.starts_with(key_prefix))
            .map(|(_, origin)| origin);
        self.problems
            .push(format!("{}: {rule}", text::join(origins)));
    }
}
