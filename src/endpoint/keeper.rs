//! Keeps one address on a host that works.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, UdpSocket},
    time::{Duration, Instant},
};

use tokio::time::sleep;
use tracing::info;

use super::{
    Address, Error, Sighting,
    lookout::{Sight, State},
    turns::{Attempt, Holder, Next, Situation, Turns},
};
use crate::{
    Shared,
    clients::hetzner::{self, Cloud},
    model::hetzner::Server,
    telemetry::{
        health::{Dependency, HEALTH},
        metrics::METRICS,
    },
};

pub const TICK: Duration = Duration::from_millis(100);
/// How long the agent may take to hold an address.
const AGENT_PATIENCE: Duration = Duration::from_secs(3);

/// By the kind of address. `None` for one that does not exist.
pub type Found = BTreeMap<&'static str, Option<Ipv4Addr>>;

pub struct Keeper<'a> {
    address: Address,
    cloud: &'a Cloud,
    own: &'a Server,
    sight: &'a Shared<Sight>,
    found: &'a Shared<Found>,
    is_dry_run: bool,
    turns: Turns,
    sighting: Option<Sighting>,
    error: Option<String>,
    /// Whether this host's API server has failed since the last look.
    has_failed: bool,
    /// When the host last answered for the address, or had no cause to.
    was_in_order: Instant,
}

impl<'a> Keeper<'a> {
    pub fn new(
        address: Address,
        cloud: &'a Cloud,
        own: &'a Server,
        sight: &'a Shared<Sight>,
        found: &'a Shared<Found>,
        is_dry_run: bool,
    ) -> Self {
        let now = Instant::now();
        Self {
            address,
            cloud,
            own,
            sight,
            found,
            is_dry_run,
            turns: Turns::new(now),
            sighting: None,
            error: None,
            has_failed: false,
            was_in_order: now,
        }
    }

    /// Never returns.
    pub async fn run(mut self) {
        loop {
            let situation = self.situation();
            let next = self.turns.next(situation);
            if next != Next::Rest {
                let result = self.attempt(next).await;
                let outcome = match &result {
                    Ok(()) => Attempt::Done,
                    Err(Error::Hetzner(hetzner::Error::Unreachable(_))) => Attempt::Unreachable,
                    Err(_) => Attempt::Failed,
                };
                self.turns.note_attempt(situation, Instant::now(), outcome);
                self.error = result.err().map(|error| error.to_string());
            }
            self.report();
            sleep(TICK).await;
        }
    }

    fn situation(&mut self) -> Situation {
        let now = Instant::now();
        let sight = self.sight.lock();
        let own = sight.own_state();
        self.has_failed |= own == State::Failing;
        let answers = self.sighting.as_ref().is_some_and(|seen| is_local(seen.ip));
        if answers || own != State::Ready || self.sighting.is_none() {
            self.was_in_order = now;
        }
        let holder = match self.sighting.as_ref().map(|seen| &seen.holder) {
            None => Holder::Unread,
            Some(None) => Holder::Nobody,
            Some(Some(server)) if server.id == self.own.id => Holder::ThisHost,
            Some(Some(server)) => match sight.state_of(server) {
                State::Ready => Holder::Working,
                State::Unclear => Holder::Unclear,
                State::Failing if sight.is_member(server) => Holder::Failing,
                State::Failing => Holder::Stranger,
            },
        };
        Situation {
            now,
            holder,
            is_able: own == State::Ready && answers,
            rank: sight.rank(),
            alarms: sight.alarms,
        }
    }

    fn holder(&self) -> Option<&Server> {
        self.sighting.as_ref()?.holder.as_ref()
    }

    async fn attempt(&mut self, next: Next) -> Result<(), Error> {
        let earlier = self.holder().cloned();
        let kind = self.address.kind();
        let looked = self
            .address
            .look(self.cloud, self.own, earlier.as_ref())
            .await;
        if let Err(Error::NoSuchIp(_) | Error::Unusable(_)) = looked {
            self.found.lock().insert(kind, None);
            self.sighting = None;
        }
        let sighting = looked?;
        self.found.lock().insert(kind, Some(sighting.ip));
        self.note(sighting.clone());

        let [before, after] =
            [earlier.as_ref(), self.holder()].map(|one| one.map(|server| server.id));
        let has_failed = std::mem::take(&mut self.has_failed);
        if before != after {
            self.turns.note_new_holder();
            if before == Some(self.own.id) && !has_failed {
                self.turns.note_displacement(Instant::now());
            }
            return Ok(());
        }
        let situation = self.situation();
        let is_vacant = matches!(situation.holder, Holder::Nobody | Holder::Failing);
        if next == Next::Take && is_vacant && situation.is_able {
            self.take(sighting).await?;
        }
        Ok(())
    }

    async fn take(&mut self, sighting: Sighting) -> Result<(), Error> {
        let ip = sighting.ip;
        let from = sighting.holder.as_ref().map_or("nobody", |one| &one.name);
        if self.is_dry_run {
            return Err(Error::Unusable(format!(
                "dry run: would take {ip} from {from}"
            )));
        }
        info!("taking the API endpoint {ip} from {from}");
        sighting.take(self.cloud, self.own.id).await?;
        info!("this host has the API endpoint {ip}");
        METRICS.count_move("api_endpoint");
        let mut taken = sighting;
        taken.holder = Some(self.own.clone());
        self.note(taken);
        Ok(())
    }

    fn note(&mut self, sighting: Sighting) {
        let kind = self.address.kind();
        let holders = &mut self.sight.lock().holders;
        match &sighting.holder {
            Some(holder) => holders.insert(kind, holder.clone()),
            None => holders.remove(kind),
        };
        self.sighting = Some(sighting);
    }

    fn report(&mut self) {
        let kind = self.address.kind();
        let situation = self.situation();
        let works = situation.holder == Holder::ThisHost && situation.is_able;
        METRICS.set_endpoint_holder(kind, works);
        let trouble = self.error.clone().or_else(|| self.trouble(situation));
        let wait = trouble.map(|cause| format!("waiting for api_endpoint.{kind}: {cause}"));
        HEALTH.set_wait(Dependency::Endpoint(kind), wait);
    }

    fn trouble(&self, situation: Situation) -> Option<String> {
        let sighting = self.sighting.as_ref()?;
        let ip = sighting.ip;
        if situation.now > self.was_in_order + AGENT_PATIENCE && !self.is_dry_run {
            return Some(format!(
                "this host does not answer for {ip}; start `hccmd agent` here"
            ));
        }
        let holder = sighting.holder.as_ref()?;
        let name = &holder.name;
        if self.turns.is_held_off(situation) {
            Some(format!(
                "server {name} took {ip} from this host, and the two cannot reach each other's API \
                 server. This host holds off; mend the network between them"
            ))
        } else if situation.holder == Holder::Stranger && situation.is_able {
            Some(format!(
                "server {name} has {ip} and is no control-plane host of this cluster, so it is not \
                 taken. If that server no longer needs it, run `{}`",
                sighting.freeing_command(holder.id)
            ))
        } else {
            None
        }
    }
}

/// A socket can be bound only to an address that the host takes as its own.
fn is_local(ip: Ipv4Addr) -> bool {
    UdpSocket::bind((ip, 0)).is_ok()
}
