//! Reads the file, the variables and the flags into one checked configuration.

use std::{io, path::Path};

use super::{
    environment::Variables,
    error::{ConfigError, Problem, Warning},
    export::Exported,
    file,
    flags::Flags,
    knob::knobs,
    layers::Layers,
    origin::{Origin, Origins},
    secret::{Fetched, LoginSource, PASSWORD_KEY, SecretName, SecretSource, TOKEN_KEY, USER_KEY},
    settings::Settings,
    variables,
};
use crate::text;

pub const DEFAULT_FILE: &str = "/etc/hccmd/config.toml";
const DEFAULT_TOKEN_FILE: &str = "/etc/hccmd/token";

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
    pub variables: Variables,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub settings: Settings,
    pub token: SecretSource,
    /// `None` with Robot off, or on without credentials.
    pub robot_login: Option<LoginSource>,
    pub warnings: Vec<Warning>,
    /// A line for each flag that has no effect.
    pub notes: Vec<String>,
    pub origins: Origins,
}

impl Config {
    /// Whether a running daemon could not tell the two apart.
    pub fn acts_like(&self, other: &Self) -> bool {
        self.settings == other.settings
            && self.token == other.token
            && self.robot_login == other.robot_login
    }

    /// The Secret that the token or Robot's login comes from.
    pub fn secret_name(&self) -> Option<&SecretName> {
        let of_robot = || self.robot_login.as_ref()?.user.secret_name();
        self.token.secret_name().or_else(of_robot)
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
        warnings.extend(variables::misspelt(&beneath.service_variables));
        warnings.extend(variables::misspelt(&self.variables));
        let settings = layers.settings;
        let has_robot_user = settings.robot_user.is_some() || settings.robot_user_file.is_some();
        if has_robot_user && !settings.robot_enabled {
            warnings.push(Warning::UnusedRobotLogin);
        }
        let has_local_token = settings.token.is_some() || settings.token_file.is_some();
        if has_local_token && token.secret_name().is_some() {
            warnings.push(Warning::UnusedToken);
        }
        Ok(Config {
            settings,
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
            if let Some((name, text)) = variables::find(knob, &self.variables) {
                layers.set(knob, text, Origin::Variable(name.into()));
            } else if let Some((name, text)) = variables::find(knob, &beneath.service_variables) {
                layers.set(knob, text, Origin::ServiceVariable(name.into()));
            }
            if let Some(flag) = knob.flag
                && let Some(text) = self.flags.values.get(flag)
            {
                layers.set(knob, text, Origin::Flag(flag));
            }
        }
        layers.checked()
    }

    fn file_lines(&self) -> Result<Vec<file::Line>, Problem> {
        let named = self.flags.config.as_deref();
        let path = named.unwrap_or(Path::new(DEFAULT_FILE));
        match text::read(path) {
            Ok(source) => file::parse(path, &source),
            Err(error) if error.kind() == io::ErrorKind::NotFound && named.is_none() => {
                Ok(Vec::new())
            }
            Err(source) => Err(Problem::ReadFile {
                path: path.into(),
                source,
            }),
        }
    }

    fn systemd_credential(&self, name: &str) -> Option<SecretSource> {
        let directory = variables::value(&self.variables, "CREDENTIALS_DIRECTORY")?;
        let path = Path::new(directory).join(name);
        path.exists().then_some(SecretSource::File(path))
    }

    fn token(&self, layers: &Layers) -> Result<SecretSource, Problem> {
        let settings = &layers.settings;
        let given = layers.secret(
            "hetzner.token",
            settings.token.as_ref(),
            settings.token_file.as_deref(),
        );
        let (origin, token) = given.unzip();
        if let Some(name) = &settings.token_secret {
            let of_secret = layers.origins.get("hetzner.token_secret");
            let mut rivals = origin.iter().zip(of_secret);
            if !rivals.any(|(given, secret)| given.outranks(secret)) {
                return Ok(SecretSource::Key(name.clone(), TOKEN_KEY));
            }
        }
        let token = token
            .or_else(|| self.systemd_credential("hcloud-token"))
            .unwrap_or_else(|| SecretSource::File(DEFAULT_TOKEN_FILE.into()));
        match token.read_token(&Fetched::default()) {
            Err(source) if !settings.idle_without_token => Err(match origin.cloned() {
                Some(origin) => Problem::ReadToken { origin, source },
                None => Problem::NoToken(source),
            }),
            _ => Ok(token),
        }
    }

    fn robot_login(&self, layers: &Layers) -> Result<Option<LoginSource>, Problem> {
        let settings = &layers.settings;
        if !settings.robot_enabled {
            return Ok(None);
        }
        let user = layers
            .secret(
                "robot.user",
                settings.robot_user.as_ref(),
                settings.robot_user_file.as_deref(),
            )
            .map(|(_, source)| source)
            .or_else(|| self.systemd_credential("robot-user"));
        let password = layers
            .secret(
                "robot.password",
                settings.robot_password.as_ref(),
                settings.robot_password_file.as_deref(),
            )
            .map(|(_, source)| source)
            .or_else(|| self.systemd_credential("robot-password"));
        match (user, password) {
            (Some(user), Some(password)) => {
                let login = LoginSource { user, password };
                login
                    .read(&Fetched::default())
                    .map_err(Problem::ReadRobotLogin)?;
                Ok(Some(login))
            }
            (None, None) => Ok(settings.token_secret.as_ref().map(|name| LoginSource {
                user: SecretSource::Key(name.clone(), USER_KEY),
                password: SecretSource::Key(name.clone(), PASSWORD_KEY),
            })),
            _ => Err(Problem::HalfRobotLogin),
        }
    }
}
