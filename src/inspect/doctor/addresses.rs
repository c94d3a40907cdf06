//! Whether the addresses that move can do so.

use std::net::SocketAddr;

use super::{Findings, first_few};
use crate::{
    clients::kubernetes::credentials,
    config::Settings,
    controllers::{
        fleet::Machine,
        floating_ips::{Group, unfitness},
    },
    endpoint::{Answer, Probe, Sighting},
    inspect::{Survey, addresses, survey::View},
    model::hetzner::labels,
};

const FLOATING: &str = "floating-ips";
const ENDPOINT: &str = "api-endpoint";

pub fn floating_ips(found: &mut Findings, survey: &Survey, view: &View<'_>) {
    let groups = addresses::groups(survey, view);
    for ip in survey.snapshot.inventory.floating_ips.iter() {
        let is_ours = labels::has(&ip.labels, labels::CLUSTER, &view.cluster);
        let is_used = ip.labels.contains_key(labels::API_ENDPOINT)
            || groups.iter().any(|one| one.ip.id == ip.id);
        if is_ours && !is_used {
            let fix = format!(
                "Recreate its Service, or give it up with `hcloud floating-ip delete {}`",
                ip.id
            );
            found.warn(
                "unused",
                format!("{ip} is billed and no Service uses it"),
                &fix,
            );
        }
    }
    for group in &groups {
        standbys(found, survey, view, group);
    }
    if !groups.is_empty() {
        found.pass(FLOATING, "Each Floating IP has another Node to move to");
    }
}

fn standbys(found: &mut Findings, survey: &Survey, view: &View<'_>, group: &Group<'_>) {
    let ip = group.ip;
    let cause = |machine: &Machine<'_>| {
        let mut causes = group
            .served()
            .filter_map(|user| unfitness(&survey.snapshot, machine, ip, user));
        causes.next()
    };
    let machines = view.fleet.machines.iter();
    let fit = machines
        .clone()
        .filter(|machine| cause(machine).is_none())
        .count();
    // With none, the Service has a warning of its own.
    if fit == 1 {
        let others =
            machines.filter_map(|one| Some(format!("{} is {}", one.node.name(), cause(one)?)));
        found.warn(
            FLOATING,
            format!("Only one Node can hold {ip}. {}", first_few(others)),
            "Run `hccmd agent` on more Nodes, and with policy Local a pod on at least two",
        );
    }
}

pub async fn api_endpoint(found: &mut Findings, survey: &Survey, view: &View<'_>) {
    let settings = &survey.snapshot.settings;
    for (setting, sighting) in addresses::sight_endpoint(survey, view).await {
        match sighting {
            Ok(sighting) => check_address(found, settings, view, &sighting).await,
            Err(error) => found.fault(ENDPOINT, error.to_string(), &format!("Correct {setting}")),
        }
    }
    if settings.keeps_api_endpoint() {
        found.pass(
            ENDPOINT,
            "A ready API server answers at each address, with a certificate for it",
        );
    }
}

async fn check_address(
    found: &mut Findings,
    settings: &Settings,
    view: &View<'_>,
    sighting: &Sighting,
) {
    let ip = sighting.ip;
    let Some(holder) = &sighting.holder else {
        let fix = "Run hccmd and `hccmd agent` on the control-plane hosts; `systemctl status hccmd` says what it waits for";
        return found.fault(ENDPOINT, format!("No server has {ip}"), fix);
    };
    if addresses::machine_of(view, holder.id).is_none() {
        let message = format!(
            "Server {} has {ip}, and is no Node of this cluster",
            holder.name
        );
        let fix = format!(
            "If it is no control-plane host, run `{}`",
            sighting.freeing_command(holder.id)
        );
        found.warn(ENDPOINT, message, &fix);
    }
    let address = SocketAddr::from((ip, settings.endpoint_port.port()));
    let probe =
        credentials::find(settings).and_then(|own| Probe::new(&own, address, &ip.to_string()));
    let answer = match probe {
        Ok(probe) => probe.ask().await,
        Err(error) => return found.skip(ENDPOINT, error.to_string()),
    };
    match answer {
        Answer::Ready | Answer::Refuses => {}
        Answer::Fails(cause) if cause.contains("certificate") => found.fault(
            ENDPOINT,
            format!("At {address}: {cause}"),
            "Add the address to k3s's tls-san or Talos's certSANs, as `hccmd install k3s` does, and restart the API servers",
        ),
        Answer::Fails(cause) => found.warn(
            ENDPOINT,
            format!("{address} does not answer from here: {cause}"),
            "Open the port in the holder's firewall, or run doctor where the address can be reached",
        ),
    }
}
