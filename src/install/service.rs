//! hccmd's binary and unit, and the systemd that runs them.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use super::{
    Error,
    config::CONFIG,
    error::SystemctlFailure,
    host::Host,
    managed::{self, Ownership},
    plan::{Plan, Step},
    robot,
    token::TOKEN,
};

const NAME: &str = "hccmd.service";
const UNIT_TEXT: &str = include_str!("../../systemd/hccmd.service");

const PACKAGED_BINARY: &str = "/usr/bin/hccmd";
const PACKAGED_UNIT: &str = "/usr/lib/systemd/system/hccmd.service";
const LOCAL_BINARY: &str = "/usr/local/bin/hccmd";
const LOCAL_UNIT: &str = "/etc/systemd/system/hccmd.service";
const ENABLING_LINK: &str = "/etc/systemd/system/multi-user.target.wants/hccmd.service";

/// Comes after the configuration and token in the plan, as it restarts the service for them.
pub fn plan_setup(plan: &mut Plan, host: &Host) -> Result<(), Error> {
    let local_unit = Path::new(LOCAL_UNIT);
    let unit = if is_packaged(host) {
        // What an earlier install left would shadow the package.
        plan_local_removal(plan, host)?;
        if host.has(local_unit) && !plan.changes(local_unit) {
            LOCAL_UNIT
        } else {
            PACKAGED_UNIT
        }
    } else {
        plan_binary(plan, host)?;
        managed::plan_write(
            plan,
            host,
            local_unit,
            &UNIT_TEXT.replace(PACKAGED_BINARY, LOCAL_BINARY),
        )?;
        LOCAL_UNIT
    };
    let has_unit_moved = plan.changes(local_unit) && !is_linked_to(host, unit);
    if !host.has(ENABLING_LINK) || has_unit_moved {
        plan.steps.push(Step::Link {
            path: ENABLING_LINK.into(),
            target: unit.into(),
        });
    }

    let inputs = [
        LOCAL_BINARY,
        LOCAL_UNIT,
        CONFIG,
        TOKEN,
        robot::USER_FILE,
        robot::PASSWORD_FILE,
    ];
    let changed = inputs.iter().any(|path| plan.changes(path));
    if !systemd_runs(host) {
        plan.notes
            .push("systemd is not running on this system; it starts hccmd at the next boot".into());
    } else if changed || !is_active() {
        plan.steps.push(Step::Systemctl(&["daemon-reload"]));
        plan.steps.push(Step::Systemctl(&["restart", NAME]));
        plan.notes
            .push("`systemctl status hccmd` shows what it is doing or waiting for".into());
    }
    Ok(())
}

pub fn plan_removal(plan: &mut Plan, host: &Host) -> Result<(), Error> {
    let live = systemd_runs(host);
    let installed = host.has(LOCAL_UNIT) || is_packaged(host);
    // An enabled service that is not active may be about to restart.
    if live && installed && (host.has(ENABLING_LINK) || is_active()) {
        plan.steps.push(Step::Systemctl(&["stop", NAME]));
    }
    if host.has(ENABLING_LINK) {
        plan.steps.push(Step::Remove(ENABLING_LINK.into()));
    }
    plan_local_removal(plan, host)?;
    if live && (plan.changes(LOCAL_UNIT) || plan.changes(ENABLING_LINK)) {
        plan.steps.push(Step::Systemctl(&["daemon-reload"]));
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
    let installed_before = matches!(
        managed::ownership(host, Path::new(LOCAL_UNIT))?,
        Ownership::Ours | Ownership::Edited
    );
    if host.has(LOCAL_BINARY) && !installed_before {
        return Err(Error::BinaryConflict(host.locate(LOCAL_BINARY)));
    }
    plan.steps.push(Step::write(LOCAL_BINARY, running, 0o755));
    Ok(())
}

/// The binary goes only with the unit: one that the operator keeps still needs it.
fn plan_local_removal(plan: &mut Plan, host: &Host) -> Result<(), Error> {
    let unit = Path::new(LOCAL_UNIT);
    if managed::ownership(host, unit)? == Ownership::Ours && host.has(LOCAL_BINARY) {
        plan.steps.push(Step::Remove(LOCAL_BINARY.into()));
    }
    managed::plan_removal(plan, host, unit)
}

fn is_packaged(host: &Host) -> bool {
    host.has(PACKAGED_BINARY) && host.has(PACKAGED_UNIT)
}

fn is_linked_to(host: &Host, unit: &str) -> bool {
    host.link_target(ENABLING_LINK)
        .is_some_and(|target| target == Path::new(unit))
}

fn systemd_runs(host: &Host) -> bool {
    host.is_live() && host.has("/run/systemd/system")
}

fn is_active() -> bool {
    systemctl(&["is-active", "--quiet", NAME]).is_ok()
}

pub fn systemctl(arguments: &[&str]) -> Result<(), Error> {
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
