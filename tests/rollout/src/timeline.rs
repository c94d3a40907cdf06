//! What happened in one case and when, to explain a lost request.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

#[derive(Clone)]
pub struct Timeline {
    started: Instant,
    entries: Arc<Mutex<Entries>>,
}

#[derive(Default)]
struct Entries {
    events: Vec<(Instant, String)>,
    states: HashMap<String, String>,
}

impl Timeline {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            entries: Arc::default(),
        }
    }

    pub fn note(&self, event: impl Into<String>) {
        self.note_at(Instant::now(), event);
    }

    pub fn note_at(&self, at: Instant, event: impl Into<String>) {
        self.entries().events.push((at, event.into()));
    }

    /// Notes the state only if it has changed.
    pub fn track(&self, subject: &str, state: String) {
        let previous = self
            .entries()
            .states
            .insert(subject.to_owned(), state.clone());
        if previous.as_ref() != Some(&state) {
            self.note(format!("{subject}: {state}"));
        }
    }

    /// Like events, counted by the second.
    pub fn note_many(&self, events: impl IntoIterator<Item = (Instant, String)>) {
        let mut groups = HashMap::new();
        for (at, event) in events {
            let second = at.duration_since(self.started).as_secs();
            let (first, count) = groups.entry((second, event)).or_insert((at, 0));
            *first = at.min(*first);
            *count += 1;
        }
        for ((_, event), (at, count)) in groups {
            self.note_at(at, format!("{count} x {event}"));
        }
    }

    pub fn render(&self) -> String {
        let mut events = self.entries().events.clone();
        events.sort_by_key(|(at, _)| *at);
        events
            .into_iter()
            .fold(String::new(), |mut text, (at, event)| {
                let _ = writeln!(
                    text,
                    "{:7.2}  {event}",
                    at.duration_since(self.started).as_secs_f64()
                );
                text
            })
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
