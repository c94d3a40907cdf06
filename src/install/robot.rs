//! Robot's user and password, on their way from the installer's variables to files of their own.

use std::path::PathBuf;

use super::{
    Error,
    config::{CONFIG, Config},
    host::Host,
    plan::{Plan, Step},
};
use crate::{
    config::{
        ROBOT_USER_ALIAS,
        export::Exported,
        secret::{Fetched, Secret, SecretSource},
    },
    text::{self, value::Value},
};

pub const USER_FILE: &str = "/etc/hccmd/robot-user";
pub const PASSWORD_FILE: &str = "/etc/hccmd/robot-password";

struct Half {
    /// The first that is set counts.
    variables: &'static [&'static str],
    key: &'static str,
    path: &'static str,
}

const LOGIN: [Half; 2] = [
    Half {
        variables: &["ROBOT_USER", ROBOT_USER_ALIAS, "ROBOT_USER_FILE"],
        key: "robot.user",
        path: USER_FILE,
    },
    Half {
        variables: &["ROBOT_PASSWORD", "ROBOT_PASSWORD_FILE"],
        key: "robot.password",
        path: PASSWORD_FILE,
    },
];

pub fn is_variable(name: &str) -> bool {
    LOGIN.iter().any(|half| half.variables.contains(&name))
}

/// Returns the settings that name the files, if there is a login.
pub fn plan_login(
    plan: &mut Plan,
    host: &Host,
    config: Option<&Config>,
) -> Result<Exported, Error> {
    let mut entries = Exported::new();
    for half in &LOGIN {
        let file_key = format!("{}_file", half.key);
        if let Some(secret) = half.obtain()? {
            half.plan_write(plan, host, &secret)?;
            let is_ignored = config.is_some_and(|config| {
                config.get(half.key).is_some()
                    || config.get(&file_key).as_deref() != Some(half.path)
            });
            if is_ignored {
                plan.notes.push(format!(
                    "hccmd does not read {path} yet, because {CONFIG} is never overwritten; set \
                     `{file_key} = \"{path}\"` in it, in place of any `{}`",
                    half.key,
                    path = half.path,
                ));
            }
        }
        if host.has(half.path) || plan.changes(half.path) {
            entries.insert(file_key, half.path.into());
        }
    }
    if entries.len() == 1 && config.is_none() {
        return Err(Error::HalfRobotLogin);
    }
    Ok(entries)
}

impl Half {
    fn obtain(&self) -> Result<Option<Secret>, Error> {
        for &variable in self.variables {
            // Quotes stay: they may be part of a password.
            let value = std::env::var_os(variable).unwrap_or_default();
            let value = text::clean(value.to_str().ok_or(Error::MalformedRobotLogin(variable))?);
            if value.is_empty() {
                continue;
            }
            let secret = if variable.ends_with("_FILE") {
                let file = SecretSource::File(PathBuf::from(value));
                file.read(&Fetched::default()).ok()
            } else {
                Secret::read(value)
            };
            return secret.map(Some).ok_or(Error::MalformedRobotLogin(variable));
        }
        Ok(None)
    }

    fn plan_write(&self, plan: &mut Plan, host: &Host, secret: &Secret) -> Result<(), Error> {
        match host.read_typed_text(self.path)? {
            None => plan.steps.push(Step::write(
                self.path,
                format!("{}\n", secret.expose()),
                0o600,
            )),
            Some(present) if text::clean(&present) == secret.expose() => {}
            Some(_) => return Err(Error::RobotLoginConflict(host.locate(self.path))),
        }
        Ok(())
    }
}
