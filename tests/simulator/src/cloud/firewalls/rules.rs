//! A firewall's rules, as they are validated, normalised and counted.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::FirewallLimit;
use crate::cloud::fields::Fields;
use crate::error::{ApiError, Result};

const PROTOCOLS: [&str; 5] = ["tcp", "udp", "icmp", "esp", "gre"];
const ANY: RangeInclusive<u16> = 1..=u16::MAX;
const RANGES_PER_RULE: usize = 100;
const EFFECTIVE_RULES: usize = 500;
const DOCUMENTED_RULES: usize = 50;

#[derive(Clone, PartialEq)]
pub struct Rule {
    pub is_inbound: bool,
    pub protocol: &'static str,
    /// Only TCP and UDP have any.
    pub ports: Option<RangeInclusive<u16>>,
    /// The sources of an inbound rule, or the destinations of an outbound one.
    pub ranges: Vec<IpNet>,
    description: Option<String>,
}

impl Rule {
    pub fn admits(&self, source: IpAddr, protocol: &str, port: u16) -> bool {
        self.is_inbound
            && self.protocol == protocol
            && self.ports.as_ref().is_some_and(|all| all.contains(&port))
            && self.ranges.iter().any(|range| range.contains(&source))
    }

    /// The part of it that these rules allow too.
    pub fn within(&self, rules: &[Self]) -> Self {
        let covers = |other: &&Self| {
            let mut ends = self.ports.iter().flat_map(|own| [own.start(), own.end()]);
            (other.is_inbound, other.protocol) == (self.is_inbound, self.protocol)
                && ends.all(|end| other.ports.as_ref().is_some_and(|all| all.contains(end)))
        };
        let mut part = self.clone();
        part.ranges.retain(|range| {
            let mut allowed = rules.iter().filter(covers).flat_map(|rule| &rule.ranges);
            allowed.any(|other| other.contains(range))
        });
        part
    }

    pub fn render(&self) -> Value {
        let port = self
            .ports
            .as_ref()
            .map(|ports| match (ports.start(), ports.end()) {
                _ if *ports == ANY => "any".into(),
                (first, last) if first == last => first.to_string(),
                (first, last) => format!("{first}-{last}"),
            });
        let ranges_if = |applies: bool| if applies { &self.ranges[..] } else { &[] };
        json!({
            "direction": if self.is_inbound { "in" } else { "out" },
            "protocol": self.protocol,
            "port": port,
            "source_ips": ranges_if(self.is_inbound),
            "destination_ips": ranges_if(!self.is_inbound),
            "description": self.description,
        })
    }

    fn from_request(body: &Fields) -> Result<Self> {
        let direction = body.required("direction", |body, key| body.one_of(key, &["in", "out"]))?;
        let protocol = body.required("protocol", |body, key| body.one_of(key, &PROTOCOLS))?;
        let ports = body.read("port", "a port, a range or any", |value| {
            ports(value.as_str()?)
        })?;
        let is_inbound = direction == "in";
        let key = if is_inbound {
            "source_ips"
        } else {
            "destination_ips"
        };
        let network = |value: &Value| {
            value
                .as_str()?
                .parse()
                .ok()
                .filter(|one: &IpNet| *one == one.trunc())
        };
        let ranges = body
            .list(key, "ranges without host bits", network)?
            .unwrap_or_default();
        if !(1..=RANGES_PER_RULE).contains(&ranges.len()) {
            return Err(body.invalid(key, "must have 1 to 100 ranges"));
        }
        Ok(Self {
            is_inbound,
            protocol,
            ports: ["tcp", "udp"]
                .contains(&protocol)
                .then(|| ports.unwrap_or(ANY)),
            ranges,
            description: body.text("description", 0..=255)?,
        })
    }
}

fn ports(text: &str) -> Option<RangeInclusive<u16>> {
    if text == "any" {
        return Some(ANY);
    }
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let ports = first.parse().ok()?..=last.parse().ok()?;
    (*ports.start() > 0 && !ports.is_empty()).then_some(ports)
}

/// A body without `rules` has none.
pub fn from_request(body: &Fields, limit: FirewallLimit) -> Result<Vec<Rule>> {
    let rules = body.objects("rules")?;
    let rules: Vec<Rule> = rules
        .iter()
        .map(Rule::from_request)
        .collect::<Result<_>>()?;
    let ranges = rules.iter().flat_map(|rule| &rule.ranges);
    let effective = match limit {
        FirewallLimit::DifferentRanges => BTreeSet::from_iter(ranges).len(),
        FirewallLimit::FiftyRules if rules.len() > DOCUMENTED_RULES => {
            return Err(body.invalid("rules", "must have at most 50 entries"));
        }
        FirewallLimit::EachRange | FirewallLimit::FiftyRules => ranges.count(),
    };
    if effective > EFFECTIVE_RULES {
        return Err(ApiError::limit_exceeded("firewall_effective_rules"));
    }
    Ok(rules)
}
