//! Why objects wait: what a fresh plan warns of, and what only the daemon has met.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::{Survey, leader::Leader};
use crate::{
    model::{
        Reason, Severity,
        kubernetes::{ObjectRef, condition::Noted},
        report::Try,
    },
    plan::{Job, Step},
    text::plain,
};

/// The JSON form is a public interface.
#[derive(Clone, Serialize)]
pub struct Trouble {
    #[serde(skip)]
    pub reference: ObjectRef,
    object: String,
    pub reason: String,
    pub severity: Severity,
    message: String,
    pub fix: &'static str,
    source: Source,
    pub last_try: Option<Try>,
    pub next_step: Option<Timestamp>,
    /// The present, by the clock of the two above.
    #[serde(skip)]
    now: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Source {
    Leader,
    /// This command's own look.
    Plan,
    /// The object's condition, where no leader's report covers it.
    Condition,
}

pub struct Troubles {
    /// What keeps the leader from all of its work, or a whole part.
    pub waits: Vec<String>,
    pub all: Vec<Trouble>,
}

impl Troubles {
    pub fn gather(survey: &Survey, leader: Option<&Leader>) -> Self {
        let objects = &survey.snapshot.objects;
        let nodes = objects.nodes.iter();
        let nodes = nodes.map(|node| (&node.reference, &node.warning));
        let services = objects.services.iter();
        let services = services.map(|service| (&service.reference, &service.warning));
        let by_uid: BTreeMap<&str, (&ObjectRef, &Noted)> = nodes
            .chain(services)
            .map(|one| (one.0.uid.0.as_str(), one))
            .collect();
        let report = leader.and_then(|leader| leader.report.as_ref());

        let mut found = BTreeMap::<&ObjectRef, Vec<Trouble>>::new();
        for entry in report.iter().flat_map(|report| &report.entries) {
            for &(object, _) in entry.uids.iter().filter_map(|uid| by_uid.get(uid.as_str())) {
                found.entry(object).or_default().push(Trouble {
                    last_try: entry.last_try.clone(),
                    next_step: entry.next_step,
                    now: leader.map_or(Timestamp::UNIX_EPOCH, |leader| leader.renewed),
                    ..Trouble::new(object, &entry.reason, &entry.message, Source::Leader)
                });
            }
        }
        for notice in &survey.plan.warnings {
            let known = found.entry(&notice.object).or_default();
            if known.iter().all(|one| one.message != notice.message) {
                let reason = notice.reason.name();
                known.push(Trouble::new(
                    &notice.object,
                    reason,
                    &notice.message,
                    Source::Plan,
                ));
            }
        }
        if report.is_none_or(|report| report.is_cut) {
            for &(object, noted) in by_uid.values() {
                let Some(warning) = &noted.0 else { continue };
                let known = found.entry(object).or_default();
                let is_known = |part: &str| known.iter().any(|one| one.message.contains(part));
                if !warning.message.split(" | ").all(is_known) {
                    known.push(Trouble::new(
                        object,
                        &warning.reason,
                        &warning.message,
                        Source::Condition,
                    ));
                }
            }
        }
        Self {
            waits: report.map_or_else(Vec::new, |report| report.waits.clone()),
            all: found.into_values().flatten().collect(),
        }
    }

    pub fn of<'a>(&'a self, object: &'a ObjectRef) -> impl Iterator<Item = &'a Trouble> {
        self.all.iter().filter(move |one| one.reference == *object)
    }

    /// Whether the daemon has met trouble with what a fresh plan takes to be due.
    pub fn hold_up(&self, job: &Job) -> bool {
        let changes: Vec<String> = job.steps.iter().filter_map(Step::describe).collect();
        self.all.iter().any(|one| match &one.last_try {
            Some(last) => job.concerns(&one.reference) || changes.contains(&last.what),
            None if one.source == Source::Condition && one.severity == Severity::Fault => {
                job.concerns(&one.reference)
            }
            None => false,
        })
    }
}

impl Trouble {
    /// A later release's reason has no row here.
    fn new(object: &ObjectRef, reason: &str, message: &str, source: Source) -> Self {
        let row = Reason::TABLE.iter().find(|row| row.name == reason);
        Self {
            reference: object.clone(),
            object: object.to_string(),
            reason: reason.into(),
            severity: row.map_or(Severity::Fault, |row| row.severity),
            message: message.into(),
            fix: row.map_or("Do what the message says", |row| row.fix),
            source,
            last_try: None,
            next_step: None,
            now: Timestamp::UNIX_EPOCH,
        }
    }

    pub fn message(&self) -> String {
        match self.source {
            Source::Leader | Source::Plan => self.message.clone(),
            Source::Condition => format!("{} (as last noted on the object)", self.message),
        }
    }

    /// What was tried and what comes next, a sentence each.
    pub fn history(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(Try { at, what, answer }) = &self.last_try {
            let ago = between(*at, self.now);
            lines.push(format!("Last tried {ago} ago: {what}"));
            lines.push(format!("Answer: {answer}"));
        }
        let step = if self.last_try.is_some() {
            "Next try"
        } else {
            "Next step"
        };
        match self.next_step {
            Some(next) if next > self.now => {
                lines.push(format!("{step} in {}", between(self.now, next)));
            }
            Some(_) => lines.push(format!("{step} now")),
            None => {}
        }
        lines
    }

    pub fn as_text(&self) -> String {
        let mut text = plain(&format!("{}: {}", self.reason, self.message())) + "\n";
        for line in self.history() {
            text += &format!("  {}\n", plain(&line));
        }
        text + &format!("  Fix: {}\n", self.fix)
    }
}

fn between(from: Timestamp, to: Timestamp) -> String {
    let seconds = to.duration_since(from).as_secs().max(0);
    format!("{:#}", SignedDuration::from_secs(seconds))
}
