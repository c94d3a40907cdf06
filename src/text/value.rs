//! The value syntax that settings and annotations share.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use ipnet::{IpNet, Ipv4Net};
use reqwest::Url;

use crate::text;

pub trait Value: Sized {
    /// Whether empty text means "not set" rather than a mistake.
    const MAY_BE_EMPTY: bool = false;

    /// What a valid value looks like, to follow "expected".
    fn kind() -> String;
    fn read(text: &str) -> Option<Self>;
    fn show(&self) -> String;

    /// The error says what was expected and never repeats the text.
    fn parse(text: &str) -> Result<Self, String> {
        Self::read(text).ok_or_else(|| format!("expected {}", Self::kind()))
    }
}

impl<T: Value> Value for Option<T> {
    const MAY_BE_EMPTY: bool = T::MAY_BE_EMPTY;

    fn kind() -> String {
        T::kind()
    }
    fn read(text: &str) -> Option<Self> {
        Self::parse(text).ok()
    }
    fn show(&self) -> String {
        self.as_ref().map(T::show).unwrap_or_default()
    }
    fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() && T::MAY_BE_EMPTY {
            Ok(None)
        } else {
            T::parse(text).map(Some)
        }
    }
}

impl<T: Value> Value for Vec<T> {
    const MAY_BE_EMPTY: bool = true;

    fn kind() -> String {
        format!("a comma-separated list, each item {}", T::kind())
    }
    fn read(text: &str) -> Option<Self> {
        text.split([',', '\n'])
            .map(text::clean)
            .filter(|item| !item.is_empty())
            .map(T::read)
            .collect()
    }
    fn show(&self) -> String {
        text::join(self.iter().map(T::show))
    }
}

impl Value for bool {
    fn kind() -> String {
        "true or false".into()
    }
    fn read(text: &str) -> Option<Self> {
        match text.to_lowercase().as_str() {
            "true" | "t" | "1" | "yes" | "y" | "on" => Some(true),
            "false" | "f" | "0" | "no" | "n" | "off" => Some(false),
            _ => None,
        }
    }
    fn show(&self) -> String {
        self.to_string()
    }
}

/// Implements `Value` for a type that parses and prints itself.
macro_rules! plain {
    ($($type:ty: $kind:literal, $may_be_empty:literal;)*) => {$(
        impl Value for $type {
            const MAY_BE_EMPTY: bool = $may_be_empty;

            fn kind() -> String {
                $kind.into()
            }
            fn read(text: &str) -> Option<Self> {
                text.parse().ok()
            }
            fn show(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

plain! {
    String: "text", true;
    Ipv4Addr: "an IPv4 address such as 10.0.0.5", true;
    Ipv4Net: "an IPv4 range such as 10.0.1.0/24", true;
    IpNet: "an IP range such as 10.244.0.0/16", true;
}

/// Implements `Value` for a newtype with a check of its own.
macro_rules! checked {
    ($(#[$meta:meta])* pub struct $name:ident, $kind:literal, $read:expr) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub String);

        impl $crate::text::value::Value for $name {
            const MAY_BE_EMPTY: bool = true;

            fn kind() -> String {
                $kind.into()
            }
            fn read(text: &str) -> Option<Self> {
                let read: fn(&str) -> Option<String> = $read;
                read(text).map(Self)
            }
            fn show(&self) -> String {
                self.0.clone()
            }
        }
    };
}
pub(crate) use checked;

/// Declares an enum that is written as one of a few words, in any letter case.
macro_rules! choice {
    ($(#[$meta:meta])* pub enum $name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant),+ }

        impl $crate::text::value::Value for $name {
            fn kind() -> String {
                format!("one of {}", [$($word),+].join(", "))
            }
            fn read(text: &str) -> Option<Self> {
                let bare = |word: &str| word.to_lowercase().replace(['-', '_', ' '], "");
                [$(($word, Self::$variant)),+].into_iter().find(|(word, _)| bare(word) == bare(text)).map(|c| c.1)
            }
            fn show(&self) -> String {
                match self { $(Self::$variant => $word.into()),+ }
            }
        }
    };
}
pub(crate) use choice;

pub fn is_label_value(text: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.is_empty()
        || text.len() <= 63
            && text.starts_with(alphanumeric)
            && text.ends_with(alphanumeric)
            && text.chars().all(|c| alphanumeric(c) || "-_.".contains(c))
}

pub fn is_dns_name(text: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && is_label_value(part) && !part.contains('_');
    text.len() <= 253
        && text.split('.').all(is_part)
        && !text.contains(|c: char| c.is_ascii_uppercase())
}

checked!(pub struct LabelValue, "up to 63 letters, digits and inner `-`, `_` or `.`", |text| {
    is_label_value(text).then(|| text.to_owned())
});

checked!(
    /// One of Hetzner's own names, such as a location or a type. They are all lower case.
    pub struct Keyword, "a name of letters, digits and dashes", |text| {
    is_label_value(text).then(|| text.to_lowercase())
});

checked!(pub struct DnsName, "a DNS name such as lb.example.com", |text| {
    Some(text.trim_end_matches('.').to_lowercase()).filter(|name| is_dns_name(name))
});

checked!(pub struct ResourceName, "a name of up to 128 characters", |text| {
    (text.chars().count() <= 128 && !text.contains(char::is_control)).then(|| text.to_owned())
});

checked!(
    /// A base URL without a trailing slash.
    pub struct Endpoint, "an http or https URL without a password or query", |text| {
    let url = Url::parse(text).ok()?;
    let plain = url.username().is_empty() && url.password().is_none() && url.query().is_none();
    (plain && matches!(url.scheme(), "http" | "https")).then(|| url.as_str().trim_end_matches('/').to_owned())
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number<const MIN: u32, const MAX: u32>(pub u32);

impl<const MIN: u32, const MAX: u32> Value for Number<MIN, MAX> {
    fn kind() -> String {
        format!("a whole number from {MIN} to {MAX}")
    }
    fn read(text: &str) -> Option<Self> {
        text.parse()
            .ok()
            .filter(|number| (MIN..=MAX).contains(number))
            .map(Self)
    }
    fn show(&self) -> String {
        self.0.to_string()
    }
}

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
        let text = text.to_lowercase().replace(' ', "");
        // The parser below panics on numbers that overflow a Duration.
        let is_huge = |number: &str| number.find('.').unwrap_or(number.len()) > 10;
        if text.is_empty() || text.len() > 40 || text.split(char::is_alphabetic).any(is_huge) {
            return None;
        }
        let text = if text.ends_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok() {
            format!("{text}s")
        } else {
            text
        };
        let parsed: kube::core::Duration = text.parse().ok()?;
        // Finer than this, it would not read back as it is shown.
        let duration =
            Duration::from_millis((Duration::from(parsed).as_secs_f64() * 1000.0).round() as u64);
        let fits = (u64::from(MIN)..=u64::from(MAX)).contains(&duration.as_secs());
        (fits && !parsed.is_negative()).then_some(Self(duration))
    }
    fn show(&self) -> String {
        format!("{}s", self.0.as_secs_f64())
    }
}

impl Value for PathBuf {
    const MAY_BE_EMPTY: bool = true;

    fn kind() -> String {
        "a path".into()
    }
    fn read(text: &str) -> Option<Self> {
        Some(text.into())
    }
    fn show(&self) -> String {
        self.display().to_string()
    }
}

impl Value for SocketAddr {
    fn kind() -> String {
        "an address such as 127.0.0.1:8233, or :8233 for every interface".into()
    }
    fn read(text: &str) -> Option<Self> {
        match text.rsplit_once(':')? {
            ("", port) => Some((Ipv6Addr::UNSPECIFIED, port.parse().ok()?).into()),
            ("localhost", port) => Some((Ipv4Addr::LOCALHOST, port.parse().ok()?).into()),
            _ => text.parse().ok(),
        }
    }
    fn show(&self) -> String {
        self.to_string()
    }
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
    fn lists_ignore_spaces_and_empty_items() {
        assert_eq!(
            Vec::<String>::read(" a, b,\n,"),
            Some(vec!["a".to_owned(), "b".to_owned()])
        );
    }

    #[test]
    fn an_endpoint_holds_no_password() {
        assert_eq!(Endpoint::read("https://user:secret@example.com"), None);
        assert_eq!(
            Endpoint::read("http://[::1]:80/v1/"),
            Some(Endpoint("http://[::1]/v1".into()))
        );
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
