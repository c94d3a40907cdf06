//! What only the leader knows: what it waits for, what it last tried, and when it goes on.
//!
//! It is read by the commands of other releases, so fields may be added and none taken away.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The annotation of the election's Lease.
pub const KEY: &str = "hccmd/report";
/// The Lease is written every few seconds, so it must stay small.
const MAX_BYTES: usize = 32 << 10;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// Its author. Whoever takes the Lease next may leave the annotation as it is.
    pub leader: String,
    pub waits: Vec<String>,
    pub entries: Vec<Entry>,
    /// Some entries did not fit.
    pub is_cut: bool,
}

/// One warning, and all the objects that have it. With no object, it is only a refused write.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Entry {
    pub uids: Vec<String>,
    pub reason: String,
    pub message: String,
    pub last_try: Option<Try>,
    pub next_step: Option<Timestamp>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Try {
    pub at: Timestamp,
    pub what: String,
    pub answer: String,
}

impl Report {
    /// With as many entries as fit. Those with a next step come first: nothing else tells of it.
    pub fn encode(leader: &str, waits: Vec<String>, entries: &[Entry]) -> String {
        let mut report = Self {
            leader: leader.into(),
            waits,
            ..Self::default()
        };
        let mut by_worth: Vec<&Entry> = entries.iter().collect();
        by_worth.sort_by_key(|entry| entry.next_step.is_none());
        let mut room = MAX_BYTES;
        for entry in by_worth {
            match room.checked_sub(serde_json::json!(entry).to_string().len()) {
                Some(left) => {
                    room = left;
                    report.entries.push(entry.clone());
                }
                None => report.is_cut = true,
            }
        }
        serde_json::json!(report).to_string()
    }
}

#[test]
fn a_long_report_keeps_what_has_a_next_step_and_says_that_it_is_cut() {
    let entry = |number: usize| Entry {
        uids: vec![number.to_string()],
        reason: "Reason".into(),
        message: "x".repeat(1000),
        last_try: None,
        next_step: (number == 499).then_some(Timestamp::UNIX_EPOCH),
    };
    let entries: Vec<Entry> = (0..500).map(entry).collect();
    let json = Report::encode("leader", Vec::new(), &entries);
    let report: Report = serde_json::from_str(&json).unwrap();
    assert!(json.len() < MAX_BYTES + 1000 && report.is_cut);
    assert_eq!(report.entries[0].uids, ["499"]);
}
