//! Weaves up to two themes into a plain history. They have dice of their own, so the plain part of
//! a seed stays the same when a theme changes.

use std::time::Duration;

use fastrand::Rng;

use crate::{
    Kind, Right,
    generate::Dice,
    history::{
        Change, Event, Exposure, Fault, Flavour, History, Home, MACHINES, MachineEvent, Meddling,
        ORIGINALS, Obstacle, PodEvent, SERVICES, ServiceEvent, StrangerEvent, Upheaval, Wish,
    },
    strangers::OUTSIDERS,
};

/// With a control plane at Robot, this Service stays, so that the cluster always has something in
/// its project.
pub const ANCHOR: usize = ORIGINALS - 1;
pub const MAX_DELETIONS: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Theme {
    Robot,
    ZeroDowntime,
    Privacy,
    Moves,
    TwinProject,
    Strangers,
    TargetLimit,
    RouteLimit,
    DeletionLimit,
    EtcdRestore,
    NamespaceCopy,
    LostRights,
    Ledger,
    /// It is never woven in, but has [histories of its own](History::of_addresses).
    Addresses,
    /// The firewall and kubelets' certificates. It has [its own](History::of_access) too.
    Access,
}

impl Theme {
    const ALL: [Self; 13] = [
        Self::Robot,
        Self::ZeroDowntime,
        Self::Privacy,
        Self::Moves,
        Self::TwinProject,
        Self::Strangers,
        Self::TargetLimit,
        Self::RouteLimit,
        Self::DeletionLimit,
        Self::EtcdRestore,
        Self::NamespaceCopy,
        Self::LostRights,
        Self::Ledger,
    ];

    /// The theme with which this one has most to go wrong.
    fn partner(self) -> Option<Self> {
        match self {
            Self::NamespaceCopy | Self::TargetLimit => Some(Self::ZeroDowntime),
            Self::TwinProject => Some(Self::Robot),
            _ => None,
        }
    }
}

impl History {
    pub fn generate(seed: u64) -> Self {
        let mut weaver = Weaver {
            dice: Dice(Rng::with_seed(!seed)),
            history: Self::plain(seed),
        };
        weaver.choose_themes();
        let themes = weaver.history.themes.clone();
        themes.iter().for_each(|&theme| weaver.weave(theme));
        themes.iter().for_each(|&theme| weaver.adapt_events(theme));
        let mut history = weaver.history;
        history
            .homes
            .copy_within(..SERVICES.len() - ORIGINALS, ORIGINALS);
        history
    }

    /// What hccmd must run with, by key. The timings are the driver's choice, and so is Robot's
    /// login.
    pub fn settings(&self) -> Vec<(&'static str, String)> {
        let mut settings = vec![
            ("hetzner.network", "cluster".into()),
            ("routes.cluster_cidr", "10.244.0.0/16".into()),
        ];
        if self.has(Theme::Robot) {
            settings.push(("robot.enabled", "true".into()));
        }
        if self.has(Theme::Access) {
            settings.push(("firewall.enabled", "true".into()));
            settings.push(("floating_ips.require_agent", "false".into()));
            settings.push(("kubelet_certificates.approve", "true".into()));
        }
        if self.has(Theme::DeletionLimit) {
            settings.push(("nodes.max_deletions", MAX_DELETIONS.to_string()));
            settings.push(("nodes.deletion_period", "168h".into()));
        }
        settings
    }
}

struct Weaver {
    dice: Dice,
    history: History,
}

impl Weaver {
    fn choose_themes(&mut self) {
        if self.dice.percent(10) {
            return;
        }
        let first = self.dice.pick(&Theme::ALL);
        let second = match first.partner() {
            Some(partner) if self.dice.percent(50) => partner,
            _ if self.dice.percent(50) => self.dice.pick(&Theme::ALL),
            _ => first,
        };
        self.history.themes = vec![first, second];
        self.history.themes.dedup();
    }

    /// Adds the theme's own events.
    fn weave(&mut self, theme: Theme) {
        match theme {
            Theme::Addresses | Theme::Access => {}
            Theme::Robot => self.robots(),
            Theme::ZeroDowntime => self.scatter(12, Self::zero_downtime_event),
            Theme::Privacy => self.privacy(),
            Theme::Moves => self.moves(),
            Theme::TwinProject => {
                self.history.control_plane = self.dice.pick(&[Flavour::Plain, Flavour::K3s]);
                let restarts = self.dice.percent(70);
                self.obstruct(Obstacle::TwinToken { restarts });
            }
            Theme::Strangers => self.strangers(),
            Theme::TargetLimit | Theme::RouteLimit => self.fill_cluster(),
            Theme::DeletionLimit => {
                self.fill_cluster();
                self.scatter(4, |weaver| {
                    Event::Machine(
                        weaver.machine(),
                        MachineEvent::DeleteServer { stays_ready: false },
                    )
                });
            }
            Theme::EtcdRestore => {
                self.in_order([Upheaval::BackUpEtcd, Upheaval::RestoreEtcd].map(Event::Upheaval));
            }
            Theme::NamespaceCopy => self.in_order([Event::Upheaval(Upheaval::CopyNamespace)]),
            Theme::LostRights => {
                let kind = self.dice.pick(&[Kind::Node, Kind::Service, Kind::Service]);
                let right =
                    self.dice
                        .pick(&[Right::Watch(kind), Right::Write(kind), Right::WriteLedger]);
                self.obstruct(Obstacle::LostRight(right));
            }
            Theme::Ledger => self.ledger(),
        }
    }

    /// Changes the events that are there, the other theme's too.
    fn adapt_events(&mut self, theme: Theme) {
        let Self { dice, history } = self;
        match theme {
            Theme::ZeroDowntime => wishes(history).for_each(|wish| {
                wish.local = dice.percent(85);
                wish.zero_downtime = dice.percent(80);
            }),
            Theme::Robot => wishes(history).for_each(|wish| wish.names_location = true),
            Theme::Privacy => wishes(history).for_each(|wish| wish.exposure = exposure(dice)),
            Theme::TwinProject if history.robots.contains(&0) => anchor(history),
            // A leader that waits out a restore loses its Lease, and with it its memory of the
            // ledger.
            Theme::EtcdRestore => {
                history
                    .events
                    .retain(|(event, _)| !matches!(event, Event::Fault(Fault::ChangeLeader)));
            }
            _ => {}
        }
    }

    fn robots(&mut self) {
        let mut robots = Vec::new();
        for machine in 0..MACHINES {
            let is_robot = self.dice.percent(60);
            if is_robot {
                robots.push(machine);
            }
        }
        self.history.robots = robots;
        self.scatter(2, |weaver| {
            Event::Machine(weaver.machine(), MachineEvent::Join(weaver.dice.joining()))
        });
        self.scatter(1, |weaver| {
            Event::Fault(Fault::RobotFails(weaver.dice.0.usize(1..=3)))
        });
    }

    fn zero_downtime_event(&mut self) -> Event {
        let service = self.service();
        let nth = self.dice.0.usize(..60);
        let event = match self.dice.0.u8(..100) {
            0..45 => PodEvent::Start(nth),
            45..62 => PodEvent::Terminate(nth),
            62..72 => PodEvent::Remove(nth),
            72..80 => PodEvent::DeleteHelper(nth),
            80..85 => PodEvent::DeleteSlice(nth),
            85..95 => {
                return Event::Service(service, ServiceEvent::Change(Change::ToggleZeroDowntime));
            }
            _ => return Event::Service(service, ServiceEvent::Change(Change::ToggleLocal)),
        };
        Event::Pod(service, event)
    }

    fn privacy(&mut self) {
        for home in self
            .history
            .homes
            .iter_mut()
            .filter(|home| **home == Home::Terraform)
        {
            *home = self.dice.pick(&[Home::Terraform, Home::Bare, Home::Bare]);
        }
        self.scatter(3, |weaver| {
            Event::Service(
                weaver.service(),
                ServiceEvent::Change(Change::Expose(exposure(&mut weaver.dice))),
            )
        });
    }

    fn moves(&mut self) {
        for _ in 0..2 {
            let service = self.service();
            let toggle = Event::Service(service, ServiceEvent::ToggleName);
            let wish = self.dice.wish();
            // Only a Service that is served has something to move from.
            let start = self.place();
            self.insert(start, Event::Service(service, ServiceEvent::Apply(wish)));
            self.history.events[start].1 = Duration::from_secs(7);
            self.insert(start + 1, toggle.clone());
            if self.dice.percent(50) {
                let revert = self.dice.0.usize(start + 2..=self.history.events.len());
                self.insert(revert, toggle);
            }
        }
    }

    fn strangers(&mut self) {
        self.scatter(3, |weaver| {
            Event::Stranger(StrangerEvent::ToggleOutsider(
                weaver.dice.0.usize(..OUTSIDERS),
            ))
        });
        self.scatter(2, |weaver| {
            Event::Stranger(StrangerEvent::Lookalike(weaver.machine()))
        });
        let machine = self.machine();
        let joins = Event::Machine(machine, MachineEvent::Join(self.dice.joining()));
        let goes = Event::Machine(machine, MachineEvent::DeleteServer { stays_ready: true });
        let is_rebuilt = self.dice.percent(50);
        let heir = if is_rebuilt {
            joins.clone()
        } else {
            Event::Stranger(StrangerEvent::Squat(machine))
        };
        self.in_order([joins, goes, heir]);
    }

    fn fill_cluster(&mut self) {
        for machine in 1..MACHINES {
            let place = self.dice.0.usize(..8);
            let joining = self.dice.joining();
            self.insert(place, Event::Machine(machine, MachineEvent::Join(joining)));
        }
    }

    fn ledger(&mut self) {
        let upheaval = match self.dice.0.u8(..100) {
            0..25 => return self.obstruct(Obstacle::FullLedger),
            25..55 => Upheaval::DeleteLedger,
            55..80 => Upheaval::DamageLedger(self.dice.0.usize(..60)),
            _ => Upheaval::DeleteLedgerAndRestart,
        };
        self.in_order([Event::Upheaval(upheaval)]);
    }

    /// With work to be held up meanwhile.
    fn obstruct(&mut self, obstacle: Obstacle) {
        let work = Event::Service(
            self.dice.0.usize(..ORIGINALS),
            ServiceEvent::Apply(self.dice.wish()),
        );
        self.in_order([Event::Obstruct(obstacle), work, Event::LiftObstacle]);
    }

    fn machine(&mut self) -> usize {
        self.dice.0.usize(1..MACHINES)
    }

    /// One that the history is about.
    fn service(&mut self) -> usize {
        let slot_of = |(event, _): &(Event, Duration)| match event {
            Event::Service(slot, _) => Some(*slot),
            _ => None,
        };
        let slots: Vec<usize> = self.history.events.iter().filter_map(slot_of).collect();
        if slots.is_empty() {
            0
        } else {
            self.dice.pick(&slots)
        }
    }

    /// After the first events, which set the cluster up.
    fn place(&mut self) -> usize {
        self.dice.0.usize(5..=self.history.events.len())
    }

    fn insert(&mut self, place: usize, event: Event) {
        let pause = if matches!(event, Event::Fault(_)) {
            Duration::ZERO
        } else {
            self.dice.pause()
        };
        self.history.events.insert(place, (event, pause));
    }

    fn scatter(&mut self, count: usize, draw: fn(&mut Self) -> Event) {
        for _ in 0..count {
            let event = draw(self);
            self.in_order([event]);
        }
    }

    fn in_order<const N: usize>(&mut self, events: [Event; N]) {
        let mut places = [(); N].map(|()| self.place());
        places.sort_unstable();
        for (place, event) in places.into_iter().zip(events).rev() {
            self.insert(place, event);
        }
    }
}

fn wishes(history: &mut History) -> impl Iterator<Item = &mut Wish> {
    history
        .events
        .iter_mut()
        .filter_map(|(event, _)| match event {
            Event::Service(_, ServiceEvent::Apply(wish) | ServiceEvent::Force(Some(wish))) => {
                Some(wish)
            }
            _ => None,
        })
}

fn exposure(dice: &mut Dice) -> Exposure {
    use Exposure::{Private, Public, RangesIgnored, Restricted, Unstated};
    dice.pick(&[
        Unstated,
        Unstated,
        Public,
        Private,
        Private,
        Private,
        Private,
        Restricted,
        RangesIgnored,
    ])
}

fn anchor(history: &mut History) {
    history.homes[ANCHOR] = Home::Own;
    history.events.retain(|(event, _)| {
        !matches!(
            event,
            Event::Service(ANCHOR, _) | Event::ByHand(Meddling::DeleteLoadBalancer(_))
        )
    });
    let wish = Wish {
        ports: vec![80],
        names_location: true,
        ..Wish::default()
    };
    history.events.insert(
        0,
        (
            Event::Service(ANCHOR, ServiceEvent::Apply(wish)),
            Duration::from_secs(7),
        ),
    );
}
