//! Whether listeners may rely on a Service's helpers.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::{faults::Fault, subject::Subject, trials::Trials};
use crate::plan::Snapshot;

/// A fault may last as long as the load balancer takes to notice anything, within these bounds.
const LEAST_PATIENCE: Duration = Duration::from_secs(5);
const MOST_PATIENCE: Duration = Duration::from_secs(10);
/// With policy Cluster a stale check fails every Node, so the listener must leave before two checks
/// have.
const CLUSTER_PATIENCE: Duration = Duration::from_secs(3);
const LONGEST_PROBATION: Duration = Duration::from_secs(600);
/// A breakdown this long after the last is a new matter.
const GRUDGE: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Standing {
    /// Not known to be right, or briefly behind. Listeners stay where they are.
    #[default]
    CatchingUp,
    /// Right now, and in working order since then.
    Sound(Instant),
    /// Listeners must leave.
    Failed(Fault),
    /// Mended, but not for long enough to be moved to.
    OnProbation,
    /// No target passed the check at this NodePort, although one should have. Listeners must leave.
    Unanswered(u16),
}

impl Standing {
    /// Whether the Service is to be served as if the mode were off.
    pub fn is_set_aside(&self) -> bool {
        matches!(
            self,
            Self::Failed(_) | Self::OnProbation | Self::Unanswered(_)
        )
    }
}

#[derive(Clone, Default)]
pub struct Trust {
    pub standing: Standing,
    /// When time alone will change the standing.
    pub review_at: Option<Instant>,
    pub trials: Trials,
    faults: BTreeMap<Fault, Instant>,
    working_since: Option<Instant>,
    breakdowns: Option<Breakdowns>,
}

#[derive(Clone)]
struct Breakdowns {
    count: u32,
    last_seen: Instant,
}

impl Trust {
    pub fn fault_since(&self, fault: &Fault) -> Option<Instant> {
        self.faults.get(fault).copied()
    }

    /// While the API server is away nothing can be mended, so that time does not count against
    /// them.
    pub fn forget_faults(&mut self) {
        self.faults.clear();
    }

    /// `faults` is `None` while the helpers cannot be judged.
    pub fn update(
        &mut self,
        snapshot: &Snapshot,
        subject: &Subject<'_>,
        faults: Option<BTreeSet<Fault>>,
    ) {
        let now = snapshot.now;
        let patience = if subject.service.local_traffic {
            snapshot
                .settings
                .detection_time
                .0
                .clamp(LEAST_PATIENCE, MOST_PATIENCE)
        } else {
            CLUSTER_PATIENCE
        };
        let is_right = faults.as_ref().is_some_and(BTreeSet::is_empty);
        let dated = |fault: Fault| (fault.clone(), self.fault_since(&fault).unwrap_or(now));
        self.faults = faults.into_iter().flatten().map(dated).collect();
        if self.faults.keys().any(Fault::is_structural) {
            self.working_since = None;
        } else if is_right {
            self.working_since.get_or_insert(now);
        }
        self.trials.update(snapshot, subject);

        let overdue = self
            .faults
            .iter()
            .find(|(_, since)| **since + patience <= now);
        let overdue = overdue.map(|(fault, _)| fault.clone());
        let was_failed = matches!(self.standing, Standing::Failed(_));
        if overdue.is_some() || was_failed {
            let recent = self
                .breakdowns
                .as_ref()
                .filter(|earlier| now < earlier.last_seen + GRUDGE || was_failed);
            let count = recent.map_or(0, |earlier| earlier.count) + u32::from(!was_failed);
            self.breakdowns = Some(Breakdowns {
                count,
                last_seen: now,
            });
        }
        // Each move updates the listeners, so helpers that keep failing must be right for ever
        // longer.
        let probation_ends_at = self.breakdowns.as_ref().map(|breakdowns| {
            let doublings = breakdowns.count.saturating_sub(1).min(16);
            breakdowns.last_seen + (patience * (1 << doublings)).min(LONGEST_PROBATION)
        });
        let deadlines = self
            .faults
            .values()
            .map(|&since| since + patience)
            .chain(probation_ends_at);
        self.review_at = deadlines.filter(|&at| now < at).min();

        self.standing = if let Some(fault) = overdue {
            Standing::Failed(fault)
        } else if let Some(node_port) = self.trials.unanswered() {
            Standing::Unanswered(node_port)
        } else if probation_ends_at.is_some_and(|end| now < end) {
            Standing::OnProbation
        } else {
            match self.working_since {
                Some(since) if is_right => Standing::Sound(since),
                _ => Standing::CatchingUp,
            }
        };
    }
}
