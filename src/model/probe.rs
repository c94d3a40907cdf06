//! Whether servers still answer, which a Node's condition tells only after 50 s.

use std::{collections::BTreeMap, net::IpAddr};

use super::hetzner::ServerId;

/// On the election's Lease, as JSON, so that standbys probe what the leader does.
pub const TARGETS_KEY: &str = "hccmd/probed";

/// A server answers if any of its addresses does.
pub type Targets = BTreeMap<ServerId, Vec<IpAddr>>;
/// Without those that have only just been asked.
pub type Verdicts = BTreeMap<ServerId, Verdict>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Answers,
    /// It did answer, and has missed three probes in a row.
    Silent,
    NeverAnswered,
}
