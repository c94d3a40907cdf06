//! Logging to the journal or to stderr.

mod journal;
mod queue;

use std::{
    backtrace::Backtrace,
    env,
    fmt::Debug,
    io::{self, IsTerminal, Write},
    panic,
    sync::atomic::{AtomicU8, Ordering},
};

use tracing::{Level, Metadata, error, field::Field, subscriber::Interest};
use tracing_subscriber::{Layer, Registry, filter::dynamic_filter_fn, fmt, prelude::*};

use self::{journal::Journal, queue::Queue};
use crate::config::{LogFormat, LogLevel, Settings};

static LEVEL: AtomicU8 = AtomicU8::new(LogLevel::Info as u8);

/// Writes out the lines that are still queued when it is dropped.
#[must_use]
pub struct Flush(Queue);

impl Drop for Flush {
    fn drop(&mut self) {
        self.0.flush();
    }
}

pub fn start(settings: &Settings) -> io::Result<Flush> {
    set_level(settings);
    let wants_journal = settings.log_format == LogFormat::Auto && stderr_is_journal();
    let journal = if wants_journal {
        Journal::open().ok()
    } else {
        None
    };
    let has_journal = journal.is_some();
    let queue = Queue::start(move |entry| match &journal {
        Some(journal) => journal.send(entry),
        None => io::stderr().write_all(entry),
    })?;
    let colour = io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none();
    let writer = queue.clone();
    let text = fmt::layer()
        .with_writer(move || writer.clone())
        .with_target(false)
        .with_ansi(colour)
        .log_internal_errors(false);
    let output: Box<dyn Layer<Registry> + Send + Sync> = match settings.log_format {
        _ if has_journal => journal::Entries(queue.clone()).boxed(),
        LogFormat::Json => text.json().flatten_event(true).boxed(),
        _ => text.fmt_fields(fmt::format::debug_fn(plain_field)).boxed(),
    };
    // Libraries stay silent: they repeat errors that we report, and may print whole replies.
    let ours = |meta: &Metadata<'_>| {
        if meta.target().starts_with("hccmd") {
            Interest::sometimes()
        } else {
            Interest::never()
        }
    };
    let filter = dynamic_filter_fn(|meta, _| is_wanted(meta)).with_callsite_filter(ours);
    let _ = tracing_subscriber::registry()
        .with(output.with_filter(filter))
        .try_init();
    log_panics(queue.clone());
    Ok(Flush(queue))
}

/// The usual hook would wait for ever on a full stderr, and the abort after it would lose the
/// queue.
fn log_panics(queue: Queue) {
    panic::set_hook(Box::new(move |panic| {
        error!(backtrace = %Backtrace::capture(), "{panic}");
        queue.flush();
    }));
}

/// Each message starts with its object, so that the journal's default view shows it.
fn plain_field(
    line: &mut fmt::format::Writer<'_>,
    field: &Field,
    value: &dyn Debug,
) -> std::fmt::Result {
    match field.name() {
        "message" => write!(
            line,
            "{}",
            format!("{value:?}").replace(char::is_control, " ")
        ),
        "object" => Ok(()),
        name => write!(line, " {name}={value:?}"),
    }
}

pub fn set_level(settings: &Settings) {
    let level = if settings.debug {
        LogLevel::Debug
    } else {
        settings.log_level
    };
    LEVEL.store(level as u8, Ordering::Relaxed);
}

fn is_wanted(meta: &Metadata<'_>) -> bool {
    let level = match *meta.level() {
        Level::ERROR => LogLevel::Error,
        Level::WARN => LogLevel::Warn,
        Level::INFO => LogLevel::Info,
        _ => LogLevel::Debug,
    };
    meta.target().starts_with("hccmd") && level as u8 <= LEVEL.load(Ordering::Relaxed)
}

/// Children inherit the variable, so it counts only if it names our own stderr.
fn stderr_is_journal() -> bool {
    let stream =
        nix::sys::stat::fstat(io::stderr()).map(|stat| format!("{}:{}", stat.st_dev, stat.st_ino));
    stream.is_ok_and(|stream| env::var("JOURNAL_STREAM") == Ok(stream))
}
