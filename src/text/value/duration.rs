//! Durations: seconds, or Go's form, which HCCM's settings and annotations have.

use std::time::Duration;

use super::Value;

const MAX_BYTES: usize = 40;
const MAX_WHOLE_DIGITS: usize = 10;

/// A duration within `MIN` and `MAX` seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span<const MIN: u32, const MAX: u32>(pub Duration);

impl<const MIN: u32, const MAX: u32> Span<MIN, MAX> {
    pub const fn of(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn seconds(self) -> u32 {
        u32::try_from(self.0.as_secs()).unwrap_or(MAX)
    }
}

impl<const MIN: u32, const MAX: u32> Value for Span<MIN, MAX> {
    fn kind() -> String {
        format!("a duration from {MIN} to {MAX} seconds, written like 45, 45s or 1m30s")
    }
    fn read(text: &str) -> Option<Self> {
        let duration = read_duration(text)?;
        let fits = (u64::from(MIN)..=u64::from(MAX)).contains(&duration.as_secs());
        fits.then_some(Self(duration))
    }
    fn show(&self) -> String {
        format!("{}s", self.0.as_secs_f64())
    }
}

fn read_duration(text: &str) -> Option<Duration> {
    let mut text = text.to_lowercase().replace(' ', "");
    if text.is_empty() || text.starts_with('-') || is_too_long(&text) {
        return None;
    }
    let is_bare_number =
        text.ends_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok();
    if is_bare_number {
        text.push('s');
    }
    let parsed: kube::core::Duration = text.parse().ok()?;
    let total = Duration::from(parsed);
    // Finer than this, it would not read back as it is shown.
    let milliseconds = (total.as_secs_f64() * 1000.0).round();
    Some(Duration::from_millis(milliseconds as u64))
}

/// The parser panics on numbers that overflow a `Duration`.
fn is_too_long(text: &str) -> bool {
    let is_huge = |number: &str| number.find('.').unwrap_or(number.len()) > MAX_WHOLE_DIGITS;
    text.len() > MAX_BYTES || text.split(char::is_alphabetic).any(is_huge)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    type Interval = Span<3, 120>;

    #[test]
    fn durations_read_as_people_write_them() {
        for text in [
            "90",
            "90s",
            "90 s",
            "1m30s",
            "1M30S",
            "1.5m",
            "90.0",
            "+90",
            "90.000000001",
        ] {
            assert_eq!(Interval::read(text), Some(Interval::of(90)), "{text}");
        }
        for text in [
            "",
            "2",
            "121",
            "-90s",
            "s",
            "1m30",
            "soon",
            "99999999999999999999999h",
            "1e99",
        ] {
            assert_eq!(Interval::read(text), None, "{text}");
        }
    }

    #[test]
    fn odd_spellings_keep_their_values() {
        for (text, milliseconds) in [
            (".5s", 500),
            ("5.s", 5000),
            ("30s1m", 90_000),
            ("1s1s", 2000),
            ("1.5h30m", 7_200_000),
            ("1m0", 60_000),
            ("+-5s", 5000),
            ("1 0", 10_000),
            ("0.0005", 1),
            ("0.000000138889h", 1),
            ("1500us", 2),
            ("1000\u{b5}s1000\u{3bc}s", 2),
            ("9000000000ns", 9000),
        ] {
            let expected = Duration::from_millis(milliseconds);
            assert_eq!(read_duration(text), Some(expected), "{text}");
        }
        for text in [
            "-0",
            "5.",
            "1m+5s",
            "1,5s",
            "2min",
            "1d",
            "PT1M",
            "infs",
            "90000000000ns",
        ] {
            assert_eq!(read_duration(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(fixtures::seeded(4096))]

        #[test]
        fn a_duration_is_refused_or_in_range(text in "[-+]?([0-9.]{0,12}(h|m|s|ms|ns|µs|é|e)?){0,4}") {
            if let Some(span) = Interval::read(&text) {
                prop_assert!((3..=120).contains(&span.seconds()));
            }
        }
    }
}
