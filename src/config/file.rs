//! Flattens the TOML file into dotted keys and text, each with its line.

use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::{error::Problem, origin::Origin};
use crate::text;

/// Each line number costs a scan of the file, and there are far fewer settings than this.
pub const MAX_KEYS: usize = 500;

pub struct Line {
    pub key: String,
    /// `None` for a value that no setting takes, such as a list of tables.
    pub text: Option<String>,
    pub origin: Origin,
}

pub fn parse(path: &Path, source: &str) -> Result<Vec<Line>, Problem> {
    let origin = |offset: usize| {
        let before = source.bytes().take(offset);
        Origin::File {
            path: path.to_owned(),
            line: 1 + before.filter(|&byte| byte == b'\n').count(),
        }
    };
    let table = DeTable::parse(source).map_err(|error| Problem::Syntax {
        origin: origin(error.span().map_or(0, |span| span.start)),
        message: error.message().trim().into(),
    })?;
    let mut lines = Vec::new();
    flatten("", table.get_ref(), &origin, &mut lines);
    if lines.len() > MAX_KEYS {
        return Err(Problem::TooManyKeys(path.into()));
    }
    lines.sort_by(|a, b| a.origin.cmp(&b.origin));
    Ok(lines)
}

fn flatten(
    prefix: &str,
    table: &DeTable<'_>,
    origin: &dyn Fn(usize) -> Origin,
    lines: &mut Vec<Line>,
) {
    for (name, value) in table {
        let key = format!(
            "{prefix}{}",
            text::clean(name.get_ref()).to_lowercase().replace('-', "_")
        );
        match value.get_ref() {
            _ if lines.len() > MAX_KEYS => return,
            DeValue::Table(inner) => flatten(&format!("{key}."), inner, origin, lines),
            other => lines.push(Line {
                key,
                text: as_text(other),
                origin: origin(name.span().start),
            }),
        }
    }
}

fn as_text(value: &DeValue<'_>) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
            .ok()
            .map(|n| n.to_string()),
        DeValue::Float(number) => Some(number.as_str().to_owned()),
        DeValue::Boolean(flag) => Some(flag.to_string()),
        DeValue::Array(items) => items
            .iter()
            .map(|item| as_text(item.get_ref()))
            .collect::<Option<Vec<String>>>()
            .map(text::join),
        DeValue::Datetime(_) | DeValue::Table(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(fixtures::seeded(2048))]

        #[test]
        fn no_damage_around_a_secret_puts_it_in_the_error(before in "[a-c.=\"'\\[\\]{},é\\\\ \r\n#]{0,12}", after in "[a-c.=\"'\\[\\]{},é\\\\ \r\n#]{0,12}") {
            if let Err(error) = parse(Path::new("c.toml"), &format!("{before}password = \"hunter2\"{after}")) {
                let error = error.to_string();
                prop_assert!(error.starts_with("c.toml:") && !error.contains("hunter2"), "{}", error);
            }
        }
    }
}
