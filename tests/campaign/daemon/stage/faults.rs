//! Turns a history's faults into signals, cut connections and the simulator's own faults.

use std::time::{Duration, Instant};

use campaign::{Fault, HetznerFault};
use hetzner_simulator::{Api, Effect};

use super::{POLL, Real, shortened};

/// A little more than hccmd leaves a ledger alone that it could not reach. No setting shortens it.
const LEDGER_PAUSE: Duration = Duration::from_secs(6);

impl Real {
    pub(super) async fn cause(&mut self, fault: Fault) {
        let (hetzner, kubernetes) = self.write_counts();
        match fault {
            Fault::Hetzner(HetznerFault {
                method,
                path,
                effect,
                skip,
                times,
            }) => {
                self.world.hetzner.inject(
                    hetzner_simulator::Fault::on(method, path, effect)
                        .after(skip)
                        .times(times),
                );
            }
            Fault::RobotFails(times) => {
                let fault =
                    hetzner_simulator::Fault::on("*", "*", Effect::Error(500, "INTERNAL_ERROR"));
                self.world
                    .hetzner
                    .inject(fault.api(Api::Robot).times(times));
            }
            Fault::Crash => self.crash(),
            Fault::CrashAfterWrites(more) => {
                self.crash_at_write = Some(hetzner + kubernetes + more + 1)
            }
            Fault::ChangeLeader => self.change_leader().await,
            Fault::StaleWatch { lasts, .. } => self.cut_link(shortened(lasts)),
            Fault::KubernetesWriteFails { skip, .. } => {
                self.break_at_write = Some(kubernetes + skip + 1)
            }
            Fault::RestartApiServer(takes) => {
                self.world.stop_api_server();
                // The length of the outage is part of the history.
                tokio::time::sleep(shortened(takes)).await;
                self.world.start_api_server().await;
                self.ledger_retried_by = Instant::now() + LEDGER_PAUSE;
            }
        }
    }

    pub(super) fn restore_link(&mut self) {
        if self.cut_until.take().is_some() {
            self.link.restore();
            self.ledger_retried_by = Instant::now() + LEDGER_PAUSE;
        }
    }

    pub(super) fn cut_link(&mut self, lasts: Duration) {
        self.link.cut();
        self.cut_until = self.cut_until.max(Some(Instant::now() + lasts));
    }

    pub(super) fn spring_traps(&mut self) {
        if self.cut_until.is_some_and(|end| end <= Instant::now()) {
            self.restore_link();
        }
        if self.crash_at_write.is_none() && self.break_at_write.is_none() {
            return;
        }
        let (hetzner, kubernetes) = self.write_counts();
        if self
            .crash_at_write
            .take_if(|at| *at <= hetzner + kubernetes)
            .is_some()
        {
            self.crash();
        }
        if self
            .break_at_write
            .take_if(|at| *at <= kubernetes)
            .is_some()
        {
            self.cut_link(4 * POLL);
        }
    }
}
