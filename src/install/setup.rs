//! Plans `hccmd install k3s`. Nothing here writes to the host.

use std::path::Path;

use super::{
    Error,
    address::{Addressing, Discovery},
    api_endpoint::{self, Certificate},
    arguments,
    config::{self, CONFIG, Config},
    controller::{self, Takeover},
    daemon::Daemon,
    host::Host,
    k3s::{
        self, ADDRESS_DROP_IN, CONTROLLER_DROP_IN, History, K3s, Role,
        flags::{self, Flags},
    },
    managed,
    options::InstallOptions,
    plan::Plan,
    server::Server,
    service::{self, Services},
    token::{self, TOKEN},
};
use crate::text::{has_token, value::Value};

pub fn plan(host: &Host, options: &InstallOptions) -> Result<Plan, Error> {
    if options.network.as_deref().is_some_and(has_token) {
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
    let given_data_dir = options.target.data_dir.as_ref();
    let data_dir = match given_data_dir.or(daemon.settings.data_dir.as_ref()) {
        Some(path) => arguments::parse_absolute_path(&path.to_string_lossy())
            .map_err(|_| Error::RelativeDataDir(path.display().to_string()))?,
        None => operators.data_dir()?,
    };
    let history = k3s.history(host, &data_dir, &operators);

    let mut plan = Plan::default();
    let mut token = None;
    if role == Role::Server {
        let server = Server {
            options,
            daemon: &daemon,
            operators: &operators,
            data_dir: &data_dir,
        };
        token = server.plan(&mut plan, host, config.as_ref())?;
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
    let settings = api_endpoint::settings(options, &daemon)?;
    let services = Services {
        daemon: role == Role::Server,
        agent: options.floating_ips || settings.keeps_api_endpoint(),
        data_dir: &data_dir,
    };
    service::plan_setup(&mut plan, host, &services)?;
    if role == Role::Server {
        if token.is_none() && settings.endpoint_floating_ip.is_some() {
            token = token::at_hand(host, settings.token_file.as_deref())?;
        }
        let certificate = Certificate {
            host,
            k3s: &k3s,
            history,
            settings: &settings,
            token,
            looks_afresh: !options.api_endpoint.is_empty(),
        };
        certificate.plan(&mut plan)?;
    } else if host.has(TOKEN) {
        plan.notes.push(format!(
            "an agent needs no {TOKEN}; `hccmd uninstall k3s --purge --keep-k3s-config` removes it \
             and the service"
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
            "k3s does not read {}; if this Node has the address in it, move it to {}, and else \
             delete it",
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
            "{} keeps its data in {}, not {}; correct k3s's data-dir, or `{}` in {CONFIG} and run \
             this again",
            unit.name,
            actual.display(),
            data_dir.display(),
            config::DATA_DIR
        ));
    }
    for (file, line) in &unit.misread {
        let stands_for_flag = flags::VARIABLES.iter().any(|(name, _)| *name == line.name);
        if stands_for_flag || line.name == "K3S_CONFIG_FILE" {
            plan.notes.push(line.advice(file));
        }
    }
}
