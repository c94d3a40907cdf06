//! `hccmd doctor`: checks a host or a cluster, and gives each finding its fix.

mod access;
mod cloud;
mod cluster;
mod families;

use std::io::{self, IsTerminal};

use serde::Serialize;

use super::{Survey, settings, survey::connect};
use crate::config::Sources;

/// The JSON form is a public interface.
#[derive(Default, Serialize)]
pub struct Findings {
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    level: Level,
    message: String,
    fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    /// It could not be checked from here.
    Skipped,
    Warning,
    Fault,
}

impl Findings {
    fn add(&mut self, check: &'static str, level: Level, message: impl Into<String>, fix: &str) {
        self.findings.push(Finding {
            check,
            level,
            message: message.into(),
            fix: Some(fix.into()).filter(|_| !fix.is_empty()),
        });
    }

    fn fault(&mut self, check: &'static str, message: impl Into<String>, fix: &str) {
        self.add(check, Level::Fault, message, fix);
    }

    fn warn(&mut self, check: &'static str, message: impl Into<String>, fix: &str) {
        self.add(check, Level::Warning, message, fix);
    }

    fn skip(&mut self, check: &'static str, cause: impl Into<String>) {
        self.add(
            check,
            Level::Skipped,
            cause,
            "Run doctor with an admin's kubeconfig, once the faults above are mended",
        );
    }

    /// Closes a check: it passed, unless it has found something.
    fn pass(&mut self, check: &'static str, message: impl Into<String>) {
        if self.findings.iter().all(|finding| finding.check != check) {
            self.add(check, Level::Ok, message, "");
        }
    }

    pub fn has_fault(&self) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.level == Level::Fault)
    }

    pub fn as_text(&self) -> String {
        let is_coloured = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let lines = self.findings.iter().map(
            |Finding {
                 check,
                 level,
                 message,
                 fix,
             }| {
                let (word, colour) = match level {
                    Level::Ok => ("ok     ", 32),
                    Level::Skipped => ("skipped", 2),
                    Level::Warning => ("warning", 33),
                    Level::Fault => ("FAULT  ", 31),
                };
                let word = if is_coloured {
                    format!("\x1b[{colour}m{word}\x1b[0m")
                } else {
                    word.into()
                };
                let fix = fix
                    .as_ref()
                    .map(|fix| format!("{:23}Fix: {fix}\n", ""))
                    .unwrap_or_default();
                format!(
                    "{word}  {check:13} {}\n{fix}",
                    message.replace(char::is_control, " ")
                )
            },
        );
        lines.collect()
    }
}

/// Later checks need what earlier ones prove, so a fault there ends the run.
pub async fn doctor(sources: &Sources) -> Findings {
    let mut found = Findings::default();
    let config = match settings::of_the_daemon(sources).await {
        Ok(config) => config,
        Err(problems) => {
            problems.to_string().lines().for_each(|line| {
                found.fault(
                    "config",
                    line,
                    "Correct it; `hccmd config check` tries again",
                )
            });
            return found;
        }
    };
    for warning in &config.warnings {
        found.warn(
            "config",
            warning.to_string(),
            "Correct or remove the variable",
        );
    }
    found.pass("config", "The configuration is valid");
    let provenance = [format!("They come from {}", settings::provenance(&config))];
    found.pass(
        "settings",
        provenance
            .iter()
            .chain(&config.notes)
            .cloned()
            .collect::<Vec<String>>()
            .join("; "),
    );
    families::configured(&mut found, &config.settings);

    access::certificate(&mut found, &config.settings);
    let reached = async {
        let client = connect(&config.settings).await?.client(None);
        client
            .list_core_api_versions()
            .await
            .map_err(|error| crate::clients::kubernetes::explain(&error))?;
        Ok::<kube::Client, String>(client)
    };
    let client = match reached.await {
        Ok(client) => client,
        Err(cause) => {
            found.fault(
                "kubernetes",
                cause,
                "On a host, run as root once k3s or Talos is up. Elsewhere, pass --kubeconfig",
            );
            return found;
        }
    };
    found.pass("kubernetes", "The API server accepts the credentials");
    access::rbac(&mut found, &client, &config.settings).await;
    cluster::rivals(&mut found, &client, &config.settings).await;

    let surveyed = Survey::take(&config).await;
    let viewed = surveyed
        .as_ref()
        .map_err(Clone::clone)
        .and_then(|survey| Ok((survey, survey.view()?)));
    match viewed {
        Ok((survey, view)) => {
            cloud::project(&mut found, survey, &view);
            cluster::objects(&mut found, survey, &view).await;
            families::of_nodes(&mut found, survey);
            cloud::resources(&mut found, survey, &view).await;
        }
        Err(cause) => found.fault("project", cause, "Use a read-and-write token of the project that holds the Nodes' servers, on a host that reaches Hetzner"),
    }
    found
}
