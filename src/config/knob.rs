//! One list of every setting: our own, and the annotations that have a cluster-wide default.

use super::{annotations::Annotations, settings::Settings};
use crate::text::value::{ParseError, Value};

/// A setting of either table, as the loaders and the manual see it.
pub struct Knob {
    pub key: String,
    pub variable: String,
    pub flag: Option<&'static str>,
    pub secret: bool,
    pub help: &'static str,
    pub kind: String,
    pub set: Box<Setter>,
    pub show: Box<dyn Fn(&Settings) -> String>,
}

impl Knob {
    pub fn is_switch(&self) -> bool {
        self.kind == bool::kind()
    }
}

type Setter = dyn Fn(&mut Settings, &str) -> Result<(), ParseError>;

pub fn knobs() -> Vec<Knob> {
    let own = Settings::TABLE.iter().map(|entry| Knob {
        key: entry.about.key.into(),
        variable: variable(entry.about.variable, entry.about.key),
        flag: entry.about.flag,
        secret: entry.about.secret,
        help: entry.help.trim(),
        kind: (entry.kind)(),
        set: Box::new(entry.set),
        show: Box::new(entry.show),
    });
    let service_defaults = Annotations::TABLE.iter().filter_map(|entry| {
        let key = entry.about.setting_key()?;
        Some(Knob {
            variable: variable(entry.about.variable, &key),
            key,
            flag: None,
            secret: false,
            help: entry.help.trim(),
            kind: (entry.kind)(),
            set: Box::new(|settings, text| (entry.set)(&mut settings.service_defaults, text)),
            show: Box::new(|settings| (entry.show)(&settings.service_defaults)),
        })
    });
    own.chain(service_defaults).collect()
}

fn variable(hccms: Option<&str>, key: &str) -> String {
    match hccms {
        Some(name) => name.into(),
        None => format!("HCCMD_{}", key.replace('.', "_").to_uppercase()),
    }
}
