//! What may be deleted of a cluster that is gone.

use std::collections::BTreeSet;

use super::Options;
use crate::{
    Labels,
    model::hetzner::{Certificate, Firewall, FloatingIp, LoadBalancer, LoadBalancerId, labels},
    text::join,
};

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// It does not bear the cluster's label. Nor does what hccmd adopts or inherits.
    NotOurs,
    /// For this reason.
    Stays(String),
    Goes,
}

impl Verdict {
    /// Each doubt is a cause, and the flag that overrules it.
    fn despite(doubts: Vec<(String, &str)>) -> Self {
        if doubts.is_empty() {
            return Self::Goes;
        }
        let (causes, flags): (Vec<String>, Vec<&str>) = doubts.into_iter().unzip();
        Self::Stays(format!(
            "it {}; {} deletes it",
            causes.join(" and "),
            flags.join(" ")
        ))
    }
}

pub struct Judge<'a> {
    pub cluster: &'a str,
    pub options: &'a Options,
}

impl Judge<'_> {
    pub fn load_balancer(&self, balancer: &LoadBalancer) -> Verdict {
        if !self.is_ours(&balancer.labels) {
            return Verdict::NotOurs;
        }
        if balancer.unreadable {
            return Verdict::Stays("this release cannot read it; upgrade hccmd".into());
        }
        if balancer.protected {
            return Verdict::Stays(format!(
                "it is protected; `hcloud load-balancer disable-protection {} delete` ends that",
                balancer.id
            ));
        }
        let mut doubts = Vec::new();
        if let Some(service) = labels::stays_for(&balancer.labels)
            && !self.options.include_retained
        {
            doubts.push((format!("is retained for {service}"), "--include-retained"));
        }
        // A target that is yet to be checked gets traffic too.
        let is_serving = balancer.health.values().flatten().any(|one| !one.fails());
        if is_serving && !self.options.include_healthy {
            doubts.push(("still has healthy targets".into(), "--include-healthy"));
        }
        Verdict::despite(doubts)
    }

    pub fn floating_ip(&self, ip: &FloatingIp) -> Verdict {
        if !self.is_ours(&ip.labels) {
            return Verdict::NotOurs;
        }
        if ip.protection.delete {
            return Verdict::Stays(format!(
                "it is protected; `hcloud floating-ip disable-protection {} delete` ends that",
                ip.id
            ));
        }
        let mut doubts = Vec::new();
        // A rebuilt cluster's kubeconfigs and DNS records count on the endpoint.
        let is_endpoint = ip.labels.contains_key(labels::API_ENDPOINT);
        let keeper =
            labels::retained_by(&ip.labels).or(is_endpoint.then(|| "the Kubernetes API".into()));
        if let Some(keeper) = keeper
            && !self.options.include_retained
        {
            doubts.push((format!("is retained for {keeper}"), "--include-retained"));
        }
        if let Some(server) = ip.server
            && !self.options.include_healthy
        {
            doubts.push((
                format!("is assigned to server {server}"),
                "--include-healthy",
            ));
        }
        Verdict::despite(doubts)
    }

    /// `going` are the load balancers that are deleted before it, and `staying` the cluster's others.
    pub fn certificate(
        &self,
        certificate: &Certificate,
        going: &BTreeSet<LoadBalancerId>,
        staying: &[&LoadBalancer],
    ) -> Verdict {
        if !self.is_ours(&certificate.labels) {
            return Verdict::NotOurs;
        }
        let users = certificate.used_by.iter().map(|user| user.id);
        let users: Vec<LoadBalancerId> = users.filter(|id| !going.contains(id)).collect();
        if !users.is_empty() {
            return Verdict::Stays(format!("load balancer {} uses it", join(users)));
        }
        let service = labels::kept_for(&certificate.labels);
        let keeps_it = |balancer: &&&LoadBalancer| labels::stays_for(&balancer.labels) == service;
        match staying.iter().find(keeps_it) {
            Some(balancer) if service.is_some() => {
                Verdict::Stays(format!("it is kept with load balancer {}", balancer.id))
            }
            _ => Verdict::Goes,
        }
    }

    /// `has_users` if a load balancer or Floating IP of the cluster stays.
    pub fn firewall(&self, firewall: &Firewall, has_users: bool) -> Verdict {
        if firewall.maker() != Some(self.cluster) {
            return Verdict::NotOurs;
        }
        let mut doubts = Vec::new();
        if has_users && !firewall.applied_to.is_empty() && !self.options.include_healthy {
            doubts.push((
                "may let in traffic for what stays".into(),
                "--include-healthy",
            ));
        }
        Verdict::despite(doubts)
    }

    fn is_ours(&self, labels: &Labels) -> bool {
        labels::has(labels, labels::CLUSTER, self.cluster)
    }
}
