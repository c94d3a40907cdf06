//! Logging to the journal or to stderr.

use std::{
    env,
    fmt::Debug,
    io::{self, IsTerminal},
    sync::atomic::{AtomicU8, Ordering},
};

use tracing::{Level, Metadata, field::Field, subscriber::Interest};
use tracing_subscriber::{Layer, Registry, filter::dynamic_filter_fn, fmt, prelude::*};

use crate::config::{LogFormat, LogLevel, Settings};

static LEVEL: AtomicU8 = AtomicU8::new(LogLevel::Info as u8);

pub fn start(settings: &Settings) {
    set_level(settings);
    let colour = io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none();
    let stderr =
        fmt::layer().with_writer(io::stderr).with_target(false).with_ansi(colour).log_internal_errors(false);
    let journal =
        (settings.log_format == LogFormat::Auto && stderr_is_journal()).then(tracing_journald::layer);
    let output: Box<dyn Layer<Registry> + Send + Sync> = match journal {
        Some(Ok(journal)) => journal.with_field_prefix(None).with_syslog_identifier("hccmd".into()).boxed(),
        _ if settings.log_format == LogFormat::Json => stderr.json().flatten_event(true).boxed(),
        _ => stderr.fmt_fields(fmt::format::debug_fn(plain_field)).boxed(),
    };
    // Libraries stay silent: they repeat errors that we report, and may print whole replies.
    let ours = |meta: &Metadata<'_>| {
        if meta.target().starts_with("hccmd") { Interest::sometimes() } else { Interest::never() }
    };
    let filter = dynamic_filter_fn(|meta, _| is_wanted(meta)).with_callsite_filter(ours);
    let _ = tracing_subscriber::registry().with(output.with_filter(filter)).try_init();
}

/// Each message starts with its object, so that the journal's default view shows it.
fn plain_field(line: &mut fmt::format::Writer<'_>, field: &Field, value: &dyn Debug) -> std::fmt::Result {
    match field.name() {
        "message" => write!(line, "{}", format!("{value:?}").replace(char::is_control, " ")),
        "object" => Ok(()),
        name => write!(line, " {name}={value:?}"),
    }
}

pub fn set_level(settings: &Settings) {
    let level = if settings.debug { LogLevel::Debug } else { settings.log_level };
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
    let stream = nix::sys::stat::fstat(io::stderr()).map(|stat| format!("{}:{}", stat.st_dev, stat.st_ino));
    stream.is_ok_and(|stream| env::var("JOURNAL_STREAM") == Ok(stream))
}
