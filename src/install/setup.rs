//! Plans `hccmd install k3s`. Nothing here writes.

use std::path::{Path, PathBuf};

use super::config::{self, CONFIG, Config, Setting};
use super::host::Host;
use super::k3s::{self, DROP_IN, Role, Settings};
use super::plan::{Plan, Step};
use super::token::{self, TOKEN};
use super::{Error, InstallOptions, Target, managed, service};

const MANIFEST: &str = include_str!("../../k3s-manifests/hccmd.yaml");

pub fn plan(host: &Host, options: &InstallOptions) -> Result<Plan, Error> {
    let role = role(host, options)?;
    let k3s = Settings::read(host, role, "")?;
    let config = Config::load(host)?;
    let data_dir = data_dir(&options.target, config.as_ref(), &k3s)?;

    let mut plan = Plan::default();
    managed::plan_write(&mut plan, host, Path::new(DROP_IN), role.drop_in())?;
    if let Role::Server = role {
        plan_token(&mut plan, host, options, config.as_ref())?;
        let settings = settings(options, config.as_ref(), &k3s, &data_dir)?;
        match &config {
            Some(config) => settings.iter().try_for_each(|setting| config.require(setting))?,
            None => plan.steps.push(Step::write(CONFIG, config::render(&settings), 0o644)),
        }
        plan_manifest(&mut plan, host, &data_dir)?;
        service::plan_setup(&mut plan, host)?;
    }
    note_overridden_flags(&mut plan, host, role)?;
    if !k3s.missing_flags().is_empty() {
        note_restart(&mut plan, host, role, &data_dir);
    }
    Ok(plan)
}

pub fn data_dir(target: &Target, config: Option<&Config>, k3s: &Settings) -> Result<PathBuf, Error> {
    let configured = || config::parse_data_dir(&config?.get(config::DATA_DIR)?).ok();
    target.data_dir.clone().or_else(configured).map_or_else(|| k3s.data_dir(), Ok)
}

/// A mix-up would put the token on an agent, or leave a server without a controller.
fn role(host: &Host, options: &InstallOptions) -> Result<Role, Error> {
    match (options.agent, Role::installed(host)?) {
        (false, Some(Role::Agent)) => Err(Error::HostIsAgent),
        (true, Some(Role::Server)) => Err(Error::HostIsServer),
        (true, _) => Ok(Role::Agent),
        (false, _) => Ok(Role::Server),
    }
}

fn plan_token(
    plan: &mut Plan,
    host: &Host,
    options: &InstallOptions,
    config: Option<&Config>,
) -> Result<(), Error> {
    let configured_file = config.and_then(|config| config.get(config::TOKEN_FILE));
    let Some(token) = token::obtain(options.token_file.as_deref())? else {
        match (host.has(TOKEN) || configured_file.is_some(), config) {
            (true, _) => {}
            (false, None) => return Err(Error::NoToken),
            (false, Some(_)) => plan.notes.push(format!(
                "there is no {TOKEN}; hccmd needs that file, or the systemd credential hcloud-token"
            )),
        }
        return Ok(());
    };
    if let (Some(config), Some(_)) = (config, configured_file) {
        // Otherwise the daemon would ignore the token just given.
        config.require(&(config::TOKEN_FILE, TOKEN.into()))?;
    }
    token::plan_write(plan, host, &token)
}

/// What the configuration must say: all that was asked for, and what the daemon cannot find alone.
fn settings(
    options: &InstallOptions,
    config: Option<&Config>,
    k3s: &Settings,
    data_dir: &Path,
) -> Result<Vec<Setting>, Error> {
    let mut settings = Vec::new();
    settings.extend(options.cluster_name.clone().map(|name| (config::CLUSTER_NAME, name)));
    settings.extend(options.network.clone().map(|network| (config::NETWORK, network)));
    match options.cluster_cidr {
        Some(range) => settings.push((config::CLUSTER_CIDR, range.to_string())),
        None if options.network.is_some() && !config.is_some_and(Config::settles_routes) => {
            settings.push((config::CLUSTER_CIDR, k3s.pod_range()?.to_string()));
        }
        None => {}
    }
    if data_dir != Path::new(k3s::DEFAULT_DATA_DIR) {
        settings.push((config::DATA_DIR, data_dir.display().to_string()));
    }
    Ok(settings)
}

fn plan_manifest(plan: &mut Plan, host: &Host, data_dir: &Path) -> Result<(), Error> {
    // k3s will put its keys here.
    let server = data_dir.join("server");
    if !host.has(&server) {
        plan.steps.push(Step::CreatePrivateDirectory(server));
    }
    managed::plan_write(plan, host, &k3s::manifest_path(data_dir), MANIFEST)
}

fn note_overridden_flags(plan: &mut Plan, host: &Host, role: Role) -> Result<(), Error> {
    let drop_in = if plan.changes(DROP_IN) { Some(role.drop_in().into()) } else { host.read_text(DROP_IN)? };
    let missing = Settings::read(host, role, &drop_in.unwrap_or_default())?.missing_flags();
    if !missing.is_empty() {
        plan.notes.push(format!(
            "k3s still lacks {}, because its command line or a file of yours overrides {DROP_IN}; add that \
             there, and restart k3s",
            missing.join(" ")
        ));
    }
    Ok(())
}

fn note_restart(plan: &mut Plan, host: &Host, role: Role, data_dir: &Path) {
    let started = service::started_at(host, role.unit());
    let stale = if plan.changes(DROP_IN) {
        started.is_some()
            || host.has(data_dir.join("server/cred"))
            || host.has(data_dir.join("agent/containerd"))
    } else {
        started.is_some() && started < host.modified(DROP_IN)
    };
    if stale {
        plan.notes
            .push(format!("k3s needs a restart to read {DROP_IN}: run `systemctl restart {}`", role.unit()));
        plan.notes.push(
            "a Node whose providerID starts with k3s:// keeps it; delete that Node just before the restart, \
             so that it registers again"
                .into(),
        );
    }
}
