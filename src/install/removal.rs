//! Plans `hccmd uninstall k3s`. Nothing here writes.

use std::path::Path;

use super::config::{CONFIG, Config};
use super::host::Host;
use super::k3s::{self, DROP_IN, Role, Settings};
use super::plan::{Plan, Step};
use super::token::TOKEN;
use super::{Error, UninstallOptions, managed, service, setup};

const CONFIG_DIRECTORY: &str = "/etc/hccmd";

pub fn plan(host: &Host, options: &UninstallOptions) -> Result<Plan, Error> {
    // A broken configuration must not stand in the way of its own removal.
    let config = Config::load(host).ok().flatten();
    let k3s = Settings::read(host, Role::Server, "")?;
    let manifest = k3s::manifest_path(&setup::data_dir(&options.target, config.as_ref(), &k3s)?);

    let mut plan = Plan::default();
    service::plan_removal(&mut plan, host)?;
    managed::plan_removal(&mut plan, host, &manifest)?;
    if plan.changes(&manifest) {
        plan.notes.push(
            "load balancers and routes stay at Hetzner, and hccmd's roles and bindings in the cluster".into(),
        );
    }
    if !options.keep_k3s_config {
        managed::plan_removal(&mut plan, host, Path::new(DROP_IN))?;
    }
    if plan.changes(DROP_IN) {
        plan.notes.push(
            "k3s needs a restart to go back to its own cloud controller; all servers must agree on that"
                .into(),
        );
    }
    plan_config(&mut plan, host, options.purge)?;
    Ok(plan)
}

fn plan_config(plan: &mut Plan, host: &Host, purge: bool) -> Result<(), Error> {
    let present: Vec<_> = [CONFIG, TOKEN].into_iter().filter(|path| host.has(path)).collect();
    if present.is_empty() {
        return Ok(());
    }
    if !purge {
        plan.notes.push(format!("kept {}; --purge deletes that too", present.join(" and ")));
        return Ok(());
    }
    plan.steps.extend(present.iter().map(|path| Step::Remove(path.into())));
    if host.list(Path::new(CONFIG_DIRECTORY))?.len() == present.len() {
        plan.steps.push(Step::Remove(CONFIG_DIRECTORY.into()));
    }
    Ok(())
}
