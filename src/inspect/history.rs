//! What the leader last tried about something, and when it goes on.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::{
    model::report::{Entry, Try},
    text::plain,
};

#[derive(Clone, Default, Serialize)]
pub struct History {
    pub last_try: Option<Try>,
    next_step: Option<Timestamp>,
    /// The present, by the clock of the two above.
    #[serde(skip)]
    now: Timestamp,
}

impl History {
    pub fn of(entry: &Entry, now: Timestamp) -> Self {
        Self {
            last_try: entry.last_try.clone(),
            next_step: entry.next_step,
            now,
        }
    }

    pub fn as_text(&self, indent: usize) -> String {
        let lines = self.lines().into_iter();
        lines
            .map(|line| format!("{:indent$}{}\n", "", plain(&line)))
            .collect()
    }

    fn lines(&self) -> Vec<String> {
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
}

fn between(from: Timestamp, to: Timestamp) -> String {
    let seconds = to.duration_since(from).as_secs().max(0);
    format!("{:#}", SignedDuration::from_secs(seconds))
}
