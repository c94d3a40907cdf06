//! What the key of an annotation under HCCM's prefix or ours stands for.

use super::{
    annotations::{Annotation, Annotations, HCCM_PREFIX, OWN_PREFIX, Scope},
    table::Entry,
};
use crate::text::{join, nearest};

const PORT_PREFIX: &str = "hccmd/port.";
/// HCCM documents these, but neither reads nor writes them.
const UNUSED: [&str; 3] = ["id", "ipv4", "ipv6"];
/// Guessing what a key was meant to be is slow, and a longer list would help nobody.
const MAX_NAMED: usize = 10;

pub type Row = &'static Entry<Annotations, Annotation>;

pub enum Key<'a> {
    Whole(Row),
    /// For the port of this name or number.
    Port(&'a str, Row),
    Unused,
    Unknown,
}

impl<'a> Key<'a> {
    pub fn of(key: &'a str) -> Self {
        if let Some((port, name)) = split_port(key) {
            let row = port_rows().find(|row| row.about.name == name);
            return row.map_or(Self::Unknown, |row| Self::Port(port, row));
        }
        let name = match key.strip_prefix(HCCM_PREFIX) {
            Some(name) if UNUSED.contains(&name) => return Self::Unused,
            Some(name) if !name.starts_with(OWN_PREFIX) => name,
            _ => key,
        };
        let row = Annotations::TABLE.iter().find(|row| row.about.name == name);
        row.map_or(Self::Unknown, Self::Whole)
    }
}

/// What to tell a Service that has these unknown keys.
pub fn complaints(unknown: &[String]) -> Vec<String> {
    let mut messages: Vec<String> = unknown
        .iter()
        .take(MAX_NAMED)
        .map(|key| complaint(key))
        .collect();
    if unknown.len() > MAX_NAMED {
        messages.push(format!(
            "{} more annotations are not known and have no effect",
            unknown.len() - MAX_NAMED
        ));
    }
    messages
}

fn complaint(key: &str) -> String {
    let best = match split_port(key) {
        Some((port, _)) => nearest(
            key,
            port_rows().map(|row| format!("{PORT_PREFIX}{port}.{}", row.about.name)),
        ),
        None => nearest(key, Annotations::TABLE.iter().map(|row| row.about.key())),
    };
    format!(
        "{key} is not a known annotation and has no effect. Did you mean {}?",
        join(best)
    )
}

fn split_port(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix(PORT_PREFIX)?.split_once('.')
}

fn port_rows() -> impl Iterator<Item = Row> {
    Annotations::TABLE
        .iter()
        .filter(|row| row.about.scope == Scope::Port)
}
