//! Puts the API endpoint's addresses into k3s's certificate.

use std::net::Ipv4Addr;

use super::{
    Error,
    config::{self, ENDPOINT_FLOATING_IP, ENDPOINT_PRIVATE_IP},
    daemon::Daemon,
    host::Host,
    k3s::{ENDPOINT_DROP_IN, History, K3s},
    managed,
    options::InstallOptions,
    plan::Plan,
    report,
};
use crate::{
    clients::{
        fence::Fence,
        hetzner::{Budgets, Cloud},
    },
    config::{Settings, export::Exported, secret::Secret},
    endpoint,
    text::{has_token, join, value::Value},
};

/// The settings that `--api-endpoint` stands for.
pub fn entries(options: &InstallOptions) -> Result<Exported, Error> {
    let mut entries = Exported::new();
    for name in &options.api_endpoint {
        let is_alias = name.parse::<Ipv4Addr>().is_ok_and(|ip| ip.is_private());
        let key = if is_alias {
            ENDPOINT_PRIVATE_IP
        } else {
            ENDPOINT_FLOATING_IP
        };
        if has_token(name) {
            return Err(Error::TokenAsSetting("--api-endpoint".into()));
        }
        if entries
            .insert(key.into(), name.clone())
            .is_some_and(|other| other != *name)
        {
            return Err(Error::TooManyEndpoints);
        }
    }
    Ok(entries)
}

/// The daemon's, once this command has run. As for the metadata service, the installer's own
/// variables say where Hetzner is, even if they are not saved.
pub fn settings(options: &InstallOptions, daemon: &Daemon) -> Result<Settings, Error> {
    let mut given = entries(options)?;
    for asked in &daemon.asked {
        if ["hetzner.endpoint", "load_balancers.location"].contains(&asked.key.as_str()) {
            given.insert(asked.key.clone(), asked.value.clone());
        }
    }
    given.extend(
        options
            .cluster_name
            .clone()
            .map(|name| (config::CLUSTER_NAME.into(), name)),
    );
    let mut settings = daemon.settings.clone();
    for knob in crate::config::knobs() {
        if let Some(text) = given.get(&knob.key) {
            // Each has been read once already.
            let _ = (knob.set)(&mut settings, text);
        }
    }
    settings
        .metadata_endpoint
        .clone_from(&daemon.lookup.metadata_endpoint);
    settings.dry_run = options.target.dry_run;
    Ok(settings)
}

pub struct Certificate<'a> {
    pub host: &'a Host,
    pub k3s: &'a K3s,
    pub history: History,
    pub settings: &'a Settings,
    pub token: Option<Secret>,
    /// Without the flag, an upgrade does not depend on Hetzner's API.
    pub looks_afresh: bool,
}

impl Certificate<'_> {
    /// This may create the Floating IP, so it comes after all that can be refused.
    pub fn plan(self, plan: &mut Plan) -> Result<(), Error> {
        let Self {
            host,
            k3s,
            settings,
            ..
        } = self;
        let path = k3s.drop_in(ENDPOINT_DROP_IN);
        if !settings.keeps_api_endpoint() {
            return managed::plan_removal(plan, host, &path);
        }
        let heading = format!(
            "# For the API endpoint {:?} {:?}\n",
            settings.endpoint_floating_ip.show(),
            settings.endpoint_private_ip.show()
        );
        let present = host.read_text(&path)?.unwrap_or_default();
        if present.contains(&heading) && !self.looks_afresh {
            return Ok(());
        }
        let addresses = self.addresses()?;
        let names: String = addresses.iter().map(|ip| format!("  - {ip}\n")).collect();
        let drop_in = format!("{heading}tls-san+:\n{names}");
        managed::plan_write(plan, host, &path, &drop_in)?;
        if !plan.changes(&path) || addresses.is_empty() {
            return Ok(());
        }
        let flags = k3s.flags_with(host, &[(ENDPOINT_DROP_IN, &drop_in)])?;
        let is_lacking =
            |ip: &&Ipv4Addr| !flags.items("tls-san").any(|name| name.parse() == Ok(**ip));
        let lacking = join(addresses.iter().filter(is_lacking));
        if !lacking.is_empty() {
            plan.notes.push(format!(
                "k3s's certificate will lack {lacking}, because a later drop-in of yours sets \
                 tls-san; write `tls-san+:` there"
            ));
        }
        if self.history != History::NeverRan {
            plan.notes.push(format!(
                "k3s's certificate gets the API endpoint at its next start: run `systemctl restart \
                 {}`, on one host at a time",
                k3s.unit_name()
            ));
        }
        let urls = addresses
            .iter()
            .map(|ip| format!("https://{ip}:{}", settings.endpoint_port.0));
        plan.notes
            .push(format!("the Kubernetes API will be at {}", join(urls)));
        Ok(())
    }

    fn addresses(&self) -> Result<Vec<Ipv4Addr>, Error> {
        let settings = self.settings;
        if settings.endpoint_floating_ip.is_none() {
            return Ok(Vec::from_iter(settings.endpoint_private_ip));
        }
        let token = self.token.clone().ok_or(Error::NoTokenForEndpoint)?;
        let fence = Fence::default();
        fence.open();
        let cloud = Cloud::new(settings, token, Budgets::default(), fence)
            .map_err(endpoint::Error::from)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let tell = |line: &str| report(format_args!("{line}"));
        let found = endpoint::provide(&cloud, settings, tell);
        Ok(runtime.map_err(Error::StartRuntime)?.block_on(found)?)
    }
}
