//! HCCM's provider ID forms.

use std::fmt;

use crate::model::hetzner::{RobotNumber, ServerId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProviderId {
    Cloud(ServerId),
    Robot(RobotNumber),
}

impl ProviderId {
    /// `None` for another provider's ID, or a malformed one.
    pub fn parse(text: &str) -> Option<Self> {
        let number = |digits: &str| digits.parse::<i64>().ok().filter(|&number| number > 0);
        match text
            .strip_prefix("hrobot://")
            .or_else(|| text.strip_prefix("hcloud://bm-"))
        {
            Some(digits) => Some(Self::Robot(RobotNumber(number(digits)?))),
            None => Some(Self::Cloud(ServerId(number(
                text.strip_prefix("hcloud://")?,
            )?))),
        }
    }
}

impl fmt::Display for ProviderId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cloud(id) => write!(f, "hcloud://{id}"),
            Self::Robot(number) => write!(f, "hrobot://{number}"),
        }
    }
}
