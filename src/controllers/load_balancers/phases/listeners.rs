//! The changes that bring the listeners in line. It adds before it removes, where there is room.

use std::collections::BTreeSet;

use super::{Answer, Draft};
use crate::{
    controllers::{
        load_balancers::{
            blocker::Blocker,
            wish::{Holder, Ports, REDIRECT_PORT, differ},
        },
        services::request::Request,
    },
    model::hetzner::{Listener, write::Change},
};

pub fn diff(draft: Draft<'_>, ports: &Ports<'_>) -> Answer {
    let balancer = draft.balancer;
    let mut table = Table {
        draft,
        unwanted: unwanted_ports(ports),
        count: balancer.listeners.len(),
    };

    // Whatever gives up port 80 goes before whatever takes it.
    let redirects = |port: u16| {
        balancer
            .listeners
            .get(&port)
            .is_some_and(Listener::redirects)
    };
    let redirecting: Vec<u16> = table
        .unwanted
        .iter()
        .copied()
        .filter(|&port| redirects(port))
        .collect();
    for port in redirecting {
        table.remove(port);
    }
    let mut wanted: Vec<&Listener> = ports.listeners().collect();
    wanted.sort_by_key(|listener| !redirects(listener.listen_port));
    for listener in wanted {
        table.put(listener, ports.wanted[&listener.listen_port].owner);
    }
    for port in table.unwanted.clone() {
        table.remove(port);
    }
    table.draft.finish()
}

fn unwanted_ports(ports: &Ports<'_>) -> BTreeSet<u16> {
    let mut unwanted = BTreeSet::new();
    for (&port, holder) in &ports.holders {
        let heir = ports.wanted.get(&port).map(|wanted| wanted.owner);
        let stays = match holder {
            Holder::Foreign => true,
            Holder::Nobody => heir.is_some_and(|heir| !heir.is_valid()),
            Holder::Service(uid) => heir.is_some_and(|heir| heir.uid() == *uid),
        };
        if !stays {
            unwanted.insert(port);
        }
    }
    unwanted
}

/// The listeners as the changes so far will leave them.
struct Table<'a> {
    draft: Draft<'a>,
    unwanted: BTreeSet<u16>,
    count: usize,
}

impl Table<'_> {
    fn remove(&mut self, port: u16) {
        let removal = Change::RemoveListener(port);
        self.unwanted.remove(&port);
        if self.draft.is_possible(&removal) {
            self.count -= 1;
        }
        self.draft.add(removal);
    }

    fn put(&mut self, listener: &Listener, owner: &Request<'_>) {
        let balancer = self.draft.balancer;
        let port = listener.listen_port;
        let existing = balancer.listeners.get(&port);
        let change = match existing {
            // It changes hands. The next plan adds it, free of the last holder's settings.
            Some(_) if self.unwanted.contains(&port) => return,
            Some(existing) if !differ(existing, listener) => return,
            Some(_) => Change::UpdateListener(listener.clone().into()),
            None => Change::AddListener(listener.clone().into()),
        };
        if let Some(blocker) = self.draft.blocker(&change) {
            return self.draft.block(blocker);
        }
        if listener.redirects() && balancer.listeners.contains_key(&REDIRECT_PORT) {
            self.remove(REDIRECT_PORT);
            if !self
                .draft
                .is_possible(&Change::RemoveListener(REDIRECT_PORT))
            {
                return;
            }
        }
        if existing.is_none() {
            if self.is_full()
                && let Some(&spare) = self.unwanted.first()
            {
                self.remove(spare);
            }
            if self.is_full() {
                return self.draft.block(Blocker::NoRoomForListener {
                    service: owner.reference().clone(),
                    port,
                    kind: balancer.kind.name.clone(),
                    listeners: balancer.kind.max_services,
                });
            }
            self.count += 1;
        }
        self.draft.add(change);
    }

    fn is_full(&self) -> bool {
        self.count >= self.draft.balancer.kind.max_services
    }
}
