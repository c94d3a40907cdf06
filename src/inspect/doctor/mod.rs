//! `hccmd doctor`: checks a host or a cluster, and gives each finding its fix.

mod access;
mod addresses;
mod cloud;
mod cluster;
mod families;
mod findings;
mod firewalls;
mod k3s;
mod targets;

use kube::Client;

use super::{Error, Survey, connect::connect, settings};
use crate::{
    clients::kubernetes::explain,
    config::{Config, Settings, Sources},
    text::join,
};

pub use self::findings::Findings;
use self::findings::Level;

/// Later checks need what earlier ones prove, so a fault there ends the run.
pub async fn doctor(sources: &Sources) -> Findings {
    let mut found = Findings::default();
    let config = match settings::of_the_daemon(sources).await {
        Ok(config) => config,
        Err(problems) => {
            for line in problems.to_string().lines() {
                found.fault(
                    "config",
                    line,
                    "Correct or remove the setting that is named",
                );
            }
            return found;
        }
    };
    for warning in &config.warnings {
        found.warn(
            "config",
            warning.to_string(),
            "Correct or remove the variable",
        );
    }
    found.pass("config", "The configuration is valid");
    let mut remarks = vec![format!("They come from {}", settings::provenance(&config))];
    remarks.extend_from_slice(&config.notes);
    found.pass("settings", remarks.join("; "));
    families::configured(&mut found, &config.settings);

    access::certificate(&mut found, &config.settings);
    let Some(client) = kubernetes(&mut found, &config.settings).await else {
        return found;
    };
    access::rbac(&mut found, &client, &config.settings).await;
    cluster::hccm(&mut found, &client).await;
    k3s::rivals(&mut found, &client, &config.settings).await;

    if let Err(error) = project(&mut found, &config).await {
        let fix = "Give a Read & Write token of the project that holds the Nodes' servers, in \
                   hetzner.token_file, HCLOUD_TOKEN or hetzner.token_secret, on a host that \
                   reaches Hetzner";
        found.fault("project", error.to_string(), fix);
    }
    found
}

/// The checks that need a look at both the cluster and its Hetzner project.
async fn project(found: &mut Findings, config: &Config) -> Result<(), Error> {
    let survey = Survey::take(config).await?;
    let view = survey.view()?;
    cloud::project(found, &survey, &view);
    k3s::arguments(found, &survey);
    cluster::kubelets(found, &view);
    let leader = cluster::leader(found, &survey).await;
    cluster::objects(found, &survey, leader.as_ref());
    cluster::ipvs(found, &survey, &view).await;
    families::of_nodes(found, &survey);
    let served = cloud::served(&survey, &view);
    cloud::limits(found, &survey, &view, &served);
    targets::health(found, &view, &served);
    firewalls::check(found, &survey, &view, &served).await;
    cloud::certificates(found, &survey, &view, &served);
    addresses::api_endpoint(found, &survey, &view).await;
    addresses::floating_ips(found, &survey, &view);
    cloud::unused(found, &survey, &view, &served);
    Ok(())
}

async fn kubernetes(found: &mut Findings, settings: &Settings) -> Option<Client> {
    const FIX: &str =
        "On a host, run as root once k3s or Talos is up. Elsewhere, pass --kubeconfig";
    let client = match connect(settings).await {
        Ok(connection) => connection.client(None),
        Err(error) => {
            found.fault("kubernetes", error.to_string(), FIX);
            return None;
        }
    };
    if let Err(error) = client.list_core_api_versions().await {
        found.fault("kubernetes", explain(&error), FIX);
        return None;
    }
    found.pass("kubernetes", "The API server accepts the credentials");
    Some(client)
}

/// Enough names to start with, on one line.
fn first_few<T: ToString>(names: impl Iterator<Item = T>) -> String {
    join(names.take(10))
}
