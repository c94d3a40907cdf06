//! The journal's native protocol. `tracing-journald` sends from the thread that logs, and blocks
//! it.

use std::{fmt::Debug, io, os::unix::net::UnixDatagram};

use tracing::{Event, Level, Subscriber, field::Field};
use tracing_subscriber::{Layer, field::Visit, layer::Context};

use super::queue::Queue;

const SOCKET: &str = "/run/systemd/journal/socket";
/// An entry must fit in one datagram.
const LONGEST_VALUE: usize = 32 * 1024;

pub struct Journal(UnixDatagram);

impl Journal {
    pub fn open() -> io::Result<Self> {
        // The one that is kept stays unconnected, so that it outlives a restart of the journal.
        UnixDatagram::unbound()?.connect(SOCKET)?;
        UnixDatagram::unbound().map(Self)
    }

    pub fn send(&self, entry: &[u8]) -> io::Result<()> {
        self.0.send_to(entry, SOCKET).map(drop)
    }
}

/// Queues each event as an entry for the journal.
pub struct Entries(pub Queue);

impl<S: Subscriber> Layer<S> for Entries {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let about = event.metadata();
        let priority = match *about.level() {
            Level::ERROR => "3",
            Level::WARN => "4",
            Level::INFO => "5",
            Level::DEBUG => "6",
            Level::TRACE => "7",
        };
        let mut entry = Entry(Vec::new());
        entry.put("PRIORITY", priority);
        entry.put("SYSLOG_IDENTIFIER", "hccmd");
        entry.put("TARGET", about.target());
        entry.put("CODE_FILE", about.file().unwrap_or_default());
        entry.put("CODE_LINE", &about.line().unwrap_or_default().to_string());
        event.record(&mut entry);
        self.0.push(entry.0);
    }
}

struct Entry(Vec<u8>);

impl Entry {
    /// With its length before it, a value may hold line breaks.
    fn put(&mut self, name: &str, value: &str) {
        let value = &value[..value.floor_char_boundary(LONGEST_VALUE)];
        let length = (value.len() as u64).to_le_bytes();
        self.0.extend(name.to_ascii_uppercase().bytes());
        self.0.push(b'\n');
        self.0.extend(length);
        self.0.extend(value.bytes());
        self.0.push(b'\n');
    }
}

impl Visit for Entry {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.put(field.name(), value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.put(field.name(), &format!("{value:?}"));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use tracing_subscriber::prelude::*;

    use super::*;

    #[test]
    fn an_event_becomes_one_entry_with_its_fields() {
        let (journal, received) = mpsc::channel();
        let queue =
            Queue::start(move |entry| journal.send(entry.to_vec()).map_err(io::Error::other))
                .unwrap();
        tracing::subscriber::with_default(
            tracing_subscriber::registry().with(Entries(queue)),
            || {
                tracing::warn!(object = "node/n1", "a\nb");
            },
        );
        let entry = received.recv().unwrap();
        assert!(entry.starts_with(b"PRIORITY\n\x01\0\0\0\0\0\0\x004\n"));
        assert!(
            entry
                .ends_with(b"MESSAGE\n\x03\0\0\0\0\0\0\0a\nb\nOBJECT\n\x07\0\0\0\0\0\0\0node/n1\n")
        );
    }
}
