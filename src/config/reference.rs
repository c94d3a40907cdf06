//! The manual's reference tables, generated from the tables in the code.

use super::{
    flags::IGNORED,
    load::IGNORED_VARIABLES,
    settings::{Settings, knobs},
    text::join,
};
use crate::load_balancer::annotations::{Annotations, Scope};

fn code(text: impl AsRef<str>) -> String {
    if text.as_ref().is_empty() { String::new() } else { format!("`{}`", text.as_ref()) }
}

pub fn settings() -> String {
    let defaults = Settings::default();
    let mut knobs = knobs();
    knobs.sort_by_key(|knob| knob.key.split_once('.').map(|(section, _)| section.to_owned()));
    let mut page =
        String::from("| Key | Variable, flag | Value | Default | Meaning |\n|---|---|---|---|---|\n");
    for knob in &knobs {
        let names = [code(&knob.variable)].into_iter().chain(knob.flag.map(|flag| code(format!("--{flag}"))));
        let cells =
            [code(&knob.key), join(names), knob.kind.clone(), code((knob.show)(&defaults)), knob.help.into()];
        page += &format!("| {} |\n", cells.join(" | "));
    }
    let flags = join(IGNORED.iter().map(|(flag, _)| code(format!("--{flag}"))));
    let variables = join(IGNORED_VARIABLES.map(code));
    page + &format!("\nAccepted for HCCM's sake, with no effect: {variables}, {flags}.\n")
}

pub fn annotations() -> String {
    let mut page = String::new();
    for (scope, title) in [
        (Scope::LoadBalancer, "The whole load balancer"),
        (Scope::Service, "The Service"),
        (Scope::Port, "Listeners and health checks"),
    ] {
        page +=
            &format!("### {title}\n\n| Annotation | Value | Default from | Meaning |\n|---|---|---|---|\n");
        for entry in Annotations::TABLE.iter().filter(|entry| entry.about.scope == scope) {
            let setting = code(entry.about.setting_key().unwrap_or_default());
            let cells = [code(entry.about.name), (entry.kind)(), setting, entry.help.trim().into()];
            page += &format!("| {} |\n", cells.join(" | "));
        }
        page.push('\n');
    }
    page.trim_end().to_owned() + "\n"
}
