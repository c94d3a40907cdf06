//! The warnings that stand, each with what was last tried, for the commands to show.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    time::{Duration, Instant},
};

use jiff::Timestamp;

use crate::{
    model::{
        kubernetes::Notice,
        report::{Entry, Try},
    },
    plan::{Job, Outlook, Plan},
};

/// A warning lapses while its step is tried again, and is kept for this long if work goes on.
const RETRY_TIME: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Setbacks {
    /// With the time of the last plan that had each.
    planned: BTreeMap<Notice, (Outlook, Instant)>,
    /// What no plan tells of, by the signature of the job that meets it.
    of_jobs: HashMap<u64, (Vec<Notice>, Outlook)>,
    unattached: Vec<Outlook>,
}

impl Setbacks {
    /// The plan must still have its jobs.
    pub fn note_plan(&mut self, plan: &Plan, is_writing_to_hetzner: bool, now: Instant) {
        let may_be_retrying =
            is_writing_to_hetzner || plan.jobs.iter().any(|job| job.writes_to().is_some());
        self.planned.retain(|_, (outlook, seen)| {
            may_be_retrying && outlook.last.is_some() && now < *seen + RETRY_TIME
        });
        for notice in &plan.warnings {
            let outlook = plan.outlooks.get(notice).cloned().unwrap_or_default();
            self.planned.insert(notice.clone(), (outlook, now));
        }
        self.unattached.clone_from(&plan.unattached);
        if !self.of_jobs.is_empty() {
            let wanted: HashSet<u64> = plan.jobs.iter().map(Job::signature).collect();
            self.of_jobs.retain(|job, _| wanted.contains(job));
        }
    }

    pub fn note_trouble(&mut self, job: &Job, notices: Vec<Notice>, outlook: Outlook) {
        self.of_jobs.insert(job.signature(), (notices, outlook));
    }

    /// `host_time` is the wall clock's reading at `now`.
    pub fn entries(&self, now: Instant, host_time: Timestamp) -> Vec<Entry> {
        let stamp = |time: Instant| {
            let exact = match time.checked_duration_since(now) {
                Some(ahead) => host_time.checked_add(ahead),
                None => host_time.checked_sub(now - time),
            };
            Timestamp::from_second(exact.unwrap_or(host_time).as_second()).unwrap_or(host_time)
        };
        let stamped = |outlook: &Outlook| {
            let last_try = outlook.last.as_ref().map(|last| Try {
                at: stamp(last.at),
                what: last.what.clone(),
                answer: last.answer.clone(),
            });
            (last_try, outlook.next.map(stamp))
        };
        let unattached = BTreeSet::from_iter(self.unattached.iter().map(stamped));
        let unattached = unattached.into_iter().map(|(last_try, next_step)| Entry {
            last_try,
            next_step,
            ..Entry::default()
        });
        let planned = self.planned.iter();
        let planned = planned.map(|(notice, (outlook, _))| (notice, outlook));
        let of_jobs = self
            .of_jobs
            .values()
            .flat_map(|(notices, outlook)| notices.iter().map(move |notice| (notice, outlook)));

        let mut alike = BTreeMap::<_, Vec<String>>::new();
        for (notice, outlook) in planned.chain(of_jobs) {
            let (last_try, next_step) = stamped(outlook);
            let uids = alike.entry((notice.reason, &notice.message, last_try, next_step));
            uids.or_default().push(notice.object.uid.0.clone());
        }
        alike
            .into_iter()
            .map(|((reason, message, last_try, next_step), uids)| Entry {
                uids,
                reason: reason.name().into(),
                message: message.clone(),
                last_try,
                next_step,
            })
            .chain(unattached)
            .collect()
    }
}
