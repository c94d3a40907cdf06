//! The settings that the commands judge with. They must be the daemon's, or the verdict is another
//! cluster's.

use std::{io, path::Path};

use super::connect::connect;
use crate::{
    clients::kubernetes::{credentials, election::published},
    config::{
        Beneath, Config, ConfigError, DEFAULT_FILE, Problem, Settings, Sources,
        environment::{self, ENVIRONMENT_FILE},
    },
    text,
};

/// What this machine's files, variables and flags say.
pub fn local(sources: &Sources) -> Result<Config, ConfigError> {
    load(sources, &on_this_host()?)
}

/// The same for a command that needs no token.
pub fn local_without_token(sources: &Sources) -> Result<Settings, ConfigError> {
    let mut settings = sources.settings_over(&on_this_host()?)?;
    default_to_kubectls_config(sources, &mut settings);
    Ok(settings)
}

/// On a host of the daemon its own files say it all. Anywhere else, what the leader has published
/// lies beneath.
pub async fn of_the_daemon(sources: &Sources) -> Result<Config, ConfigError> {
    let mut beneath = on_this_host()?;
    let mut config = load(sources, &beneath)?;
    let is_its_host = [DEFAULT_FILE, ENVIRONMENT_FILE]
        .iter()
        .any(|path| Path::new(path).exists());
    if is_its_host || config.origins.has_shared_file_setting() {
        return Ok(config);
    }
    // Whatever keeps us from the cluster is reported by the command itself.
    let Ok(connection) = connect(&config.settings).await else {
        return Ok(config);
    };
    match published::read(connection.client(None), &config.settings).await {
        Ok(Some(settings)) => {
            beneath.leader = settings;
            config = load(sources, &beneath)?;
        }
        Ok(None) => config
            .notes
            .push("no hccmd has published its settings in this cluster".into()),
        Err(cause) => config
            .notes
            .push(format!("cannot read the leader's settings: {cause}")),
    }
    if beneath.leader.contains_key("robot.enabled") && config.robot_login.is_none() {
        config.notes.push(
            "the leader uses Robot; without ROBOT_USER and ROBOT_PASSWORD, its Nodes are not judged".into(),
        );
    }
    Ok(config)
}

/// Where the settings came from, weakest first.
pub fn provenance(config: &Config) -> String {
    text::join(
        ["the defaults".to_owned()]
            .into_iter()
            .chain(config.origins.layers()),
    )
}

fn on_this_host() -> Result<Beneath, ConfigError> {
    match text::read(Path::new(ENVIRONMENT_FILE)) {
        Ok(file) => Ok(Beneath {
            service_variables: environment::parse(&file),
            ..Beneath::default()
        }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Beneath::default()),
        Err(error) => Err(Problem::ReadServiceVariables(error).into()),
    }
}

fn load(sources: &Sources, beneath: &Beneath) -> Result<Config, ConfigError> {
    let mut config = sources.load_over(beneath)?;
    default_to_kubectls_config(sources, &mut config.settings);
    Ok(config)
}

/// Where the host has no credentials of its own. The daemon never falls back to it: it is usually
/// an admin's.
fn default_to_kubectls_config(sources: &Sources, settings: &mut Settings) {
    if settings.kubeconfig.is_none() && credentials::find(settings).is_err() {
        let default = sources
            .variables
            .get("HOME")
            .map(|home| Path::new(home).join(".kube/config"));
        settings.kubeconfig = default.filter(|path| path.exists());
    }
}
