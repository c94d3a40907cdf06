//! The command and the variables that a unit's files give its process.

use std::path::PathBuf;

use super::{Role, variables};
use crate::config::environment::Variables;

/// What a unit and its drop-ins say about the process.
#[derive(Default)]
pub struct Service {
    pub(super) command: String,
    pub(super) variables: Variables,
    pub(super) environment_files: Vec<PathBuf>,
}

impl Service {
    /// An empty value resets a list.
    pub fn merge(&mut self, unit_name: &str, file: &str) {
        for line in variables::logical_lines(file) {
            let Some((key, value)) = line.split_once('=') else {
                continue;
            };
            let stem = unit_name.trim_end_matches(".service");
            let value = value
                .trim()
                .replace("%n", unit_name)
                .replace("%N", stem)
                .replace("%p", stem);
            match key.trim() {
                "ExecStart" => self.command = value,
                "Environment" if value.is_empty() => self.variables.clear(),
                "Environment" => {
                    let assignments = variables::words(&value);
                    for (name, value) in assignments.iter().filter_map(|word| word.split_once('='))
                    {
                        variables::assign(&mut self.variables, name, value);
                    }
                }
                "EnvironmentFile" if value.is_empty() => self.environment_files.clear(),
                "EnvironmentFile" => self
                    .environment_files
                    .push(value.trim_start_matches('-').into()),
                _ => {}
            }
        }
    }

    /// Empty if the command does not run k3s, whether directly or through `sh -c` or `env`.
    pub fn arguments_of_k3s(&mut self) -> Vec<String> {
        let mut words = variables::words(&self.command);
        if let [shell, option, script, ..] = &words[..]
            && shell.ends_with("sh")
            && option.starts_with('-')
            && option.ends_with('c')
        {
            words = variables::words(script);
        }
        let words: Vec<String> = words
            .iter()
            .flat_map(|word| variables::expand(word, &self.variables))
            .collect();

        let mut rest = &words[..];
        while let [word, arguments @ ..] = rest {
            let is_k3s = word
                .rsplit('/')
                .next()
                .is_some_and(|program| program.starts_with("k3s"));
            if let Some((name, value)) = word.split_once('=') {
                variables::assign(&mut self.variables, name, value);
            } else if is_k3s && role_of(arguments).is_some() {
                return arguments.to_vec();
            }
            rest = arguments;
        }
        Vec::new()
    }
}

pub fn role_of(arguments: &[String]) -> Option<Role> {
    let mut words = arguments.iter().map(String::as_str);
    loop {
        match words.next()? {
            "server" => return Some(Role::Server),
            "agent" => return Some(Role::Agent),
            "-d" | "--data-dir" | "-c" | "--config" => drop(words.next()),
            flag if flag.starts_with('-') => {}
            _ => return None,
        }
    }
}
