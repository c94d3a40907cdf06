//! The manual's reference tables, the example file and the schema, generated from the tables in the code.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json, json};

use super::{
    annotations::{Annotations, Scope},
    flags::IGNORED,
    load::{IGNORED_VARIABLES, ROBOT_USER_ALIAS},
    settings::{Knob, Settings, knobs},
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
        let names = [code(&knob.variable)]
            .into_iter()
            .chain(knob.flag.map(|flag| code(format!("--{flag}"))));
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
    let text = Some((knob.show)(&Settings::default())).filter(|text| !text.is_empty())?;
    Some(
        text.parse::<Json>()
            .ok()
            .filter(|value| value.is_boolean() || value.is_u64())
            .unwrap_or(Json::String(text)),
    )
}

pub fn example() -> String {
    let mut file = String::from(
        "# Every setting of hccmd, with its default where it has one. A token alone is a working configuration.\n",
    );
    for (section, settings) in sections() {
        file.extend((!section.is_empty()).then(|| format!("\n[{section}]\n")));
        for (name, knob) in settings {
            let mut line = String::from("\n#");
            for word in format!("{} Value: {}.", knob.help, knob.kind).split_whitespace() {
                if line.len() + word.len() > 100 {
                    file += &std::mem::replace(&mut line, "\n#".into());
                }
                line += &format!(" {word}");
            }
            file += &format!(
                "{line}\n#{name} ={}\n",
                default_of(&knob)
                    .map(|value| format!(" {value}"))
                    .unwrap_or_default()
            );
        }
    }
    file
}

/// It describes the usual spellings. The parser forgives more, such as `"yes"`.
pub fn schema() -> Json {
    let table = |properties: Map<String, Json>| json!({"type": "object", "additionalProperties": false, "properties": properties});
    let mut top = Map::new();
    for (section, settings) in sections() {
        let properties = settings.into_iter().map(|(name, knob)| {
            let mut property = match knob.kind.as_str() {
                "true or false" => json!({"type": "boolean"}),
                kind if kind.starts_with("one of ") => {
                    json!({"enum": kind["one of ".len()..].split(", ").collect::<Vec<&str>>()})
                }
                kind if kind.starts_with("a comma-separated list") => {
                    json!({"type": ["array", "string"]})
                }
                _ => json!({"type": ["string", "integer"]}),
            };
            property["description"] = json!(format!("{} Value: {}.", knob.help, knob.kind));
            default_of(&knob)
                .into_iter()
                .for_each(|value| property["default"] = value);
            (name, property)
        });
        if section.is_empty() {
            top.extend(properties)
        } else {
            top.extend([(section, table(properties.collect()))])
        }
    }
    let mut schema = table(top);
    (schema["$schema"], schema["title"]) = (
        json!("http://json-schema.org/draft-07/schema#"),
        json!("hccmd's config.toml"),
    );
    schema
}
