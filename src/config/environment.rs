//! Variables: those in the service's environment file, and `NO_PROXY` as people write it.

use std::collections::BTreeMap;

pub const ENVIRONMENT_FILE: &str = "/etc/hccmd/environment";

pub type Variables = BTreeMap<String, String>;

/// Reads assignments as systemd's `EnvironmentFile=` does, which knows neither `export` nor `$`.
pub fn parse(text: &str) -> Variables {
    let text = text.replace("\r\n", "\n");
    let mut variables = Variables::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (line, after_line) = rest.split_once('\n').unwrap_or((rest, ""));
        rest = match line.split_once('=') {
            Some((name, _)) if !line.starts_with(['#', ';']) => {
                let (value, after_value) = read_value(&rest[name.len() + 1..]);
                variables.insert(name.trim().into(), value);
                after_value
            }
            _ => after_line,
        };
        rest = rest.trim_start();
    }
    variables
}

/// Returns the value at the start of the text, and what follows it.
fn read_value(text: &str) -> (String, &str) {
    let mut value = String::new();
    let mut characters = text.chars();
    let mut quote = None;
    // Quotes count only until the value has had a character outside them.
    let mut is_bare = false;
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (None, '\n') => break,
            (None, ' ' | '\t') if !is_bare => {}
            (None, '"' | '\'') if !is_bare => quote = Some(character),
            (None | Some('"'), '\\') => match characters.next() {
                Some('\n') | None => {}
                Some(next) if quote.is_none() || "\"\\`$".contains(next) => value.push(next),
                Some(next) => value.extend(['\\', next]),
            },
            _ => {
                is_bare |= quote.is_none();
                value.push(character);
            }
        }
    }
    if is_bare {
        value.truncate(value.trim_end().len());
    }
    (value, characters.as_str())
}

/// The same list with single commas alone, which is all that the Kubernetes client takes.
pub fn tidy_no_proxy(list: &str) -> String {
    let entries = list
        .split(|c: char| c == ',' || c.is_whitespace())
        .filter(|entry| !entry.is_empty());
    let entries: Vec<&str> = entries.collect();
    if entries.contains(&"*") {
        "*".into()
    } else {
        entries.join(",")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fixtures::labels;

    #[test]
    fn an_environment_file_is_read_as_systemd_reads_it() {
        let file = "# A=1\r\n; B=2\nstray\n C = plain # text \nD=\"two\nlines \\\" \\n\"\nE='$x\\' \
                    \"y\"\nF=a\\\nb'c'\nG=";
        let expected = [
            ("C", "plain # text"),
            ("D", "two\nlines \" \\n"),
            ("E", "$x\\y"),
            ("F", "ab'c'"),
            ("G", ""),
        ];
        assert_eq!(parse(file), labels(expected));
    }
}
