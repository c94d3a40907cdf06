//! The value syntax that settings and annotations share.

mod duration;
mod names;
mod scalars;

use crate::text::{
    self,
    selector::{Selector, SyntaxError},
};

pub use self::{
    duration::Span,
    names::{DnsName, Endpoint, Keyword, LabelValue, ResourceName, is_dns_name, is_label_value},
    scalars::Number,
};

/// Says what was expected, and never repeats the whole text.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ParseError {
    #[error("expected {kind}")]
    Expected { kind: String },

    #[error("{0}; expected {kind}", kind = Selector::kind())]
    Selector(#[from] SyntaxError),
}

pub trait Value: Sized {
    /// Whether empty text means "not set" rather than a mistake.
    const MAY_BE_EMPTY: bool = false;

    /// What a valid value looks like, to follow "expected".
    fn kind() -> String;
    fn read(text: &str) -> Option<Self>;
    fn show(&self) -> String;

    fn parse(text: &str) -> Result<Self, ParseError> {
        Self::read(text).ok_or_else(|| ParseError::Expected { kind: Self::kind() })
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
    fn parse(text: &str) -> Result<Self, ParseError> {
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
                let text = bare(text);
                $(if text == bare($word) {
                    return Some(Self::$variant);
                })+
                None
            }
            fn show(&self) -> String {
                match self { $(Self::$variant => $word.into()),+ }
            }
        }
    };
}
pub(crate) use choice;

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn lists_ignore_spaces_and_empty_items() {
        assert_eq!(
            Vec::<String>::read(" a, b,\n,"),
            Some(vec!["a".to_owned(), "b".to_owned()])
        );
    }
}
