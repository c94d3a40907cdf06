//! Lays each source's values over those of the weaker ones, and checks the result.

use std::{collections::BTreeMap, path::Path, time::Duration};

use super::{
    error::{ConfigError, Problem, Warning},
    export::{self, Exported},
    file,
    knob::Knob,
    origin::Origin,
    secret::{Secret, SecretSource},
    settings::Settings,
};
use crate::text::{has_token, nearest, quoted};

const LOCATION: &str = "load_balancers.location";
const ZONE: &str = "load_balancers.network_zone";
const SHORTEST_RETRY_PERIOD: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Layers {
    pub settings: Settings,
    pub origins: BTreeMap<String, Origin>,
    pub warnings: Vec<Warning>,
    problems: Vec<Problem>,
}

impl Layers {
    pub fn set(&mut self, knob: &Knob, text: &str, origin: Origin) {
        if let Err(cause) = (knob.set)(&mut self.settings, text) {
            // A URL can carry a password.
            let may_be_secret = knob.secret || text.contains('@');
            let shown = if may_be_secret {
                "the value".into()
            } else {
                quoted(text)
            };
            self.problems.push(Problem::InvalidValue {
                origin: origin.clone(),
                key: knob.key.clone(),
                shown,
                cause,
            });
        }
        self.origins.insert(knob.key.clone(), origin);
    }

    /// A leader of another release may have settings that this one lacks, which is no reason to
    /// stop.
    pub fn set_from_leader(&mut self, knobs: &[Knob], published: &Exported) {
        for (key, text) in published {
            if let Some(knob) = knobs.iter().find(|knob| knob.key == *key)
                && export::is_shared(knob)
                && let Ok(()) = (knob.set)(&mut self.settings, text)
            {
                self.origins.insert(key.clone(), Origin::Leader);
            } else {
                self.warnings
                    .push(Warning::UnknownLeadersSetting(key.clone()));
            }
        }
    }

    pub fn set_from_file(&mut self, knobs: &[Knob], line: file::Line) {
        let file::Line { key, text, origin } = line;
        let Some(knob) = knobs.iter().find(|knob| knob.key == key) else {
            let nearest = nearest_key(knobs, &key).into();
            self.problems.push(Problem::UnknownKey {
                origin,
                key,
                nearest,
            });
            return;
        };
        if let Some(earlier @ Origin::File { .. }) = self.origins.get(&key) {
            let earlier = earlier.clone();
            self.problems.push(Problem::RepeatedKey {
                origin,
                key,
                earlier,
            });
        } else if let Some(text) = text {
            self.set(knob, &text, origin);
        } else {
            let kind = knob.kind.clone();
            self.problems.push(Problem::WrongType { origin, key, kind });
        }
    }

    pub fn checked(mut self) -> Result<Self, ConfigError> {
        // A value that did not parse would make its combinations look wrong too.
        if self.problems.is_empty() {
            self.settle_placement();
            self.check_election_times();
            self.check_network();
        }
        if self.problems.is_empty() {
            Ok(self)
        } else {
            Err(ConfigError(self.problems))
        }
    }

    /// The plain form wins, unless the file form comes from a stronger layer.
    pub fn secret(
        &self,
        key: &str,
        given: Option<&Secret>,
        file: Option<&Path>,
    ) -> Option<(&Origin, SecretSource)> {
        let file_key = format!("{key}_file");
        if let Some(secret) = given
            && !self.outranks(&file_key, key)
        {
            return Some((self.origins.get(key)?, SecretSource::Given(secret.clone())));
        }
        Some((
            self.origins.get(&file_key)?,
            SecretSource::File(file?.into()),
        ))
    }

    fn outranks(&self, key: &str, other: &str) -> bool {
        match (self.origins.get(key), self.origins.get(other)) {
            (Some(origin), Some(other)) => origin.outranks(other),
            _ => false,
        }
    }

    fn settle_placement(&mut self) {
        let defaults = &self.settings.service_defaults;
        if defaults.location.is_none() || defaults.network_zone.is_none() {
            return;
        }
        if self.outranks(ZONE, LOCATION) {
            self.settings.service_defaults.location = None;
        } else if !self.outranks(LOCATION, ZONE) {
            self.problems
                .push(Problem::LocationAndZone(self.origins_under(ZONE)));
        }
    }

    fn check_election_times(&mut self) {
        let retry_period = self.settings.retry_period.0;
        let renew_deadline = self.settings.renew_deadline.0;
        let is_ordered = SHORTEST_RETRY_PERIOD <= retry_period
            && retry_period < renew_deadline
            && renew_deadline < self.settings.lease_duration.0;
        if !is_ordered {
            let origins = self.origins_under("leader_election.");
            self.problems.push(Problem::ElectionTimes(origins));
        }
    }

    fn check_network(&mut self) {
        if let Some(name) = &self.settings.network
            && has_token(&name.0)
        {
            let origins = self.origins_under("hetzner.network");
            self.problems.push(Problem::TokenAsNetwork(origins));
        }
    }

    fn origins_under(&self, key_prefix: &str) -> Vec<Origin> {
        self.origins
            .iter()
            .filter(|(key, _)| key.starts_with(key_prefix))
            .map(|(_, origin)| origin.clone())
            .collect()
    }
}

/// People also write a variable's name as a key.
fn nearest_key<'a>(knobs: &'a [Knob], key: &str) -> &'a str {
    let by_variable = knobs
        .iter()
        .find(|knob| key.ends_with(&knob.variable.to_lowercase()));
    match by_variable {
        Some(knob) => &knob.key,
        None => nearest(key, knobs.iter().map(|knob| knob.key.as_str())).unwrap_or_default(),
    }
}
