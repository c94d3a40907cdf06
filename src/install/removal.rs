//! Plans `hccmd uninstall k3s`. Nothing here writes.

use std::path::Path;

use super::{
    Error, address, arguments,
    config::{self, CONFIG, Config},
    host::Host,
    k3s::{self, ADDRESS_DROP_IN, CONTROLLER_DROP_IN, ENDPOINT_DROP_IN, K3s, Role},
    managed,
    options::UninstallOptions,
    plan::{Plan, Step},
    robot, service, setup,
    token::TOKEN,
};

const CONFIG_DIRECTORY: &str = "/etc/hccmd";

pub fn plan(host: &Host, options: &UninstallOptions) -> Result<Plan, Error> {
    // A broken configuration must not stand in the way of its own removal.
    let config = Config::load(host).ok().flatten();
    let k3s = K3s::find(host, Role::Server, options.target.k3s_config.as_deref())?;
    let operators = k3s.operators_flags(host)?;
    let configured = config
        .and_then(|config| arguments::parse_absolute_path(&config.get(config::DATA_DIR)?).ok());
    let data_dir = match options.target.data_dir.clone().or(configured) {
        Some(path) => path,
        None => operators.data_dir()?,
    };
    let manifest = k3s::manifest_path(&data_dir);
    let drop_in = k3s.drop_in(CONTROLLER_DROP_IN);

    let mut plan = Plan::default();
    service::plan_removal(&mut plan, host)?;
    managed::plan_removal(&mut plan, host, &manifest)?;
    if plan.changes(&manifest) {
        plan.notes.push(
            "load balancers and routes stay at Hetzner, and hccmd's roles and bindings in the cluster".into(),
        );
    }
    if !options.keep_k3s_config {
        managed::plan_removal(&mut plan, host, &drop_in)?;
        managed::plan_removal(&mut plan, host, &k3s.drop_in(ENDPOINT_DROP_IN))?;
        let history = k3s.history(host, &data_dir, &operators);
        address::plan_removal(&mut plan, host, &k3s.drop_in(ADDRESS_DROP_IN), history)?;
        setup::plan_stray_drop_ins(&mut plan, host, &k3s, history)?;
    }
    if plan.changes(&drop_in) {
        plan.notes.push(
            "k3s needs a restart to go back to its own cloud controller; all servers must agree on \
             that"
                .into(),
        );
    }
    let files = [CONFIG, TOKEN, robot::USER_FILE, robot::PASSWORD_FILE];
    let present: Vec<&str> = files.into_iter().filter(|path| host.has(path)).collect();
    if present.is_empty() {
        return Ok(plan);
    }
    if options.purge {
        plan_purge(&mut plan, host, &present)?;
    } else {
        let kept = present.join(" and ");
        plan.notes
            .push(format!("kept {kept}; --purge deletes that too"));
    }
    Ok(plan)
}

fn plan_purge(plan: &mut Plan, host: &Host, present: &[&str]) -> Result<(), Error> {
    plan.steps
        .extend(present.iter().map(|path| Step::Remove(path.into())));
    if host.list(Path::new(CONFIG_DIRECTORY))?.len() == present.len() {
        plan.steps.push(Step::Remove(CONFIG_DIRECTORY.into()));
    }
    Ok(())
}
