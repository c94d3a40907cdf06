//! `hccmd plan`: what the daemon would change now.

use serde::Serialize;

use crate::{model::Reason, plan::Plan, text::plain};

/// The JSON form is a public interface.
#[derive(Serialize)]
pub struct Preview {
    pub changes: Vec<Change>,
    warnings: Vec<Warning>,
    /// Where the settings came from.
    settings: String,
}

#[derive(Serialize)]
pub struct Change {
    pub object: String,
    pub system: &'static str,
    pub change: String,
}

#[derive(Serialize)]
struct Warning {
    object: String,
    reason: Reason,
    message: String,
}

impl Preview {
    pub fn of_changes(changes: Vec<Change>, settings: String) -> Self {
        Self {
            changes,
            warnings: Vec::new(),
            settings,
        }
    }

    pub fn of(plan: &Plan, settings: String) -> Self {
        let changes = plan.jobs.iter().flat_map(|job| {
            job.steps.iter().filter_map(|step| {
                Some(Change {
                    object: job.subject.clone(),
                    system: step.system(),
                    change: step.describe()?,
                })
            })
        });
        let warnings = plan.warnings.iter().map(|notice| Warning {
            object: notice.object.to_string(),
            reason: notice.reason,
            message: notice.message.clone(),
        });
        Self {
            changes: changes.collect(),
            warnings: warnings.collect(),
            settings,
        }
    }

    pub fn as_text(&self) -> String {
        let changes = self.changes.iter().map(|one| {
            let sign = match one.change.split(' ').next() {
                Some("add" | "create" | "order") => '+',
                Some("remove" | "delete" | "withdraw") => '-',
                _ => '~',
            };
            (&one.object, format!("{sign} {}", one.change))
        });
        let warnings = self
            .warnings
            .iter()
            .map(|one| (&one.object, format!("! {}: {}", one.reason, one.message)));
        let mut lines: Vec<(&String, String)> = changes.chain(warnings).collect();
        lines.sort_by_key(|(object, _)| *object);

        let mut text = String::new();
        for group in lines.chunk_by(|a, b| a.0 == b.0) {
            text += &format!("{}\n", plain(group[0].0));
            text.extend(group.iter().map(|(_, line)| format!("  {}\n", plain(line))));
        }
        text + &match self.changes.len() {
            0 => "Nothing to change.\n".into(),
            1 => "1 change. More may follow from it.\n".into(),
            count => format!("{count} changes. More may follow from them.\n"),
        }
    }
}
