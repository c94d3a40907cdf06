//! Environment files, and the variables in a command line.

use std::path::Path;

use crate::{config::environment::Variables, text};

pub fn of_process() -> Variables {
    let mut variables = Variables::new();
    for (name, value) in std::env::vars_os() {
        assign(
            &mut variables,
            &name.to_string_lossy(),
            unquoted(&value.to_string_lossy()),
        );
    }
    variables
}

/// Keeps no empty value: k3s and hccmd both read that as "not set".
pub fn assign(variables: &mut Variables, name: &str, value: &str) {
    if value.is_empty() {
        variables.remove(name);
    } else {
        variables.insert(name.into(), value.into());
    }
}

/// A line that is read here as a shell would, and as its writer meant it, but not by systemd.
pub struct Misread {
    pub name: String,
    remedy: &'static str,
}

impl Misread {
    pub fn advice(&self, file: &Path) -> String {
        format!(
            "systemd misreads {} in {}; {}",
            self.name,
            file.display(),
            self.remedy
        )
    }
}

pub fn merge_file(variables: &mut Variables, file: &str) -> Vec<Misread> {
    let mut misread = Vec::new();
    for line in logical_lines(file) {
        let Some((left, value)) = line.split_once('=') else {
            continue;
        };
        let name = match left.split_whitespace().collect::<Vec<&str>>()[..] {
            [name] => name,
            ["export", name] => {
                misread.push(Misread {
                    name: name.into(),
                    remedy: "remove the word `export`",
                });
                name
            }
            _ => continue,
        };
        let uncommented = before_comment(value);
        if uncommented.is_some() {
            misread.push(Misread {
                name: name.into(),
                remedy: "move the comment to a line of its own",
            });
        }
        assign(variables, name, unquoted(uncommented.unwrap_or(value)));
    }
    misread
}

fn before_comment(value: &str) -> Option<&str> {
    let mut starts = value.match_indices('#').map(|(index, _)| &value[..index]);
    let is_outside_quotes = |start: &str| shlex::split(start).is_some();
    starts.find(|start| start.ends_with(char::is_whitespace) && is_outside_quotes(start))
}

/// The lines of a unit or an environment file, with continued ones joined and comments dropped.
pub fn logical_lines(file: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut current = String::new();
    let file = file.replace("\r\n", "\n").replace('\r', "\n");
    for line in file
        .lines()
        .map(text::clean)
        .filter(|line| !line.starts_with(['#', ';']))
    {
        match line.strip_suffix('\\') {
            Some(start) => current += &format!("{start} "),
            None => lines.push(std::mem::take(&mut current) + line),
        }
    }
    lines.push(current);
    lines
}

pub fn words(command: &str) -> Vec<String> {
    let roughly = || {
        command
            .split_whitespace()
            .map(|word| word.replace(['\'', '"'], ""))
            .collect()
    };
    shlex::split(command).unwrap_or_else(roughly)
}

/// As systemd does it: `$NAME` alone becomes any number of words, and `${NAME}` is replaced in
/// place.
pub fn expand(word: &str, variables: &Variables) -> Vec<String> {
    let value = |name: &str| variables.get(name).map_or("", String::as_str);
    if let Some(name) = word.strip_prefix('$').filter(|name| !name.starts_with('{')) {
        return words(value(name));
    }
    let mut expanded = String::new();
    let mut rest = word;
    while let Some((before, reference)) = rest.split_once("${")
        && let Some((name, after)) = reference.split_once('}')
    {
        expanded += before;
        expanded += value(name);
        rest = after;
    }
    vec![expanded + rest]
}

fn unquoted(value: &str) -> &str {
    let value = text::clean(value);
    let within = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or_else(|| within('\'')).unwrap_or(value)
}
