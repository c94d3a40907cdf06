//! Keeps a socket open for each listener, and a checker running for each of its targets.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::time::{Duration, Instant};

use tokio::net::TcpSocket;

use super::check::Checker;
use super::{DataPlane, Frontend, Health, ListenerId, Status, TrafficSwitches, forward};
use crate::cloud::Service;
use crate::simulator::AbortOnDrop;
use crate::world::{SharedWorld, World};

/// Actions end only when someone looks, so changes have to be polled for.
const POLL_INTERVAL: Duration = Duration::from_millis(25);
const BACKLOG: u32 = 4096;

struct Tasks {
    _forwarder: AbortOnDrop,
    checkers: HashMap<IpAddr, AbortOnDrop>,
    revision: u64,
}

/// One listener as the API has it.
struct Wanted<'a> {
    id: ListenerId,
    service: &'a Service,
    /// The load balancer's own address, where that is on loopback.
    host: Option<IpAddr>,
    targets: &'a BTreeSet<IpAddr>,
    switches: TrafficSwitches,
    options: &'a DataPlane,
}

/// Dropping this future stops the whole data plane.
pub(crate) async fn supervise(world: SharedWorld) {
    let mut running = HashMap::new();
    loop {
        running = follow_api(running, &world);
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

fn follow_api(
    mut previous: HashMap<ListenerId, Tasks>,
    world: &SharedWorld,
) -> HashMap<ListenerId, Tasks> {
    let mut running = HashMap::new();
    let World { main, options, .. } = &mut *world.lock();
    let Some(options) = &options.data_plane else {
        return running;
    };
    for (&load_balancer, balancer) in &mut main.load_balancers {
        let targets = balancer.target_addresses(&main.servers);
        let switches = options.switches_for(&balancer.identity.name);
        let host = balancer.loopback();
        let services = &balancer.services;
        let frontends = &mut balancer.frontends;
        frontends.retain(|port, _| services.iter().any(|service| service.listen_port == *port));
        for service in services {
            let id = ListenerId {
                load_balancer,
                port: service.listen_port,
            };
            let wanted = Wanted {
                id,
                service,
                host,
                targets: &targets,
                switches,
                options,
            };
            if let Some(tasks) = wanted.keep_up(previous.remove(&id), frontends, world) {
                running.insert(id, tasks);
            }
        }
    }
    running
}

impl Wanted<'_> {
    /// `None` if no socket can be had, which the next poll tries again.
    fn keep_up(
        &self,
        mut tasks: Option<Tasks>,
        frontends: &mut BTreeMap<u64, Frontend>,
        world: &SharedWorld,
    ) -> Option<Tasks> {
        let is_open = frontends.contains_key(&self.id.port);
        if !is_open {
            tasks = None;
        }
        let mut tasks = match tasks {
            Some(tasks) => tasks,
            None => self.open(frontends, world).ok()?,
        };
        let health = &mut frontends.get_mut(&self.id.port)?.health;
        let first_status = Status::of_new_target(self.switches);
        if std::mem::replace(&mut tasks.revision, self.service.revision) != self.service.revision {
            tasks.checkers.clear();
            if self.switches.update_resets_health {
                health
                    .values_mut()
                    .for_each(|health| health.reset(first_status, Instant::now()));
            }
        }
        health.retain(|target, _| self.targets.contains(target));
        tasks
            .checkers
            .retain(|target, _| self.targets.contains(target));
        for &target in self.targets {
            health
                .entry(target)
                .or_insert_with(|| Health::new(first_status));
            tasks
                .checkers
                .entry(target)
                .or_insert_with(|| AbortOnDrop::spawn(self.checker(target).run(world.clone())));
        }
        Some(tasks)
    }

    fn open(
        &self,
        frontends: &mut BTreeMap<u64, Frontend>,
        world: &SharedWorld,
    ) -> io::Result<Tasks> {
        let socket = TcpSocket::new_v4()?;
        let own_port = u16::try_from(self.id.port).ok();
        let anywhere = (Ipv4Addr::LOCALHOST.into(), 0);
        socket.set_reuseaddr(true)?;
        socket.bind(self.host.zip(own_port).unwrap_or(anywhere).into())?;
        let socket = socket.listen(BACKLOG)?;
        let address = socket.local_addr()?;
        frontends.insert(
            self.id.port,
            Frontend {
                address,
                health: BTreeMap::new(),
                connections: 0,
                dropped: Vec::new(),
            },
        );
        Ok(Tasks {
            _forwarder: AbortOnDrop::spawn(forward::serve(socket, self.id, world.clone())),
            checkers: HashMap::new(),
            revision: self.service.revision,
        })
    }

    fn checker(&self, target: IpAddr) -> Checker {
        Checker {
            listener: self.id,
            target,
            check: self.service.health_check.clone(),
            sends_proxy_header: self.service.proxyprotocol
                && self.switches.checks_carry_proxy_header,
            options: self.options.clone(),
        }
    }
}
