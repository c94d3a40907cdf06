//! What a process has used, according to `/proc`.

use std::fs;

use anyhow::{Context, Result};
use rig::Daemon;

/// `USER_HZ`, which is the same on every architecture that hccmd is built for.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Clone, Copy)]
pub struct Usage {
    pub peak_mib: f64,
    pub resident_mib: f64,
    /// What is resident, without the binary's own pages.
    pub heap_mib: f64,
    pub cpu_seconds: f64,
}

impl Usage {
    pub fn of(daemon: &Daemon) -> Result<Self> {
        let read = |file| fs::read_to_string(format!("/proc/{}/{file}", daemon.pid()));
        Self::parse(&read("status")?, &read("stat")?).context("cannot read the controller's usage")
    }

    /// The kernel may take back the binary's pages, which would hide a growing heap from the peak.
    pub fn growth_percent_since(self, warm: Self) -> f64 {
        (self.peak_mib - warm.peak_mib).max(self.heap_mib - warm.heap_mib) / warm.peak_mib * 100.0
    }

    fn parse(status: &str, stat: &str) -> Option<Self> {
        let mib = |key: &str| {
            let kib = status
                .lines()
                .find_map(|line| line.strip_prefix(key))?
                .split_whitespace()
                .next()?;
            Some(kib.parse::<f64>().ok()? / 1024.0)
        };
        // The name may hold spaces. After it come the state and ten more fields, then utime and
        // stime.
        let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
        let ticks: f64 = times
            .map(|field| field.parse::<f64>().ok())
            .sum::<Option<_>>()?;
        Some(Self {
            peak_mib: mib("VmHWM:")?,
            resident_mib: mib("VmRSS:")?,
            heap_mib: mib("RssAnon:")?,
            cpu_seconds: ticks / TICKS_PER_SECOND,
        })
    }
}

#[test]
fn cpu_is_user_and_system_time_without_the_childrens() {
    let stat = "7 (a (b) c) S 1 7 7 0 -1 4194304 90 0 0 0 120 30 999 999 20 0 1";
    let status = "VmPeak:\t 9999 kB\nVmHWM:\t 3072 kB\nVmRSS:\t 2048 kB\nRssAnon:\t 512 kB\n";
    let usage = Usage::parse(status, stat).unwrap();
    assert_eq!(
        (
            usage.peak_mib,
            usage.resident_mib,
            usage.heap_mib,
            usage.cpu_seconds
        ),
        (3.0, 2.0, 0.5, 1.5)
    );
}

#[test]
fn a_growing_heap_counts_even_under_a_steady_peak() {
    let usage = |peak_mib, heap_mib| Usage {
        peak_mib,
        heap_mib,
        resident_mib: peak_mib,
        cpu_seconds: 0.0,
    };
    assert_eq!(usage(8.0, 3.0).growth_percent_since(usage(8.0, 2.0)), 12.5);
    assert_eq!(usage(10.0, 3.0).growth_percent_since(usage(8.0, 2.0)), 25.0);
}
