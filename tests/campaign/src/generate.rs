//! Draws the changes and faults that every history has.

use std::time::Duration;

use fastrand::Rng;
use hetzner_simulator::Effect;
use serde_json::{Value, json};

use crate::{
    Kind,
    history::{
        Change, Event, Fault, Flavour, HetznerFault, History, Home, Joining, MACHINES,
        MachineEvent, Meddling, ORIGINALS, POD_RANGES, SERVICES, ServiceEvent, Wish,
    },
    scenery::TERRAFORM_PORT,
};

impl History {
    /// The same history as [`Self::generate`], without its themes.
    pub fn plain(seed: u64) -> Self {
        let mut dice = Dice(Rng::with_seed(seed));
        let mut homes = [Home::Own; SERVICES.len()];
        homes[..ORIGINALS].fill_with(|| dice.home());
        // A history that keeps to a few objects takes each of them through more.
        let machines = dice.0.usize(2..=MACHINES);
        let services = dice.0.usize(1..=ORIGINALS);
        let first_service = dice.0.usize(..ORIGINALS);
        let fault_share = dice.pick(&[15, 30, 45]);
        let mut events = Vec::new();
        for index in 0..dice.0.usize(12..36) {
            let machine = dice.0.usize(1..machines);
            let service = (first_service + dice.0.usize(..services)) % ORIGINALS;
            let event = match dice.0.u8(..100) {
                _ if dice.percent(fault_share) => dice.fault(),
                0..35 if index < 5 => Event::Machine(machine, MachineEvent::Join(dice.joining())),
                _ if index < 5 => Event::Service(service, ServiceEvent::Apply(dice.wish())),
                0..35 => Event::Machine(machine, dice.machine_event()),
                35..88 => Event::Service(service, dice.service_event()),
                _ => Event::ByHand(dice.meddling()),
            };
            let pause = if matches!(event, Event::Fault(_)) {
                Duration::ZERO
            } else {
                dice.pause()
            };
            events.push((event, pause));
        }
        Self {
            seed,
            homes,
            themes: Vec::new(),
            control_plane: Flavour::Plain,
            robots: Vec::new(),
            events,
        }
    }
}

pub struct Dice(pub Rng);

impl Dice {
    pub fn percent(&mut self, share: u8) -> bool {
        self.0.u8(..100) < share
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    /// From "in the middle of a request" to "after the next drift check".
    pub fn pause(&mut self) -> Duration {
        Duration::from_millis(match self.0.u8(..100) {
            0..15 => 0,
            15..45 => self.0.u64(1..300),
            45..90 => self.0.u64(300..5000),
            _ => self.0.u64(5000..90_000),
        })
    }

    fn home(&mut self) -> Home {
        match self.0.u8(..100) {
            0..38 => Home::Own,
            38..68 => Home::Shared,
            68..92 => Home::Terraform,
            92..96 => Home::OtherCluster,
            _ => Home::OtherClass,
        }
    }

    pub fn joining(&mut self) -> Joining {
        use Flavour::{Foreign, K3s, Plain, PrivateOnly, Vpn};
        Joining {
            flavour: self.pick(&[Plain, Plain, Plain, Vpn, PrivateOnly, K3s, Foreign]),
            range: self.0.usize(..POD_RANGES),
            second_address: self.0.bool(),
        }
    }

    fn machine_event(&mut self) -> MachineEvent {
        match self.0.u8(..100) {
            0..32 => MachineEvent::Join(self.joining()),
            32..44 => MachineEvent::Replace {
                server: self.0.bool(),
                joining: self.joining(),
            },
            44..58 => MachineEvent::DeleteServer {
                stays_ready: self.percent(25),
            },
            58..66 => MachineEvent::DeleteNode,
            66..80 => MachineEvent::Ready(self.percent(40)),
            80..86 => MachineEvent::Power(self.percent(40)),
            86..94 => MachineEvent::InPool(self.percent(70)),
            _ => MachineEvent::Excluded(self.percent(60)),
        }
    }

    fn ports(&mut self) -> Vec<u16> {
        let mut ports: Vec<u16> = (0..self.0.u8(1..=3))
            .map(|_| self.pick(&[80, 80, 443, 443, 8080, 8080, 8443, TERRAFORM_PORT]))
            .collect();
        ports.sort_unstable();
        ports.dedup();
        ports
    }

    fn domain(&mut self, share: u8) -> Option<&'static str> {
        self.percent(share)
            .then(|| self.pick(&["shop.example", "blog.example"]))
    }

    pub fn wish(&mut self) -> Wish {
        Wish {
            ports: self.ports(),
            cluster_ip: false,
            retain: self.percent(25),
            private: self.percent(30),
            pool_only: self.percent(20),
            invalid: self.percent(5),
            domain: self.domain(20),
            ..Wish::default()
        }
    }

    pub fn service_event(&mut self) -> ServiceEvent {
        ServiceEvent::Change(match self.0.u8(..100) {
            0..32 => return ServiceEvent::Apply(self.wish()),
            32..54 => return ServiceEvent::Delete,
            54..59 => return ServiceEvent::Force(self.0.bool().then(|| self.wish())),
            59..68 => Change::Ports(self.ports()),
            68..73 => Change::Domain(self.domain(70)),
            73..83 => Change::ToggleType,
            83..87 => Change::ToggleRetain,
            87..92 => Change::TogglePrivate,
            92..96 => Change::ToggleSelector,
            _ => Change::ToggleInvalid,
        })
    }

    fn meddling(&mut self) -> Meddling {
        let nth = self.0.usize(..60);
        match self.0.u8(..100) {
            0..45 => Meddling::ToggleForeignRoute(nth),
            45..60 => Meddling::RemoveRoute(nth),
            60..75 => Meddling::RemoveListener(nth),
            75..90 => Meddling::RemoveTarget(nth),
            _ => Meddling::DeleteLoadBalancer(nth),
        }
    }

    fn fault(&mut self) -> Event {
        Event::Fault(match self.0.u8(..100) {
            0..42 => Fault::Hetzner(self.hetzner_fault()),
            42..54 => {
                let path = self.pick(&["/servers", "/servers", "/load_balancers", "/certificates"]);
                return Event::Hide {
                    path,
                    nth: self.0.usize(..60),
                    times: self.0.usize(1..=3),
                };
            }
            54..73 => Fault::CrashAfterWrites(self.0.usize(..6)),
            73..76 => Fault::ChangeLeader,
            76..88 => Fault::StaleWatch {
                kind: self.pick(&[Kind::Node, Kind::Service]),
                lasts: self.pause() * 4,
                relists: self.0.bool(),
            },
            88..99 => Fault::KubernetesWriteFails {
                skip: self.0.usize(..4),
                lands: self.0.bool(),
            },
            _ => Fault::RestartApiServer(self.pause()),
        })
    }

    fn hetzner_fault(&mut self) -> HetznerFault {
        let any_method = self.pick(&["*", "*", "GET", "POST", "POST", "PUT", "DELETE"]);
        let (method, effect) = match self.0.u8(..14) {
            0 => (any_method, Effect::Error(429, "rate_limit_exceeded")),
            1 => (any_method, Effect::Error(500, "server_error")),
            2 => (any_method, Effect::Error(503, "unavailable")),
            3 => ("POST", Effect::Error(423, "locked")),
            4 => (any_method, Effect::Hang),
            5 => (any_method, Effect::Truncate),
            6 => (any_method, Effect::Html(self.pick(&[200, 404, 502]))),
            7 | 8 => (any_method, Effect::LoseReply),
            9 => (
                any_method,
                Effect::Delay(Duration::from_millis(self.0.u64(100..1500))),
            ),
            10 => ("POST", Effect::ActionFails("action_failed")),
            11 => ("POST", Effect::ActionNeverEnds),
            12 => ("*", Effect::Error(401, "unauthorized")),
            _ => ("GET", Effect::Rewrite(from_a_newer_api)),
        };
        HetznerFault {
            method,
            path: "*",
            effect,
            skip: self.0.usize(..3),
            times: self.0.usize(1..=4),
        }
    }
}

/// Adds a field to every resource, and gives servers and targets a status that nobody knows yet.
fn from_a_newer_api(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(from_a_newer_api),
        Value::Object(fields) => {
            fields.values_mut().for_each(from_a_newer_api);
            if fields.contains_key("server_type") || fields.contains_key("listen_port") {
                fields
                    .entry("status")
                    .and_modify(|status| *status = json!("hibernating"));
            }
            if fields.contains_key("id") {
                fields.insert("novelty".into(), json!({"levels": [1, null]}));
            }
        }
        _ => {}
    }
}
