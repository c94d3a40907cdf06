//! Hands log entries to a thread of their own, so that a reader who stops reading stops nothing
//! else.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc::{self, Receiver, Sender},
    },
    thread,
    time::Duration,
};

use tracing::warn;

const MOST_BYTES: usize = 2 << 20;
const FLUSH_TIME: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Queue {
    sender: Sender<Message>,
    load: Arc<Load>,
}

enum Message {
    Entry(Vec<u8>),
    /// Answered once everything before it is written.
    Flush(Sender<()>),
}

#[derive(Default)]
struct Load {
    bytes: AtomicUsize,
    dropped: AtomicUsize,
}

impl Queue {
    pub fn start(write: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let queue = Self {
            sender,
            load: Arc::default(),
        };
        let load = queue.load.clone();
        thread::Builder::new()
            .name("log".into())
            .spawn(move || drain(&receiver, &load, write))?;
        Ok(queue)
    }

    /// Drops the entry if the queue is full.
    pub fn push(&self, entry: Vec<u8>) {
        if self.load.bytes.load(Relaxed) >= MOST_BYTES {
            self.load.dropped.fetch_add(1, Relaxed);
            return;
        }
        self.load.bytes.fetch_add(entry.len(), Relaxed);
        let _ = self.sender.send(Message::Entry(entry));
    }

    /// Gives up on a reader that does not read.
    pub fn flush(&self) {
        let (done, answer) = mpsc::channel();
        let _ = self.sender.send(Message::Flush(done));
        let _ = answer.recv_timeout(FLUSH_TIME);
    }
}

/// The formatter writes each entry in one call.
impl io::Write for Queue {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        self.push(entry.to_vec());
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn drain(
    messages: &Receiver<Message>,
    load: &Load,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) {
    for message in messages {
        match message {
            Message::Entry(entry) => {
                // There is nowhere to report that the log cannot be written.
                let _ = write(&entry);
                let queued_bytes = load.bytes.fetch_sub(entry.len(), Relaxed) - entry.len();
                if queued_bytes > 0 {
                    continue;
                }
                let dropped = load.dropped.swap(0, Relaxed);
                if dropped > 0 {
                    warn!("dropped {dropped} lines, because the log was not being read");
                }
            }
            Message::Flush(done) => drop(done.send(())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stalled_reader_costs_the_newest_entries_and_bounded_memory() {
        let (stall, stalled) = mpsc::channel::<()>();
        let (reader, read) = mpsc::channel();
        let queue = Queue::start(move |entry| {
            let _ = stalled.recv();
            reader.send(entry[0]).map_err(io::Error::other)
        })
        .unwrap();
        for number in 0..10 {
            queue.push(vec![number; MOST_BYTES / 4]);
        }
        drop((stall, queue));
        assert_eq!(Vec::from_iter(read), [0, 1, 2, 3]);
    }
}
