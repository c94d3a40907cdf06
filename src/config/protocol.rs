//! What a listener or a health check speaks, in annotations as at Hetzner.

use serde::{Deserialize, Serialize};

use crate::text::value::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    #[default]
    Tcp,
    Http,
    Https,
    #[serde(other)]
    Unknown,
}

impl Value for Protocol {
    fn kind() -> String {
        "one of tcp, http, https".into()
    }
    fn read(text: &str) -> Option<Self> {
        [Self::Tcp, Self::Http, Self::Https]
            .into_iter()
            .find(|known| known.show().eq_ignore_ascii_case(text))
    }
    fn show(&self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
