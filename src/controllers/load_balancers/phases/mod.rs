//! From a wish to changes: each phase compares one part of it with the load balancer, and the
//! stages give their order.

mod draft;
mod listeners;
mod switch;
mod targets;
mod whole;

use self::draft::Draft;
use super::{
    access::Access,
    blocker::Blocker,
    wish::{Description, Situation, Wish, still_public},
};
use crate::{
    controllers::services::request::Request,
    model::{
        hetzner::write::Change,
        ledger::{Origin, Record},
    },
    plan::{Remarks, Snapshot},
};

pub enum Answer {
    /// The load balancer shows this part of the wish.
    Done,
    /// With whatever holds up the rest of this part.
    Steps(Vec<Change>, Vec<Blocker>),
    Blocked(Vec<Blocker>),
}

#[derive(Clone, Copy)]
enum Phase {
    Description,
    Attachment,
    Properties,
    Listeners,
    Targets,
    Switch,
    Privacy,
}

/// Each stage relies on what the last has changed, so the first that has steps is the whole job.
/// One that is only blocked holds up no other: what a later phase needs of it, that phase checks in
/// the world.
const STAGES: [&[Phase]; 5] = [
    &[Phase::Description, Phase::Attachment],
    &[Phase::Properties],
    &[Phase::Listeners, Phase::Targets],
    &[Phase::Switch],
    &[Phase::Privacy],
];

#[derive(Default)]
pub struct Order {
    pub changes: Vec<Change>,
    pub blockers: Vec<Blocker>,
    pub remarks: Remarks,
}

impl Order {
    /// For a load balancer that `services` use.
    pub fn to_serve(
        snapshot: &Snapshot,
        situation: &Situation<'_>,
        wish: &Wish<'_>,
        access: &Access<'_>,
        services: &[&Request<'_>],
    ) -> Self {
        let draft = || Draft::new(snapshot, situation.balancer(), access);
        let mut order = Self::default();
        for stage in STAGES {
            for &phase in stage {
                let answer = match phase {
                    Phase::Description => whole::describe(draft(), &wish.description),
                    Phase::Attachment => whole::attach(draft(), &wish.place),
                    Phase::Properties => {
                        whole::set_properties(draft(), situation, &wish.properties)
                    }
                    Phase::Listeners => listeners::diff(draft(), &wish.ports),
                    Phase::Targets => targets::diff(draft(), situation, &wish.targets, services),
                    Phase::Switch => switch::diff(draft(), &wish.targets, services),
                    Phase::Privacy => whole::turn_private(draft(), wish),
                };
                let is_blocked = matches!(answer, Answer::Blocked(_));
                order.take(answer);
                match phase {
                    Phase::Description if is_blocked && situation.membership.is_taken_over => {
                        order.blockers.push(Blocker::NotYetOurs);
                        return order;
                    }
                    Phase::Targets => order.remarks.append(wish.targets.remarks.clone()),
                    Phase::Privacy if is_blocked => {
                        let cause = "it cannot be turned off yet; the other warnings say why";
                        order
                            .remarks
                            .append(still_public(situation, &wish.ports, cause));
                    }
                    _ => {}
                }
            }
            if !order.changes.is_empty() {
                break;
            }
        }
        order
    }

    /// Takes back what is ours from a load balancer that stays. Listeners go first: their NodePorts
    /// can be given to any other Service from now on.
    pub fn to_give_up(
        snapshot: &Snapshot,
        situation: &Situation<'_>,
        wish: &Wish<'_>,
        access: &Access<'_>,
        record: &Record,
    ) -> Self {
        let balancer = situation.balancer();
        let draft = || Draft::new(snapshot, balancer, access);
        let mut order = Self::default();
        order.take(listeners::diff(draft(), &wish.ports));
        if record.origin != Origin::Created {
            order.take(targets::remove_all(draft(), situation));
        }
        order.take(whole::describe(
            draft(),
            &Description::given_up(balancer, record),
        ));
        order
    }

    fn take(&mut self, answer: Answer) {
        match answer {
            Answer::Done => {}
            Answer::Steps(changes, blockers) => {
                self.changes.extend(changes);
                self.blockers.extend(blockers);
            }
            Answer::Blocked(blockers) => self.blockers.extend(blockers),
        }
    }
}
