//! The manual's reference tables, the example file and the schema, generated from the tables in the
//! code.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json, json};

use super::{
    annotations::{Annotations, Scope},
    flags::IGNORED,
    knob::{Knob, knobs},
    settings::Settings,
    variables::{IGNORED_VARIABLES, ROBOT_USER_ALIAS},
};
use crate::text::join;

fn code(text: impl AsRef<str>) -> String {
    if text.as_ref().is_empty() {
        String::new()
    } else {
        format!("`{}`", text.as_ref())
    }
}

pub fn settings() -> String {
    let defaults = Settings::default();
    let mut page = String::from(
        "| Key | Variable, flag | Value | Default | Meaning |\n|---|---|---|---|---|\n",
    );
    for (_, knob) in sections().into_values().flatten() {
        let mut names = vec![code(&knob.variable)];
        if let Some(flag) = knob.flag {
            names.push(code(format!("--{flag}")));
        }
        let cells = [
            code(&knob.key),
            join(names),
            knob.kind.clone(),
            code((knob.show)(&defaults)),
            knob.help.into(),
        ];
        page += &format!("| {} |\n", cells.join(" | "));
    }
    let flags = join(IGNORED.iter().map(|(flag, _)| code(format!("--{flag}"))));
    let variables = join(IGNORED_VARIABLES.map(code));
    page + &format!(
        "\n`{ROBOT_USER_ALIAS}` stands for `ROBOT_USER`, and `--logging-format` for `--log-format`.\n\n\
         Accepted for HCCM's sake, with no effect: {variables}. So are these flags, each with a line that says so: {flags}.\n"
    )
}

pub fn annotations() -> String {
    let mut page = String::new();
    for (scope, title) in [
        (Scope::LoadBalancer, "The whole load balancer"),
        (Scope::Service, "The Service"),
        (Scope::Port, "Listeners and health checks"),
    ] {
        page += &format!(
            "### {title}\n\n| Annotation | Value | Default from | Meaning |\n|---|---|---|---|\n"
        );
        for entry in Annotations::TABLE
            .iter()
            .filter(|entry| entry.about.scope == scope)
        {
            let setting = code(entry.about.setting_key().unwrap_or_default());
            let cells = [
                code(entry.about.name),
                (entry.kind)(),
                setting,
                entry.help.trim().into(),
            ];
            page += &format!("| {} |\n", cells.join(" | "));
        }
        page.push('\n');
    }
    page.trim_end().to_owned() + "\n"
}

/// Each section's settings, the top-level ones first.
fn sections() -> BTreeMap<String, Vec<(String, Knob)>> {
    let mut sections = BTreeMap::<String, Vec<(String, Knob)>>::new();
    for knob in knobs() {
        let (section, name) = knob.key.split_once('.').unwrap_or(("", &knob.key));
        sections
            .entry(section.into())
            .or_default()
            .push((name.into(), knob));
    }
    sections
}

/// The default as TOML and JSON both write it, if there is one.
fn default_of(knob: &Knob) -> Option<Json> {
    let text = (knob.show)(&Settings::default());
    if text.is_empty() {
        return None;
    }
    match text.parse::<Json>() {
        Ok(value) if value.is_boolean() || value.is_u64() => Some(value),
        _ => Some(Json::String(text)),
    }
}

fn description(knob: &Knob) -> String {
    format!("{} Value: {}.", knob.help, knob.kind)
}

pub fn example() -> String {
    let mut file = String::from(
        "# Every setting of hccmd, with its default where it has one. A token alone is a working \
         configuration.\n",
    );
    for (section, settings) in sections() {
        if !section.is_empty() {
            file += &format!("\n[{section}]\n");
        }
        for (name, knob) in settings {
            file += &comment(&description(&knob));
            file += &match default_of(&knob) {
                Some(value) => format!("\n#{name} = {value}\n"),
                None => format!("\n#{name} =\n"),
            };
        }
    }
    file
}

/// Wrapped, with a line break before each line.
fn comment(text: &str) -> String {
    let mut comment = String::new();
    let mut line = String::from("\n#");
    for word in text.split_whitespace() {
        if line.len() + word.len() > 100 {
            comment += &line;
            line = "\n#".into();
        }
        line += &format!(" {word}");
    }
    comment + &line
}

/// It describes the usual spellings. The parser forgives more, such as `"yes"`.
pub fn schema() -> Json {
    let mut top = Map::new();
    for (section, settings) in sections() {
        let properties = settings
            .into_iter()
            .map(|(name, knob)| (name, schema_of_setting(&knob)));
        if section.is_empty() {
            top.extend(properties);
        } else {
            top.insert(section, schema_of_table(properties.collect()));
        }
    }
    let mut schema = schema_of_table(top);
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("hccmd's config.toml");
    schema
}

fn schema_of_table(properties: Map<String, Json>) -> Json {
    json!({"type": "object", "additionalProperties": false, "properties": properties})
}

fn schema_of_setting(knob: &Knob) -> Json {
    let mut schema = if knob.is_switch() {
        json!({"type": "boolean"})
    } else if let Some(words) = knob.kind.strip_prefix("one of ") {
        json!({"enum": Vec::from_iter(words.split(", "))})
    } else if knob.kind.starts_with("a comma-separated list") {
        json!({"type": ["array", "string"]})
    } else {
        json!({"type": ["string", "integer"]})
    };
    schema["description"] = json!(description(knob));
    if let Some(value) = default_of(knob) {
        schema["default"] = value;
    }
    schema
}
