//! Everything outside the process: the clock, Hetzner, and the way to Kubernetes.

use std::{
    fmt::Display,
    time::{Duration, Instant},
};

use campaign::Right;
use jiff::Timestamp;

use super::{api_server::ApiServer, cloud::Cloud};

const EPOCH: Timestamp = Timestamp::constant(1_800_000_000, 0);
const MAX_TRACE_LINES: usize = 1000;

pub struct World {
    pub now: Instant,
    pub api: ApiServer,
    pub cloud: Cloud,
    began: Instant,
    pub dice: fastrand::Rng,
    pub api_down_until: Instant,
    /// The writes to let through first, and whether the failing one lands.
    pub failing_write: Option<(usize, bool)>,
    /// Zero means that the process is dead.
    pub writes_until_crash: Option<usize>,
    pub lost_right: Option<Right>,
    pub kubernetes_writes: Vec<String>,
    pub trace: Option<Vec<String>>,
}

impl World {
    pub fn new(cloud: Cloud, seed: u64, is_traced: bool) -> Self {
        let now = Instant::now();
        Self {
            now,
            api: ApiServer::new(EPOCH),
            cloud,
            began: now,
            dice: fastrand::Rng::with_seed(seed),
            api_down_until: now,
            failing_write: None,
            writes_until_crash: None,
            lost_right: None,
            kubernetes_writes: Vec::new(),
            trace: is_traced.then(Vec::new),
        }
    }

    pub fn wall_clock(&self) -> Timestamp {
        EPOCH + (self.now - self.began)
    }

    pub fn latency(&mut self) -> Duration {
        let longest = if self.dice.u8(..20) == 0 { 800 } else { 40 };
        Duration::from_millis(self.dice.u64(1..longest))
    }

    pub fn trace(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = self
            .trace
            .as_mut()
            .filter(|trace| trace.len() < MAX_TRACE_LINES)
        {
            trace.push(format!(
                "{:9.3} {}",
                (self.now - self.began).as_secs_f64(),
                line()
            ));
        }
    }

    pub fn count_write(&mut self) {
        self.writes_until_crash = self.writes_until_crash.map(|left| left - 1);
    }

    pub fn reach_kubernetes(&mut self) -> Result<&mut ApiServer, String> {
        if self.now < self.api_down_until {
            Err("connection refused".into())
        } else {
            Ok(&mut self.api)
        }
    }

    pub fn write_kubernetes<T>(
        &mut self,
        right: Right,
        what: &impl Display,
        write: impl FnOnce(&mut ApiServer) -> T,
    ) -> Result<T, String> {
        self.count_write();
        self.kubernetes_writes.push(what.to_string());
        let failing = self.failing_write.take_if(|(skip, _)| *skip == 0);
        self.failing_write
            .iter_mut()
            .for_each(|(skip, _)| *skip -= 1);
        if self.lost_right == Some(right) {
            return Err("forbidden".into());
        }
        let api = self.reach_kubernetes()?;
        match failing {
            None => Ok(write(api)),
            Some((_, false)) => Err("the request was lost".into()),
            Some((_, true)) => {
                write(api);
                Err("the reply was lost".into())
            }
        }
    }
}
