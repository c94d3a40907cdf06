//! Probes, every second, this host's API server, the holders' and the other control-plane Nodes'.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use kube::{Client, api::ListParams};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use super::{Answer, Probe};
use crate::{
    Shared,
    clients::kubernetes::{
        api,
        credentials::{self, Credentials},
    },
    config::Settings,
    model::{
        ProviderId,
        hetzner::{Server, ServerId},
        kubernetes::{
            node::{EXTERNAL_IP, INTERNAL_IP, Node, NodeWire},
            store::Slim,
        },
    },
};

const PERIOD: Duration = Duration::from_secs(1);
const FAILURES: u32 = 3;
/// After trouble that all share, as with etcd, the holder gets this many probes to recover too.
const SUCCESSES: u32 = 2;
/// Every API server's certificate has it, whichever addresses that lacks.
const SERVER_NAME: &str = "kubernetes";
const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
const PEERS_PERIOD: Duration = Duration::from_secs(10);
const MAX_PEERS: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Ready,
    Failing,
    /// It is new, has missed a probe or two, or refuses our credentials.
    Unclear,
}

struct Record {
    successes: u32,
    failures: u32,
    has_answered: bool,
    last: Answer,
    /// When the latest probe that did not fail began.
    answered_at: Option<Instant>,
}

/// A control-plane Node.
struct Peer {
    server: Option<ServerId>,
    ips: Vec<IpAddr>,
}

#[derive(Default)]
pub struct Sight {
    pub own: Option<Server>,
    /// By the kind of address.
    pub holders: BTreeMap<&'static str, Server>,
    /// Counts the events after which an address may have moved: an API server has failed or come
    /// back.
    pub alarms: u64,
    pub lack_of_credentials: Option<String>,
    /// By name.
    peers: Vec<Peer>,
    records: BTreeMap<IpAddr, Record>,
}

impl Sight {
    pub fn state_of(&self, server: &Server) -> State {
        let mut ips = self.ips_of(server);
        // The hosts may reach each other only over a VPN.
        for peer in self.peers.iter().filter(|peer| self.is_peer(peer, server)) {
            ips.extend(&peer.ips);
        }
        self.state_at(&ips)
    }

    pub fn own_state(&self) -> State {
        self.own
            .as_ref()
            .map_or(State::Unclear, |own| self.state_at(&self.ips_of(own)))
    }

    /// Why this host's API server is not known to be ready, if its probes say.
    pub fn own_trouble(&self) -> Option<String> {
        if self.lack_of_credentials.is_some() {
            return self.lack_of_credentials.clone();
        }
        let ips = self.ips_of(self.own.as_ref()?);
        let (ip, record) = ips
            .iter()
            .find_map(|ip| Some((ip, self.records.get(ip)?)))?;
        match (&record.last, self.state_at(&ips)) {
            (Answer::Refuses, State::Unclear) => {
                Some(format!("{ip} does not accept our credentials"))
            }
            (Answer::Fails(cause), State::Failing) => Some(format!("at {ip}: {cause}")),
            _ => None,
        }
    }

    /// Whether it is a control-plane Node's, or has shown the cluster's certificate.
    pub fn is_member(&self, server: &Server) -> bool {
        let ips = self.ips_of(server);
        let mut records = ips.iter().filter_map(|ip| self.records.get(ip));
        records.any(|record| record.has_answered)
            || self.peers.iter().any(|peer| self.is_peer(peer, server))
    }

    /// How many working hosts come before this one. One that is no Node comes last.
    pub fn rank(&self) -> u32 {
        let is_own = |peer: &Peer| self.own.as_ref().is_some_and(|own| self.is_peer(peer, own));
        let before = self.peers.iter().take_while(|peer| !is_own(peer));
        let working = before.filter(|peer| self.state_at(&peer.ips) == State::Ready);
        working.count().try_into().unwrap_or(u32::MAX)
    }

    fn is_peer(&self, peer: &Peer, server: &Server) -> bool {
        match peer.server {
            Some(id) => id == server.id,
            None => self.ips_of(server).iter().any(|ip| peer.ips.contains(ip)),
        }
    }

    /// A private address counts only in a network that this host is in too.
    fn ips_of(&self, server: &Server) -> Vec<IpAddr> {
        let networks = self.own.iter().flat_map(|own| &own.attachments);
        let private = networks.filter_map(|own| server.ip_in(own.network));
        let public = server
            .ipv4
            .map(IpAddr::V4)
            .or(server.host_ipv6().map(IpAddr::V6));
        private.map(IpAddr::V4).chain(public).collect()
    }

    /// A host works if it does at any of its addresses.
    fn state_at(&self, ips: &[IpAddr]) -> State {
        let mut records = ips.iter().map(|ip| self.records.get(ip));
        if records
            .clone()
            .flatten()
            .any(|one| one.successes >= SUCCESSES)
        {
            State::Ready
        } else if records.all(|one| one.is_some_and(|one| one.failures >= FAILURES)) {
            State::Failing
        } else {
            State::Unclear
        }
    }

    fn targets(&self) -> BTreeSet<IpAddr> {
        let servers = self.own.iter().chain(self.holders.values());
        let of_servers = servers.flat_map(|server| self.ips_of(server));
        let of_peers = self.peers.iter().flat_map(|peer| peer.ips.iter().copied());
        of_servers.chain(of_peers).collect()
    }

    fn note(&mut self, ip: IpAddr, began: Instant, answer: Answer) {
        let record = self.records.entry(ip).or_insert(Record {
            successes: 0,
            failures: 0,
            has_answered: false,
            last: answer.clone(),
            answered_at: None,
        });
        // A probe that times out ends after the next one has.
        if Some(began) < record.answered_at {
            return;
        }
        let was_failing = record.failures >= FAILURES;
        if let Answer::Fails(_) = answer {
            record.failures = record.failures.saturating_add(1);
        } else {
            record.failures = 0;
            record.has_answered = true;
            record.answered_at = Some(began);
        }
        if answer == Answer::Ready {
            record.successes = record.successes.saturating_add(1);
        } else {
            record.successes = 0;
        }
        record.last = answer;
        if record.has_answered && was_failing != (record.failures >= FAILURES) {
            self.alarms += 1;
        }
    }
}

/// Never returns.
pub async fn probe_forever(settings: &Settings, sight: &Shared<Sight>) {
    let mut probes = Probes::default();
    let mut running = FuturesUnordered::new();
    let mut ticks = interval(PERIOD);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            biased;
            Some((ip, began, answer)) = running.next() => sight.lock().note(ip, began, answer),
            began = ticks.tick() => {
                let mut sight = sight.lock();
                let targets = sight.targets();
                sight.records.retain(|ip, _| targets.contains(ip));
                let renewed = probes.renew(settings, &targets);
                sight.lack_of_credentials = renewed.err().map(|error| error.to_string());
                for (ip, probe) in probes.by_ip.clone() {
                    running.push(async move { (ip, began, probe.ask().await) });
                }
            }
        }
    }
}

#[derive(Default)]
struct Probes {
    credentials: Option<Credentials>,
    by_ip: BTreeMap<IpAddr, Probe>,
}

impl Probes {
    /// If new credentials cannot be read, the old ones probe on.
    fn renew(
        &mut self,
        settings: &Settings,
        targets: &BTreeSet<IpAddr>,
    ) -> Result<(), credentials::Error> {
        self.by_ip.retain(|ip, _| targets.contains(ip));
        let current = self
            .credentials
            .take()
            .filter(|known| known.fingerprint.is_current());
        let is_new = current.is_none();
        let credentials = match current {
            Some(known) => known,
            None => credentials::find(settings)?,
        };
        for &ip in targets {
            if is_new || !self.by_ip.contains_key(&ip) {
                let address = SocketAddr::new(ip, settings.endpoint_port.port());
                self.by_ip
                    .insert(ip, Probe::new(&credentials, address, SERVER_NAME)?);
            }
        }
        self.credentials = Some(credentials);
        Ok(())
    }
}

/// Never returns. The list is kept at hand, since none may be had when a host fails.
pub async fn follow_peers(client: Client, sight: &Shared<Sight>) {
    let control_plane = ListParams::default().labels(CONTROL_PLANE);
    loop {
        let Ok(nodes) = api::list::<NodeWire>(&client, None, &control_plane).await else {
            sleep(PERIOD).await;
            continue;
        };
        let peers = nodes.into_iter().filter_map(Node::slim).take(MAX_PEERS);
        sight.lock().peers = peers.map(|node| peer(&node)).collect();
        sleep(PEERS_PERIOD).await;
    }
}

fn peer(node: &Node) -> Peer {
    let first_of = |kind| node.ips_of_type(kind).next();
    Peer {
        server: match node.provider_id.as_deref().and_then(ProviderId::parse) {
            Some(ProviderId::Cloud(id)) => Some(id),
            _ => None,
        },
        ips: [INTERNAL_IP, EXTERNAL_IP]
            .into_iter()
            .filter_map(first_of)
            .collect(),
    }
}
