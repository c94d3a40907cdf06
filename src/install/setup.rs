//! Plans `hccmd install k3s`. Nothing here writes.

use std::path::Path;

use super::{
    Error, InstallOptions,
    address::{Addressing, Discovery},
    config::{self, CONFIG, Config, Entries},
    controller::{self, Takeover},
    daemon::Daemon,
    host::Host,
    k3s::{
        self, ADDRESS_DROP_IN, CONTROLLER_DROP_IN, History, K3s, Role,
        flags::{self, Flags, Stack},
    },
    managed,
    plan::{Plan, Step},
    robot, service,
    token::{self, TOKEN},
};
use crate::{
    config::AddressFamily,
    text::{self, value::Value},
};

const MANIFEST: &str = include_str!("../../k3s-manifests/hccmd.yaml");

pub fn plan(host: &Host, options: &InstallOptions) -> Result<Plan, Error> {
    if options
        .network
        .as_ref()
        .is_some_and(|name| text::hide_tokens(name) != *name)
    {
        return Err(Error::TokenAsSetting("--network".into()));
    }
    let role = if options.agent {
        Role::Agent
    } else {
        Role::Server
    };
    let k3s = K3s::find(host, role, options.target.k3s_config.as_deref())?;
    check_role(&k3s, role)?;
    let operators = k3s.operators_flags(host)?;
    let config = Config::load(host)?;
    let daemon = match role {
        Role::Server => Daemon::of_server(host, config.as_ref())?,
        Role::Agent => Daemon::of_agent()?,
    };
    let data_dir = match options
        .target
        .data_dir
        .as_ref()
        .or(daemon.settings.data_dir.as_ref())
    {
        Some(path) => config::parse_absolute_path(&path.to_string_lossy())
            .map_err(|_| Error::RelativeDataDir(path.display().to_string()))?,
        None => operators.data_dir()?,
    };
    let history = k3s.history(host, &data_dir, &operators);

    let mut plan = Plan::default();
    if role == Role::Server {
        plan_token(&mut plan, host, options, config.as_ref())?;
        let server = Server {
            options,
            daemon: &daemon,
            operators: &operators,
            data_dir: &data_dir,
        };
        server.plan_config(&mut plan, host, config.as_ref())?;
        plan_manifest(&mut plan, host, &data_dir)?;
    }

    let network = options
        .network
        .clone()
        .or_else(|| daemon.settings.network.as_ref().map(Value::show));
    let discovery = Discovery {
        host,
        settings: &daemon.lookup,
        network: network.as_deref(),
        patience: options.patience(host),
    };
    Addressing {
        host,
        k3s: &k3s,
        role,
        history,
        options: &options.address,
        operators: &operators,
        discovery,
    }
    .plan(&mut plan)?;

    let takeover = match role {
        Role::Agent => Takeover::Agent,
        Role::Server if daemon.settings.serves_load_balancers() => Takeover::NodesAndServices,
        Role::Server => Takeover::Nodes,
    };
    controller::plan(&mut plan, host, &k3s, takeover, history)?;
    plan_stray_drop_ins(&mut plan, host, &k3s, history)?;
    note_doubts(&mut plan, &k3s, &operators, &data_dir);
    if role == Role::Server {
        service::plan_setup(&mut plan, host)?;
    } else if host.has(TOKEN) {
        plan.notes.push(format!(
            "an agent needs no {TOKEN}; `hccmd uninstall k3s --purge --keep-k3s-config` removes it and the \
             service"
        ));
    }
    Ok(plan)
}

/// A mix-up would put the token on an agent, or leave a server without a controller.
fn check_role(k3s: &K3s, asked: Role) -> Result<(), Error> {
    match &k3s.unit {
        Some(unit) if unit.role == asked => Ok(()),
        Some(unit) if unit.role == Role::Agent => Err(Error::HostIsAgent(unit.name.clone())),
        Some(unit) => Err(Error::HostIsServer(unit.name.clone())),
        None => Ok(()),
    }
}

/// Removes what an install left in the default place, before it was known that k3s reads another.
pub fn plan_stray_drop_ins(
    plan: &mut Plan,
    host: &Host,
    k3s: &K3s,
    history: History,
) -> Result<(), Error> {
    let directory = k3s::drop_in_directory(k3s::DEFAULT_CONFIG);
    let is_read = host.is_same(&directory, &k3s::drop_in_directory(&k3s.config_file));
    if is_read {
        return Ok(());
    }
    managed::plan_removal(plan, host, &directory.join(CONTROLLER_DROP_IN))?;
    let address = directory.join(ADDRESS_DROP_IN);
    if history == History::NeverRan {
        return managed::plan_removal(plan, host, &address);
    }
    // Whether k3s ever read it cannot be told from here.
    if host.has(&address) {
        plan.notes.push(format!(
            "k3s does not read {}; if this Node has the address in it, move it to {}, and else delete it",
            address.display(),
            k3s.drop_in(ADDRESS_DROP_IN).display()
        ));
    }
    Ok(())
}

fn note_doubts(plan: &mut Plan, k3s: &K3s, operators: &Flags, data_dir: &Path) {
    let Some(unit) = &k3s.unit else { return };
    if let Ok(actual) = operators.data_dir()
        && actual != data_dir
    {
        plan.notes.push(format!(
            "{} keeps its data in {}, not {}; correct k3s's data-dir, or `{}` in {CONFIG} and run this again",
            unit.name,
            actual.display(),
            data_dir.display(),
            config::DATA_DIR
        ));
    }
    for (file, line) in &unit.misread {
        if line.name == "K3S_CONFIG_FILE"
            || flags::VARIABLES.iter().any(|(name, _)| *name == line.name)
        {
            plan.notes.push(line.advice(file));
        }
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
        config.require(config::TOKEN_FILE, TOKEN)?;
    }
    token::plan_write(plan, host, &token)
}

struct Server<'a> {
    options: &'a InstallOptions,
    daemon: &'a Daemon,
    operators: &'a Flags,
    data_dir: &'a Path,
}

impl Server<'_> {
    fn plan_config(
        &self,
        plan: &mut Plan,
        host: &Host,
        config: Option<&Config>,
    ) -> Result<(), Error> {
        let mut entries = self.required(config)?;
        let login = robot::plan_login(plan, host, config)?;
        if !login.is_empty() && !self.daemon.settings.robot_enabled {
            plan.notes.push(format!(
                "Robot's login is unused until `robot.enabled = true` is set in {CONFIG}"
            ));
        }

        if let Some(family) = self.family_of_pods()
            && ![family, AddressFamily::DualStack].contains(&self.daemon.settings.address_family)
        {
            if config.is_none() && !self.daemon.is_set(config::ADDRESS_FAMILY) {
                entries.insert(config::ADDRESS_FAMILY.into(), family.show());
            } else {
                plan.notes.push(format!(
                    "k3s's cluster-cidr has IPv6, and k3s exits on a Node that lacks the addresses for it; \
                     set `{} = \"{}\"` in {CONFIG}",
                    config::ADDRESS_FAMILY,
                    family.show()
                ));
            }
        }

        if let Some(config) = config {
            self.daemon.note_unsaved(&mut plan.notes);
            return entries
                .iter()
                .try_for_each(|(key, value)| config.require(key, value));
        }
        entries.extend(login);
        self.daemon.save(&mut entries, &mut plan.notes);
        plan.steps
            .push(Step::write(CONFIG, config::render(&entries), 0o644));
        Ok(())
    }

    /// What the configuration must say: all that the flags ask for, and what the daemon cannot find alone.
    fn required(&self, config: Option<&Config>) -> Result<Entries, Error> {
        let options = self.options;
        let settings = &self.daemon.settings;
        let mut entries = Entries::new();
        entries.extend(
            options
                .cluster_name
                .clone()
                .map(|name| (config::CLUSTER_NAME.into(), name)),
        );
        entries.extend(
            options
                .network
                .clone()
                .map(|network| (config::NETWORK.into(), network)),
        );

        let sets_network =
            options.network.is_some() || config.is_none() && settings.network.is_some();
        let lacks_pod_range = settings.routes_enabled && !self.daemon.is_set(config::CLUSTER_CIDR);
        let pod_range = match options.cluster_cidr {
            None if sets_network && lacks_pod_range => Some(self.operators.pod_range()?),
            given => given,
        };
        entries.extend(pod_range.map(|range| (config::CLUSTER_CIDR.into(), range.to_string())));

        let is_known = config.is_some() && settings.data_dir.as_deref() == Some(self.data_dir);
        if self.data_dir != Path::new(k3s::DEFAULT_DATA_DIR) && !is_known {
            entries.insert(config::DATA_DIR.into(), self.data_dir.display().to_string());
        }
        Ok(entries)
    }

    /// `None` where the default serves.
    fn family_of_pods(&self) -> Option<AddressFamily> {
        match self.operators.stack() {
            Some(Stack::Ipv4ThenIpv6 | Stack::Ipv6ThenIpv4) => Some(AddressFamily::DualStack),
            Some(Stack::Ipv6) => Some(AddressFamily::Ipv6),
            None if self.options.address.dual_stack => Some(AddressFamily::DualStack),
            None | Some(Stack::Ipv4) => None,
        }
    }
}

fn plan_manifest(plan: &mut Plan, host: &Host, data_dir: &Path) -> Result<(), Error> {
    // k3s will put its keys here.
    let server = data_dir.join("server");
    if !host.has(&server) {
        plan.steps.push(Step::CreatePrivateDirectory(server));
    }
    managed::plan_write(plan, host, &k3s::manifest_path(data_dir), MANIFEST)
}
