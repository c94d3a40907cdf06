//! hccmd's binary and units, and the systemd that runs them.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{
    Error,
    config::CONFIG,
    error::SystemctlFailure,
    host::Host,
    k3s::DEFAULT_DATA_DIR,
    managed::{self, Ownership},
    plan::{Plan, Step},
    robot,
    token::TOKEN,
};

const PACKAGED_BINARY: &str = "/usr/bin/hccmd";
const LOCAL_BINARY: &str = "/usr/local/bin/hccmd";
const AGENT_DROP_IN: &str = "/etc/systemd/system/hccmd-agent.service.d/data-dir.conf";

struct Unit {
    name: &'static str,
    text: &'static str,
    /// The files whose change takes a restart, beside the binary and the unit.
    inputs: &'static [&'static str],
}

const DAEMON: Unit = Unit {
    name: "hccmd",
    text: include_str!("../../systemd/hccmd.service"),
    inputs: &[CONFIG, TOKEN, robot::USER_FILE, robot::PASSWORD_FILE],
};
const AGENT: Unit = Unit {
    name: "hccmd-agent",
    text: include_str!("../../systemd/hccmd-agent.service"),
    inputs: &[AGENT_DROP_IN],
};

/// What a host is to run. An agent that is set up already stays.
pub struct Services<'a> {
    pub daemon: bool,
    pub agent: bool,
    pub data_dir: &'a Path,
}

impl Unit {
    fn file_in(&self, directory: &str) -> PathBuf {
        Path::new(directory).join(format!("{}.service", self.name))
    }

    fn packaged(&self) -> PathBuf {
        self.file_in("/usr/lib/systemd/system")
    }

    fn local(&self) -> PathBuf {
        self.file_in("/etc/systemd/system")
    }

    fn enabling_link(&self) -> PathBuf {
        self.file_in("/etc/systemd/system/multi-user.target.wants")
    }

    fn command(&self, verb: &str) -> Step {
        Step::Systemctl(vec![verb.into(), format!("{}.service", self.name)])
    }

    fn is_active(&self) -> bool {
        systemctl(&["is-active".into(), "--quiet".into(), self.name.into()]).is_ok()
    }

    fn plan_files(&self, plan: &mut Plan, host: &Host) -> Result<(), Error> {
        let local = self.local();
        let is_packaged = is_packaged(host);
        if !is_packaged {
            let text = self.text.replace(PACKAGED_BINARY, LOCAL_BINARY);
            managed::plan_write(plan, host, &local, &text)?;
        }
        let stays_local = !is_packaged || host.has(&local) && !plan.changes(&local);
        let target = if stays_local {
            local.clone()
        } else {
            self.packaged()
        };
        let path = self.enabling_link();
        let has_moved = plan.changes(&local) && host.link_target(&path).as_ref() != Some(&target);
        if !host.has(&path) || has_moved {
            plan.steps.push(Step::Link { path, target });
        }
        Ok(())
    }

    fn needs_restart(&self, plan: &Plan) -> bool {
        let mut inputs = self.inputs.iter().chain([&LOCAL_BINARY]);
        inputs.any(|path| plan.changes(path)) || plan.changes(self.local()) || !self.is_active()
    }
}

/// Comes after the configuration and token in the plan, as it restarts the service for them.
pub fn plan_setup(plan: &mut Plan, host: &Host, services: &Services<'_>) -> Result<(), Error> {
    let mut units = Vec::new();
    if services.daemon {
        units.push(&DAEMON);
    }
    if services.agent || host.has(AGENT.enabling_link()) {
        units.push(&AGENT);
        plan_agent_drop_in(plan, host, services.data_dir)?;
    }
    if units.is_empty() {
        return Ok(());
    }
    if is_packaged(host) {
        // What an earlier install left would shadow the package.
        plan_local_removal(plan, host)?;
    } else {
        plan_binary(plan, host)?;
    }
    for unit in &units {
        unit.plan_files(plan, host)?;
    }

    if !systemd_runs(host) {
        plan.notes
            .push("systemd is not running on this system; it starts hccmd at the next boot".into());
        return Ok(());
    }
    units.retain(|unit| unit.needs_restart(plan));
    if !units.is_empty() {
        plan.steps
            .push(Step::Systemctl(vec!["daemon-reload".into()]));
    }
    for unit in units {
        plan.steps.push(unit.command("restart"));
        plan.notes.push(format!(
            "`systemctl status {}` shows what it is doing or waiting for",
            unit.name
        ));
    }
    Ok(())
}

/// The agent reads no configuration, so its unit says where k3s keeps its data.
fn plan_agent_drop_in(plan: &mut Plan, host: &Host, data_dir: &Path) -> Result<(), Error> {
    let path = Path::new(AGENT_DROP_IN);
    if data_dir == Path::new(DEFAULT_DATA_DIR) {
        return managed::plan_removal(plan, host, path);
    }
    // systemd reads C's escapes between quotes, and takes `%` for the start of a specifier.
    let quoted = |text: String| serde_json::Value::from(text).to_string().replace('%', "%%");
    let directory = data_dir.display();
    let text = format!(
        "[Service]\nEnvironment={}\nInaccessiblePaths={}\n",
        quoted(format!(
            "HCCMD_AGENT_KUBECONFIG={directory}/agent/kubelet.kubeconfig"
        )),
        quoted(format!("-{directory}/server"))
    );
    managed::plan_write(plan, host, path, &text)
}

pub fn plan_removal(plan: &mut Plan, host: &Host) -> Result<(), Error> {
    let live = systemd_runs(host);
    if host.has(AGENT.enabling_link()) {
        plan.notes.push(
            "this host answers for its Floating and alias IPs until its next boot, and they stay \
             at Hetzner"
                .into(),
        );
    }
    for unit in [DAEMON, AGENT] {
        let link = unit.enabling_link();
        let installed = host.has(unit.local()) || host.has(unit.packaged());
        // An enabled service that is not active may be about to restart.
        if live && installed && (host.has(&link) || unit.is_active()) {
            plan.steps.push(unit.command("stop"));
        }
        if host.has(&link) {
            plan.steps.push(Step::Remove(link));
        }
    }
    plan_local_removal(plan, host)?;
    managed::plan_removal(plan, host, Path::new(AGENT_DROP_IN))?;
    let is_changed = |unit: &Unit| plan.changes(unit.local()) || plan.changes(unit.enabling_link());
    if live && [DAEMON, AGENT].iter().any(is_changed) {
        plan.steps
            .push(Step::Systemctl(vec!["daemon-reload".into()]));
    }
    if is_packaged(host) {
        plan.notes.push(format!(
            "{PACKAGED_BINARY} belongs to a package; remove it with apt or dnf"
        ));
    }
    Ok(())
}

fn plan_binary(plan: &mut Plan, host: &Host) -> Result<(), Error> {
    // Unlike the path it was started by, this still reads after the file is replaced or deleted.
    let path = "/proc/self/exe";
    let running = std::fs::read(path).map_err(|source| Error::Io {
        action: "read",
        path: path.into(),
        source,
    })?;
    if host
        .read(LOCAL_BINARY)?
        .is_some_and(|present| present == running)
    {
        return Ok(());
    }
    let units = local_units(host)?;
    let installed_before = units.contains(&Ownership::Ours) || units.contains(&Ownership::Edited);
    if host.has(LOCAL_BINARY) && !installed_before {
        return Err(Error::BinaryConflict(host.locate(LOCAL_BINARY)));
    }
    plan.steps.push(Step::write(LOCAL_BINARY, running, 0o755));
    Ok(())
}

fn local_units(host: &Host) -> Result<[Ownership; 2], Error> {
    Ok([
        managed::ownership(host, &DAEMON.local())?,
        managed::ownership(host, &AGENT.local())?,
    ])
}

/// The binary goes only with the units: one that the operator keeps still needs it.
fn plan_local_removal(plan: &mut Plan, host: &Host) -> Result<(), Error> {
    let units = local_units(host)?;
    let all_go = units
        .iter()
        .all(|one| matches!(one, Ownership::Ours | Ownership::Absent));
    if all_go && units.contains(&Ownership::Ours) && host.has(LOCAL_BINARY) {
        plan.steps.push(Step::Remove(LOCAL_BINARY.into()));
    }
    managed::plan_removal(plan, host, &DAEMON.local())?;
    managed::plan_removal(plan, host, &AGENT.local())
}

fn is_packaged(host: &Host) -> bool {
    host.has(PACKAGED_BINARY) && host.has(DAEMON.packaged())
}

fn systemd_runs(host: &Host) -> bool {
    host.is_live() && host.has("/run/systemd/system")
}

pub fn systemctl(arguments: &[String]) -> Result<(), Error> {
    let failure = |reason| Error::Systemctl {
        arguments: arguments.join(" "),
        reason,
    };
    let output = Command::new("systemctl")
        .args(arguments)
        .env_remove("HCLOUD_TOKEN")
        .env_remove("ROBOT_PASSWORD")
        .stdin(Stdio::null())
        .output()
        .map_err(|error| failure(SystemctlFailure::Start(error)))?;
    if output.status.success() {
        return Ok(());
    }
    Err(failure(SystemctlFailure::Exit(output)))
}
