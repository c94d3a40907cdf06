//! Plans what only a k3s server gets: the token, the configuration and the manifest.

use std::path::Path;

use super::{
    Error, api_endpoint,
    config::{self, CONFIG, Config},
    daemon::Daemon,
    host::Host,
    k3s::{
        self,
        flags::{Flags, Stack},
    },
    managed,
    options::InstallOptions,
    plan::{Plan, Step},
    robot,
    token::{self, TOKEN},
};
use crate::{
    config::{
        AddressFamily, Settings,
        export::Exported,
        secret::{Secret, SecretName},
    },
    text::value::Value,
};

const MANIFEST: &str = include_str!("../../k3s-manifests/hccmd.yaml");
const TOKEN_RIGHT: &str = include_str!("../../k3s-manifests/extras/token-secret.yaml");
const APPROVAL_RIGHTS: &str = include_str!("../../k3s-manifests/extras/kubelet-certificates.yaml");

pub struct Server<'a> {
    pub options: &'a InstallOptions,
    pub daemon: &'a Daemon,
    pub operators: &'a Flags,
    pub data_dir: &'a Path,
}

impl Server<'_> {
    /// Returns the token that this command was given, if it is saved.
    pub fn plan(
        &self,
        plan: &mut Plan,
        host: &Host,
        config: Option<&Config>,
    ) -> Result<Option<Secret>, Error> {
        let mut token = None;
        let configured = self.daemon.settings.token_secret.as_ref();
        let secret = self.options.token_secret.as_ref().or(configured);
        match secret {
            Some(name) if self.options.token_file.is_some() => {
                return Err(Error::TokenBesideSecret(name.0.clone()));
            }
            Some(name) => plan.notes.push(format!(
                "hccmd waits until the Secret {} holds the key `token`; no token is saved here",
                name.0
            )),
            None => token = plan_token(plan, host, self.options, config)?,
        }
        self.plan_config(plan, host, config)?;
        plan_manifest(plan, host, self.data_dir, secret, &self.daemon.settings)?;
        Ok(token)
    }

    fn plan_config(
        &self,
        plan: &mut Plan,
        host: &Host,
        config: Option<&Config>,
    ) -> Result<(), Error> {
        let mut entries = self.required(config)?;
        let login = robot::plan_login(plan, host, config)?;
        if !login.is_empty() && !self.daemon.settings.robot_enabled {
            plan.notes.push(format!(
                "Robot's login is unused until `robot.enabled = true` is set in {CONFIG}"
            ));
        }

        if let Some(family) = self.family_of_pods()
            && ![family, AddressFamily::DualStack].contains(&self.daemon.settings.address_family)
        {
            if config.is_none() && !self.daemon.is_set(config::ADDRESS_FAMILY) {
                entries.insert(config::ADDRESS_FAMILY.into(), family.show());
            } else {
                plan.notes.push(format!(
                    "k3s's cluster-cidr has IPv6, and k3s exits on a Node that lacks the addresses \
                     for it; set `{} = \"{}\"` in {CONFIG}",
                    config::ADDRESS_FAMILY,
                    family.show()
                ));
            }
        }

        if let Some(config) = config {
            self.daemon.note_unsaved(&mut plan.notes);
            return entries
                .iter()
                .try_for_each(|(key, value)| config.require(key, value));
        }
        entries.extend(login);
        self.daemon.save(&mut entries, &mut plan.notes);
        plan.steps
            .push(Step::write(CONFIG, config::render(&entries), 0o644));
        Ok(())
    }

    /// What the configuration must say: all that the flags ask for, and what the daemon cannot find
    /// alone.
    fn required(&self, config: Option<&Config>) -> Result<Exported, Error> {
        let options = self.options;
        let settings = &self.daemon.settings;
        let mut entries = api_endpoint::entries(options)?;
        if let Some(name) = &options.cluster_name {
            entries.insert(config::CLUSTER_NAME.into(), name.clone());
        }
        if let Some(name) = &options.token_secret {
            entries.insert(config::TOKEN_SECRET.into(), name.0.clone());
        }
        if let Some(network) = &options.network {
            entries.insert(config::NETWORK.into(), network.clone());
        }

        let saves_network_variable = config.is_none() && settings.network.is_some();
        let sets_network = options.network.is_some() || saves_network_variable;
        let lacks_pod_range = settings.routes_enabled && !self.daemon.is_set(config::CLUSTER_CIDR);
        let pod_range = match options.cluster_cidr {
            None if sets_network && lacks_pod_range => Some(self.operators.pod_range()?),
            given => given,
        };
        if let Some(range) = pod_range {
            entries.insert(config::CLUSTER_CIDR.into(), range.to_string());
        }

        let is_known = config.is_some() && settings.data_dir.as_deref() == Some(self.data_dir);
        if self.data_dir != Path::new(k3s::DEFAULT_DATA_DIR) && !is_known {
            entries.insert(config::DATA_DIR.into(), self.data_dir.display().to_string());
        }
        Ok(entries)
    }

    /// `None` where the default serves.
    fn family_of_pods(&self) -> Option<AddressFamily> {
        match self.operators.stack() {
            Some(Stack::Ipv4ThenIpv6 | Stack::Ipv6ThenIpv4) => Some(AddressFamily::DualStack),
            Some(Stack::Ipv6) => Some(AddressFamily::Ipv6),
            None if self.options.address.dual_stack => Some(AddressFamily::DualStack),
            None | Some(Stack::Ipv4) => None,
        }
    }
}

fn plan_token(
    plan: &mut Plan,
    host: &Host,
    options: &InstallOptions,
    config: Option<&Config>,
) -> Result<Option<Secret>, Error> {
    let configured_file = config.and_then(|config| config.get(config::TOKEN_FILE));
    let Some(token) = token::obtain(options.token_file.as_deref())? else {
        match (host.has(TOKEN) || configured_file.is_some(), config) {
            (true, _) => {}
            (false, None) => return Err(Error::NoToken),
            (false, Some(_)) => plan.notes.push(format!(
                "there is no {TOKEN}; hccmd needs that file, or the systemd credential hcloud-token"
            )),
        }
        return Ok(None);
    };
    if let (Some(config), Some(_)) = (config, configured_file) {
        // Otherwise the daemon would ignore the token just given.
        config.require(config::TOKEN_FILE, TOKEN)?;
    }
    token::plan_write(plan, host, &token)?;
    Ok(Some(token))
}

fn plan_manifest(
    plan: &mut Plan,
    host: &Host,
    data_dir: &Path,
    secret: Option<&SecretName>,
    settings: &Settings,
) -> Result<(), Error> {
    // k3s will put its keys here.
    let server = data_dir.join("server");
    if !host.has(&server) {
        plan.steps.push(Step::CreatePrivateDirectory(server));
    }
    // In one file, since k3s removes the objects that leave a manifest, and not those of one that
    // is deleted.
    let mut manifest = MANIFEST.to_owned();
    if let Some((namespace, name)) = secret.map(SecretName::parts) {
        manifest += "---\n";
        manifest += &TOKEN_RIGHT
            .replace("[\"hcloud\"]", &format!("[\"{name}\"]"))
            .replace(": \"kube-system\"", &format!(": \"{namespace}\""));
    }
    if settings.approves_kubelets {
        manifest += "---\n";
        manifest += APPROVAL_RIGHTS;
    }
    managed::plan_write(plan, host, &k3s::manifest_path(data_dir), &manifest)
}
