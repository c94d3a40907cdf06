//! A Service whose new `name` takes it to another load balancer. The name may be a slip, so the way
//! back stays open for a while.

use super::binding::Group;
use crate::{
    controllers::services::request::Request,
    model::{
        Reason,
        hetzner::{LoadBalancer, LoadBalancerId},
        kubernetes::Notice,
        ledger::{Mark, Member, Record},
    },
    plan::{Claim, Job, Outlook, Planner, Remarks, Snapshot, Step},
    text::value::Value,
};

/// A Service that a load balancer's record lists, and that now asks for another.
#[derive(Clone, Copy)]
pub struct Mover<'a> {
    pub request: &'a Request<'a>,
    /// `None` while that one does not exist.
    pub to: Option<LoadBalancerId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    /// Its listeners here serve on.
    Lingers,
    Moved,
    /// It came here by a move, and is back where it was before that was over.
    Reverted,
}

impl Mover<'_> {
    /// With what the Service is told while it lingers.
    pub fn progress(self, snapshot: &Snapshot, group: &Group<'_>) -> (Progress, Remarks) {
        let request = self.request;
        let mut remarks = Remarks::default();
        let here = group
            .record
            .and_then(|record| record.members.get(request.uid()));
        let there = self.to.and_then(|id| {
            snapshot
                .ledger
                .load_balancers
                .get(&id)?
                .members
                .get(request.uid())
        });
        let is_back = here.is_some_and(|member| member.came_from == self.to)
            && there.is_some_and(|member| member.came_from != Some(group.balancer.id));
        let ended = if is_back {
            Progress::Reverted
        } else {
            Progress::Moved
        };
        if request.is_leaving() || is_back && request.is_valid() {
            return (ended, remarks);
        }
        let grace = snapshot.settings.move_grace;
        let is_served_there =
            request.is_valid() && there.is_some() && self.has_arrived(snapshot, group.balancer);
        let is_exposed_here = request.wants_privacy() && group.balancer.public_enabled;
        let mut next = None;
        let until = if !is_served_there {
            "until the Service is served there".to_owned()
        } else if !is_exposed_here
            && let Some(wait) = snapshot.wait_until(request.service.changed + grace.0)
        {
            next = wait.end();
            remarks.wait(wait);
            format!("for {} more (load_balancers.move_grace)", grace.show())
        } else {
            return (ended, remarks);
        };
        if !is_back {
            let old_name = here
                .and_then(|member| member.name.as_deref())
                .unwrap_or(&group.balancer.name);
            let message = format!(
                "The name annotation moves the Service from load balancer {old_name:?} to {:?}, \
                 which has other addresses. The old listeners serve on {until}. To undo the move, \
                 set the name back to {old_name:?}",
                request.asked_name().unwrap_or_default()
            );
            let notice = Notice::new(request.reference(), Reason::LoadBalancerMoving, message);
            remarks.warnings.push(notice.clone());
            remarks
                .outlooks
                .push((notice, Outlook { last: None, next }));
        }
        (Progress::Lingers, remarks)
    }

    /// Whether every port that it is served on here, and still has, is served there.
    fn has_arrived(self, snapshot: &Snapshot, here: &LoadBalancer) -> bool {
        let Some(there) = self
            .to
            .and_then(|id| snapshot.inventory.load_balancers.get(id))
        else {
            return false;
        };
        let node_ports = self.request.node_ports(snapshot);
        let serves = |balancer: &LoadBalancer, port: u16| {
            let mut own = balancer
                .listeners
                .values()
                .filter(|one| node_ports.contains(&one.destination_port));
            own.any(|listener| listener.listen_port == port || listener.redirects() && port == 80)
        };
        self.request
            .ports
            .keys()
            .all(|&port| serves(there, port) || !serves(here, port))
    }
}

/// The load balancer that a Service which is new on this one is leaving for it.
pub fn origin_of(
    snapshot: &Snapshot,
    request: &Request<'_>,
    here: LoadBalancerId,
) -> Option<LoadBalancerId> {
    let is_left = |id: LoadBalancerId, record: &Record| {
        let asked_before = record.members[request.uid()].name.as_deref();
        id != here
            && asked_before != request.asked_name()
            && snapshot.inventory.load_balancers.get(id).is_some()
    };
    snapshot
        .ledger
        .records_of(request.uid())
        .find(|(id, record)| is_left(*id, record))
        .map(|(id, _)| id)
}

/// Gives a record to a load balancer whose move was undone while it was being made, so that it is
/// not left behind.
pub fn record_undone(
    planner: &mut Planner<'_>,
    request: &Request<'_>,
    made: &LoadBalancer,
    back_at: LoadBalancerId,
) {
    let member = Member {
        service: request.reference().key(),
        name: Some(made.name.clone()),
        came_from: Some(back_at),
        ..Member::default()
    };
    let record = Record::created_for(&planner.cluster, request.uid(), member);
    let steps = vec![Step::Record(Mark::LoadBalancer(made.id, Some(record)))];
    planner.submit(Job::new(
        request.reference().to_string(),
        // A Service that is leaving stays until this is written.
        [
            Claim::item::<LoadBalancer>(made.id),
            Claim::Object(request.service.uid().clone()),
        ],
        steps,
    ));
}
