//! Goes through a cluster's load balancers, and then its certificates, Floating IPs and firewall.

use std::{collections::BTreeSet, time::Duration};

use tokio::time::sleep;

use super::{
    Error,
    verdict::{Judge, Verdict},
};
use crate::{
    clients::hetzner::Cloud,
    inspect::{self, Progress, inventory::lasting_addresses},
    model::hetzner::{
        Certificate, Firewall, FloatingIp, Item, LoadBalancer, labels,
        write::{FloatingChange, Write},
    },
    text::{join, plain},
};

/// A load balancer may be locked for a moment, and a certificate still count as used.
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_secs(2);

pub struct Run<'a> {
    pub cloud: &'a Cloud,
    pub judge: Judge<'a>,
    pub deletes: bool,
    pub progress: &'a Progress,
    pub print: &'a dyn Fn(&str),
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Untouched,
    Kept,
    /// Or would be.
    Deleted,
    Failed,
}

impl Run<'_> {
    pub async fn all(&self) -> Result<(), Error> {
        let (balancers, floating_ips, certificates, firewalls) = tokio::try_join!(
            self.cloud.list::<LoadBalancer>(None),
            self.cloud.list::<FloatingIp>(None),
            self.cloud.list::<Certificate>(None),
            self.cloud.list::<Firewall>(None)
        )
        .map_err(inspect::Error::from)?;

        let mut fates = Vec::new();
        let mut going = BTreeSet::new();
        let mut staying = Vec::new();
        for balancer in &balancers.items {
            let fate = self.load_balancer(balancer).await;
            match fate {
                Fate::Deleted => _ = going.insert(balancer.id),
                Fate::Kept | Fate::Failed => staying.push(balancer),
                Fate::Untouched => {}
            }
            fates.push(fate);
        }
        for certificate in &certificates.items {
            let what = format!("certificate {:?} ({})", certificate.name, certificate.id);
            let judge = |one: &Certificate| self.judge.certificate(one, &going, &staying);
            let writes = |one: &Certificate| vec![Write::DeleteCertificate(one.id)];
            fates.push(self.settle(certificate, &what, judge, writes).await);
        }
        for ip in &floating_ips.items {
            let judge = |one: &FloatingIp| self.judge.floating_ip(one);
            fates.push(
                self.settle(ip, &ip.to_string(), judge, floating_ip_deletion)
                    .await,
            );
        }
        let has_users = fates.contains(&Fate::Kept) || fates.contains(&Fate::Failed);
        for firewall in &firewalls.items {
            let judge = |one: &Firewall| self.judge.firewall(one, has_users);
            fates.push(
                self.settle(firewall, &firewall.to_string(), judge, Write::removal_of)
                    .await,
            );
        }
        self.sum_up(&fates, &balancers.items)
    }

    async fn load_balancer(&self, balancer: &LoadBalancer) -> Fate {
        let mut what = format!("load balancer {:?} ({})", balancer.name, balancer.id);
        let mut lasting = Vec::new();
        if self.judge.load_balancer(balancer) == Verdict::Goes {
            // If they cannot be read, all are named as lost, which errs on the safe side.
            lasting = lasting_addresses(self.cloud, balancer)
                .await
                .unwrap_or_default();
            let public = [balancer.ipv4.ip, balancer.ipv6.ip].into_iter().flatten();
            let lost = public.filter(|ip| !lasting.iter().any(|one| one.range.contains(ip)));
            let lost = join(lost);
            if !lost.is_empty() {
                what += &format!(" and its addresses {lost}");
            }
        }
        let judge = |one: &LoadBalancer| self.judge.load_balancer(one);
        let writes = |one: &LoadBalancer| vec![Write::DeleteLoadBalancer(one.id)];
        let fate = self.settle(balancer, &what, judge, writes).await;
        for ip in lasting {
            self.say(&format!(
                "  Primary IP {:?} stays, and is billed until `hcloud primary-ip delete {}`",
                ip.name, ip.id
            ));
        }
        fate
    }

    async fn settle<T: Item>(
        &self,
        listed: &T,
        what: &str,
        judge: impl Fn(&T) -> Verdict,
        writes: impl Fn(&T) -> Vec<Write>,
    ) -> Fate {
        let mut verdict = Ok(judge(listed));
        if self.deletes && matches!(verdict, Ok(Verdict::Goes)) {
            self.progress.set(&format!("Deleting {what}"));
            for attempt in 1..=ATTEMPTS {
                verdict = self.delete(listed.id(), &judge, &writes).await;
                if verdict.is_ok() || attempt == ATTEMPTS {
                    break;
                }
                sleep(PAUSE).await;
            }
        }
        let (fate, line) = match verdict {
            Ok(Verdict::NotOurs) => return Fate::Untouched,
            Ok(Verdict::Stays(cause)) => (Fate::Kept, format!("Keeping {what}: {cause}")),
            Ok(Verdict::Goes) if self.deletes => (Fate::Deleted, format!("Deleted {what}")),
            Ok(Verdict::Goes) => (Fate::Deleted, format!("Would delete {what}")),
            Err(error) => (Fate::Failed, format!("CANNOT DELETE {what}: {error}")),
        };
        self.say(&line);
        fate
    }

    /// `Goes` once it is gone.
    async fn delete<T: Item>(
        &self,
        id: T::Id,
        judge: impl Fn(&T) -> Verdict,
        writes: impl Fn(&T) -> Vec<Write>,
    ) -> Result<Verdict, inspect::Error> {
        let Some(fresh) = self.cloud.find::<T>(id).await? else {
            return Ok(Verdict::Goes);
        };
        let verdict = judge(&fresh);
        if verdict == Verdict::Goes {
            for write in writes(&fresh) {
                self.cloud.write(&write).await?;
            }
        }
        Ok(verdict)
    }

    fn sum_up(&self, fates: &[Fate], balancers: &[LoadBalancer]) -> Result<(), Error> {
        let count = |fate: Fate| fates.iter().filter(|&&one| one == fate).count();
        let cluster = self.judge.cluster;
        if count(Fate::Untouched) == fates.len() {
            self.say(&format!(
                "Nothing in this project is labelled as cluster {cluster}'s."
            ));
            let labelled = balancers.iter();
            let others = labelled.filter_map(|one| one.labels.get(labels::CLUSTER));
            let others = join(BTreeSet::from_iter(others));
            if !others.is_empty() {
                self.say(&format!("It has load balancers of: {others}."));
            }
        }
        let of_hccm = balancers.iter().filter(|one| {
            one.labels.contains_key(labels::SERVICE_UID)
                && !one.labels.contains_key(labels::CLUSTER)
        });
        let of_hccm = join(of_hccm.map(|one| one.id));
        if !of_hccm.is_empty() {
            self.say(&format!(
                "HCCM's load balancers name no cluster, and are left alone: {of_hccm}. Delete \
                 those of {cluster} with `hcloud load-balancer delete`."
            ));
        }
        if !self.deletes && count(Fate::Deleted) > 0 {
            let way = if self.judge.options.yes {
                "Turn dry_run off"
            } else {
                "Add --yes"
            };
            self.say(&format!("Nothing was deleted. {way} to delete."));
        }
        match count(Fate::Failed) {
            0 => Ok(()),
            failed => Err(Error::Incomplete(failed)),
        }
    }

    fn say(&self, line: &str) {
        self.progress.pause(|| (self.print)(&plain(line)));
    }
}

fn floating_ip_deletion(ip: &FloatingIp) -> Vec<Write> {
    let unassign = ip
        .server
        .map(|_| Write::ChangeFloatingIp(ip.id, FloatingChange::Unassign));
    unassign
        .into_iter()
        .chain([Write::DeleteFloatingIp(ip.id)])
        .collect()
}
