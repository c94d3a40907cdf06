//! What the checks found, and how it is shown.

use std::io::{self, IsTerminal};

use serde::Serialize;

use crate::{
    inspect::{
        history::History,
        troubles::{Trouble, UNATTACHED},
    },
    model::Severity,
    text::plain,
};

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
    /// Of a Node's or a Service's warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(flatten)]
    history: Option<History>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Level {
    Ok,
    /// It could not be checked from here.
    Skipped,
    Warning,
    Fault,
}

impl Level {
    fn word_and_colour(self) -> (&'static str, u8) {
        match self {
            Self::Ok => ("ok     ", 32),
            Self::Skipped => ("skipped", 2),
            Self::Warning => ("warning", 33),
            Self::Fault => ("FAULT  ", 31),
        }
    }
}

impl Findings {
    pub(super) fn add(
        &mut self,
        check: &'static str,
        level: Level,
        message: impl Into<String>,
        fix: &str,
    ) {
        self.findings.push(Finding {
            check,
            level,
            message: message.into(),
            fix: (!fix.is_empty()).then(|| fix.into()),
            reason: None,
            history: None,
        });
    }

    pub(super) fn add_trouble(&mut self, check: &'static str, trouble: &Trouble) {
        self.findings.push(Finding {
            check,
            level: match trouble.severity {
                Severity::Fault => Level::Fault,
                Severity::Harmless | Severity::Normal => Level::Warning,
            },
            message: format!("{}: {}", trouble.reference, trouble.message()),
            fix: Some(trouble.fix.into()),
            reason: Some(trouble.reason.clone()),
            history: Some(trouble.history.clone()),
        });
    }

    pub(super) fn add_refusal(&mut self, check: &'static str, history: &History, fix: &str) {
        self.findings.push(Finding {
            check,
            level: Level::Warning,
            message: UNATTACHED.into(),
            fix: Some(fix.into()),
            reason: None,
            history: Some(history.clone()),
        });
    }

    pub(super) fn fault(&mut self, check: &'static str, message: impl Into<String>, fix: &str) {
        self.add(check, Level::Fault, message, fix);
    }

    pub(super) fn warn(&mut self, check: &'static str, message: impl Into<String>, fix: &str) {
        self.add(check, Level::Warning, message, fix);
    }

    pub(super) fn skip(&mut self, check: &'static str, cause: impl Into<String>) {
        self.add(
            check,
            Level::Skipped,
            cause,
            "Run doctor with an admin's kubeconfig, once the faults above are mended",
        );
    }

    /// Closes a check: it passed, unless it has found something.
    pub(super) fn pass(&mut self, check: &'static str, message: impl Into<String>) {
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
        let mut text = String::new();
        for finding in &self.findings {
            let (word, colour) = finding.level.word_and_colour();
            if is_coloured {
                text += &format!("\x1b[{colour}m{word}\x1b[0m");
            } else {
                text += word;
            }
            text += &format!("  {:13} {}\n", finding.check, plain(&finding.message));
            text.extend(finding.history.iter().map(|history| history.as_text(23)));
            if let Some(fix) = &finding.fix {
                text += &format!("{:23}Fix: {fix}\n", "");
            }
        }
        text
    }
}
