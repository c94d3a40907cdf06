//! Why objects wait: what a fresh plan warns of, and what only the daemon has met.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::{Survey, history::History, leader::Leader};
use crate::{
    model::{
        Reason, Severity,
        kubernetes::{ObjectRef, condition::Noted},
    },
    plan::{Job, Step},
    text::plain,
};

pub const UNATTACHED: &str = "A change keeps failing that no Node or Service waits for";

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
    #[serde(flatten)]
    pub history: History,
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
    /// Refused writes that no object waits for.
    pub unattached: Vec<History>,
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
        let mut unattached = Vec::new();
        let now = leader.map_or(Timestamp::UNIX_EPOCH, |leader| leader.renewed);
        for entry in report.iter().flat_map(|report| &report.entries) {
            let history = History::of(entry, now);
            if entry.uids.is_empty() {
                unattached.push(history.clone());
            }
            for &(object, _) in entry.uids.iter().filter_map(|uid| by_uid.get(uid.as_str())) {
                found.entry(object).or_default().push(Trouble {
                    history: history.clone(),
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
            unattached,
        }
    }

    pub fn of<'a>(&'a self, object: &'a ObjectRef) -> impl Iterator<Item = &'a Trouble> {
        self.all.iter().filter(move |one| one.reference == *object)
    }

    /// Whether the daemon has met trouble with what a fresh plan takes to be due.
    pub fn hold_up(&self, job: &Job) -> bool {
        let changes: Vec<String> = job.steps.iter().filter_map(Step::describe).collect();
        let was_tried = |history: &History| {
            let last = history.last_try.as_ref();
            last.is_some_and(|last| changes.contains(&last.what))
        };
        let stops_it = |one: &Trouble| {
            let is_noted_fault = one.source == Source::Condition && one.severity == Severity::Fault;
            let stops_its_object = one.history.last_try.is_some() || is_noted_fault;
            was_tried(&one.history) || stops_its_object && job.concerns(&one.reference)
        };
        self.all.iter().any(stops_it) || self.unattached.iter().any(was_tried)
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
            history: History::default(),
        }
    }

    pub fn message(&self) -> String {
        match self.source {
            Source::Leader | Source::Plan => self.message.clone(),
            Source::Condition => format!("{} (as last noted on the object)", self.message),
        }
    }

    pub fn as_text(&self) -> String {
        let mut text = plain(&format!("{}: {}", self.reason, self.message())) + "\n";
        text += &self.history.as_text(2);
        text + &format!("  Fix: {}\n", self.fix)
    }
}
