//! Label selectors in Kubernetes' string form.

use std::{collections::BTreeSet, iter::Peekable, vec};

use super::{
    join, quoted,
    value::{ParseError, Value, is_dns_name, is_label_value},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector(Vec<(String, Test)>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Test {
    Exists,
    Absent,
    In(BTreeSet<String>),
    NotIn(BTreeSet<String>),
    Above(i64),
    Below(i64),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SyntaxError {
    #[error("the limit is {MAX_REQUIREMENTS} requirements")]
    TooLong,

    #[error("a comma is missing before {}", quoted(.0))]
    NoCommaBefore(String),

    #[error("{} is not a label key", quoted(.0))]
    Key(String),

    #[error("{} is not an operator", quoted(.0))]
    Operator(String),

    #[error("{} is not a label value", quoted(.0))]
    Value(String),

    #[error("`<` and `>` need a whole number")]
    Number,

    #[error("`in` and `notin` need a list in parentheses")]
    NoList,

    #[error("lists do not nest")]
    NestedList,

    #[error("a list needs commas and a closing parenthesis")]
    UnclosedList,
}

impl Selector {
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = label(key);
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::Exists => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => value.is_some_and(|value| values.contains(value)),
                Test::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

impl Value for Selector {
    const MAY_BE_EMPTY: bool = true;

    fn kind() -> String {
        "a label selector such as `role=edge,zone in (a,b),!spot`".into()
    }
    fn read(text: &str) -> Option<Self> {
        Self::parse(text).ok()
    }
    fn show(&self) -> String {
        join(self.0.iter().map(|(key, test)| match test {
            Test::Exists => key.clone(),
            Test::Absent => format!("!{key}"),
            Test::In(values) => format!("{key} in ({})", join(values)),
            Test::NotIn(values) => format!("{key} notin ({})", join(values)),
            Test::Above(bound) => format!("{key}>{bound}"),
            Test::Below(bound) => format!("{key}<{bound}"),
        }))
    }
    fn parse(text: &str) -> Result<Self, ParseError> {
        let mut parser = Parser(tokens(text).into_iter().peekable());
        Ok(parser.selector()?)
    }
}

/// Each is tested on every Node in every plan.
const MAX_REQUIREMENTS: usize = 100;
const SYMBOLS: [char; 7] = ['!', '=', '(', ')', ',', '<', '>'];

fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let length = match rest.find(|c: char| c.is_whitespace() || SYMBOLS.contains(&c)) {
            Some(0) if rest.starts_with("==") || rest.starts_with("!=") => 2,
            Some(0) => 1,
            Some(end) => end,
            None => rest.len(),
        };
        let (token, tail) = rest.split_at(length);
        tokens.push(token);
        rest = tail.trim_start();
    }
    tokens
}

fn is_label_key(key: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && is_label_value(name);
    match key.split_once('/') {
        Some((prefix, name)) => is_dns_name(prefix) && is_name(name),
        None => is_name(key),
    }
}

struct Parser<'a>(Peekable<vec::IntoIter<&'a str>>);

impl<'a> Parser<'a> {
    fn selector(&mut self) -> Result<Selector, SyntaxError> {
        let mut requirements = Vec::new();
        // Unlike Kubernetes, a trailing comma is forgiven.
        while self.0.peek().is_some() {
            if requirements.len() == MAX_REQUIREMENTS {
                return Err(SyntaxError::TooLong);
            }
            requirements.push(self.requirement()?);
            match self.0.next() {
                None | Some(",") => {}
                Some(other) => return Err(SyntaxError::NoCommaBefore(other.into())),
            }
        }
        Ok(Selector(requirements))
    }

    fn requirement(&mut self) -> Result<(String, Test), SyntaxError> {
        let negated = self.0.next_if_eq(&"!").is_some();
        let key = self.word();
        if !is_label_key(key) {
            return Err(SyntaxError::Key(key.into()));
        }
        let operator = if negated {
            None
        } else {
            self.0.next_if(|token| *token != ",")
        };
        let test = match operator.map(str::to_lowercase).as_deref() {
            None if negated => Test::Absent,
            None => Test::Exists,
            Some("=" | "==") => Test::In([self.value()?].into()),
            Some("!=") => Test::NotIn([self.value()?].into()),
            Some("in") => Test::In(self.set()?),
            Some("notin") => Test::NotIn(self.set()?),
            Some(">") => Test::Above(self.number()?),
            Some("<") => Test::Below(self.number()?),
            Some(other) => return Err(SyntaxError::Operator(other.into())),
        };
        Ok((key.to_owned(), test))
    }

    fn word(&mut self) -> &'a str {
        self.0
            .next_if(|token| !token.starts_with(SYMBOLS))
            .unwrap_or_default()
    }

    fn value(&mut self) -> Result<String, SyntaxError> {
        match self.word() {
            value if is_label_value(value) => Ok(value.to_owned()),
            value => Err(SyntaxError::Value(value.into())),
        }
    }

    fn number(&mut self) -> Result<i64, SyntaxError> {
        self.value()?.parse().map_err(|_| SyntaxError::Number)
    }

    fn set(&mut self) -> Result<BTreeSet<String>, SyntaxError> {
        self.0.next_if_eq(&"(").ok_or(SyntaxError::NoList)?;
        let mut values = BTreeSet::new();
        loop {
            values.insert(self.value()?);
            match self.0.next() {
                Some(",") => {}
                Some(")") => return Ok(values),
                Some("(") => return Err(SyntaxError::NestedList),
                _ => return Err(SyntaxError::UnclosedList),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection, prelude::*};

    use super::*;
    use fixtures::{labels, seeded};

    #[test]
    fn follows_kubernetes_grammar() {
        let node = labels([
            ("role", "edge"),
            ("example.com/cores", "8"),
            ("empty", ""),
            ("in", "notin"),
        ]);
        for text in [
            "role",
            "role=edge",
            " role == edge , !spot ,",
            "role in (a, edge)",
            "role IN(edge)",
            "spot!=yes",
            "spot notin (yes)",
            "empty=",
            "empty in ()",
            "example.com/cores>7,example.com/cores<9",
            "in in (notin)",
        ] {
            assert!(
                Selector::parse(text)
                    .unwrap()
                    .matches(|key| node.get(key).map(String::as_str)),
                "{text}"
            );
        }
        for text in [
            "!role",
            "role=Edge",
            "role!=edge",
            "spot=",
            "spot in ()",
            "role>1",
            "example.com/cores>8",
        ] {
            assert!(
                !Selector::parse(text)
                    .unwrap()
                    .matches(|key| node.get(key).map(String::as_str)),
                "{text}"
            );
        }
    }

    #[test]
    fn refuses_what_kubernetes_refuses() {
        for text in [
            ",",
            "=a",
            "a=b=c",
            "a b",
            "!a=b",
            "!",
            "a in b",
            "a in (b",
            "a in (b c)",
            "a>b",
            "a>-1",
            "a=-b",
            "/a",
            "A.b/c",
            "a/b/c",
            "a: b",
            "(a)",
            "a=b c=d",
            "a,,b",
        ] {
            assert!(Selector::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn length_and_depth_are_limited() {
        let of_length = |count| Selector::parse(&"a=b,".repeat(count));
        assert_eq!(of_length(100).map(|selector| selector.0.len()), Ok(100));
        assert_eq!(of_length(101), Err(SyntaxError::TooLong.into()));
        let deep = format!("a in {}b{}", "(".repeat(100_000), ")".repeat(100_000));
        assert_eq!(Selector::parse(&deep), Err(SyntaxError::NestedList.into()));
    }

    fn selectors() -> impl Strategy<Value = Selector> {
        let values = || collection::btree_set("(a|b|in|7)?", 1..4);
        let test = prop_oneof![
            Just(Test::Exists),
            Just(Test::Absent),
            values().prop_map(Test::In),
            values().prop_map(Test::NotIn),
            (0..9i64).prop_map(Test::Above),
            (0..9i64).prop_map(Test::Below),
        ];
        collection::vec(("(x\\.io/)?(a|b|notin)", test), 0..5).prop_map(Selector)
    }

    proptest! {
        #![proptest_config(seeded(2048))]

        #[test]
        fn reads_what_it_shows_however_it_is_spaced(selector in selectors(), gap in "[ \t\n]{1,3}") {
            prop_assert_eq!(Selector::parse(&tokens(&selector.show()).join(&gap)), Ok(selector));
        }

        #[test]
        fn notin_is_the_opposite_of_in(values in "[ab,]{0,5}", node in collection::btree_map("[kx]", "[ab]?", 0..3)) {
            let matches = |operator| Selector::parse(&format!("k {operator} ({values})")).unwrap().matches(|key| node.get(key).map(String::as_str));
            prop_assert_ne!(matches("in"), matches("notin"));
        }

        #[test]
        fn any_text_is_refused_or_round_trips(text in "([ab/.7é\u{a0}!=<>(), -]|in|notin){0,12}") {
            if let Ok(selector) = Selector::parse(&text) {
                prop_assert_eq!(Selector::parse(&selector.show()), Ok(selector));
            }
        }
    }
}
