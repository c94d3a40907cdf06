//! Asks servers every second whether they are there.

use std::{
    collections::BTreeMap,
    io::ErrorKind,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, future::join_all, stream::FuturesUnordered};
use tokio::{
    net::TcpStream,
    sync::watch,
    time::{Instant, sleep_until, timeout},
};

use crate::{
    Shared,
    model::{
        hetzner::ServerId,
        probe::{Targets, Verdict, Verdicts},
    },
};

const PERIOD: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_millis(900);
const MISSES: u32 = 3;
/// Each takes a socket for each of its addresses.
const MAX_TARGETS: usize = 200;
/// A new leader's first plans name few targets, and must not cost what it learned as a standby.
const MEMORY: Duration = Duration::from_secs(60);

/// It outlives leaderships and reloads.
#[derive(Clone, Default)]
pub struct Prober {
    targets: Arc<watch::Sender<Targets>>,
    verdicts: Arc<watch::Sender<Verdicts>>,
    records: Shared<BTreeMap<ServerId, Record>>,
}

struct Record {
    has_answered: bool,
    misses: u32,
    at: Instant,
}

impl Record {
    fn verdict(&self) -> Option<Verdict> {
        match (self.has_answered, self.misses >= MISSES) {
            (true, false) => Some(Verdict::Answers),
            (true, true) => Some(Verdict::Silent),
            (false, true) => Some(Verdict::NeverAnswered),
            (false, false) => None,
        }
    }
}

impl Prober {
    pub fn targets(&self) -> Targets {
        self.targets.borrow().clone()
    }

    pub fn set_targets(&self, targets: Targets) {
        self.targets.send_replace(targets);
    }

    pub fn verdicts(&self) -> watch::Receiver<Verdicts> {
        self.verdicts.subscribe()
    }

    /// Returns at once if the port is 0, and otherwise never.
    pub async fn run(&self, port: u16) {
        let mut changes = self.targets.subscribe();
        if port == 0 {
            self.records.lock().clear();
            return self.publish();
        }
        loop {
            if self.records.lock().is_empty() {
                let _ = changes.wait_for(|targets| !targets.is_empty()).await;
            }
            let began = Instant::now();
            let targets = self.targets().into_iter().take(MAX_TARGETS);
            let probes = targets.map(|(server, ips)| async move {
                self.note(server, any_answers(ips, port).await);
            });
            join_all(probes).await;
            self.publish();
            sleep_until(began + PERIOD).await;
        }
    }

    fn note(&self, server: ServerId, answers: bool) {
        let mut records = self.records.lock();
        let earlier = records.remove(&server);
        let misses = earlier.as_ref().map_or(0, |record| record.misses);
        let record = Record {
            has_answered: answers || earlier.is_some_and(|record| record.has_answered),
            misses: if answers { 0 } else { misses.saturating_add(1) },
            at: Instant::now(),
        };
        records.insert(server, record);
    }

    fn publish(&self) {
        let mut records = self.records.lock();
        records.retain(|_, record| record.at.elapsed() < MEMORY);
        let judged = records.iter();
        let verdicts: Verdicts = judged
            .filter_map(|(&server, record)| Some((server, record.verdict()?)))
            .collect();
        if *self.verdicts.borrow() != verdicts {
            self.verdicts.send_replace(verdicts);
        }
    }
}

/// A refusal is an answer too: whatever listens there may restart while the host forwards on.
async fn any_answers(ips: Vec<IpAddr>, port: u16) -> bool {
    let answers = |ip| async move {
        match timeout(TIMEOUT, TcpStream::connect(SocketAddr::new(ip, port))).await {
            Ok(Ok(_)) => true,
            Ok(Err(error)) => error.kind() == ErrorKind::ConnectionRefused,
            Err(_) => false,
        }
    };
    let probes: FuturesUnordered<_> = ips.into_iter().map(answers).collect();
    probes.any(std::future::ready).await
}
