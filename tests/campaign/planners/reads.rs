//! Reads one source, as `engine::read` does.

use std::collections::BTreeSet;

use campaign::{Kind, list, text};
use hccmd::{
    clients::hetzner::Error,
    engine::read::Reading,
    model::kubernetes::ObjectRef,
    plan::{Snapshot, Source},
};

use super::{api_server::ApiServer, world::World};

pub fn read(world: &mut World, source: &Source) -> Result<Reading, Error> {
    fn then<T: Send + 'static>(
        value: T,
        store: impl FnOnce(&mut Snapshot, T) + Send + 'static,
    ) -> Reading {
        Box::new(|snapshot| store(snapshot, value))
    }
    let cloud = &mut world.cloud;
    Ok(match source.clone() {
        Source::Servers => {
            let token_digest = format!("{:?}", cloud.project);
            then(cloud.list()?, |to, all| {
                to.inventory.servers.replace(all);
                to.inventory.token_digest = Some(token_digest);
            })
        }
        Source::Server(id) => then(cloud.find(id)?, move |to, found| {
            to.inventory.servers.learn(id, found)
        }),
        Source::Networks => then(cloud.list()?, |to, all| to.inventory.networks.replace(all)),
        Source::LoadBalancers => then(cloud.list()?, |to, all| {
            to.inventory.load_balancers.replace(all)
        }),
        Source::LoadBalancer(id) => then(cloud.find(id)?, move |to, found| {
            to.inventory.load_balancers.learn(id, found)
        }),
        Source::LoadBalancerActions(id)
            if cloud.locked.contains(&format!("/load_balancers/{id}")) =>
        {
            then((), |_, ()| {})
        }
        Source::LoadBalancerActions(id) => then(cloud.find(id)?, move |to, found| {
            to.inventory.learn_idle(id, found)
        }),
        Source::LoadBalancerTypes => then(cloud.list()?, |to, all| {
            to.inventory.load_balancer_types.replace(all)
        }),
        Source::Certificates => then(cloud.list()?, |to, all| {
            to.inventory.certificates.replace(all)
        }),
        Source::Certificate(id) => then(cloud.find(id)?, move |to, found| {
            to.inventory.certificates.learn(id, found)
        }),
        Source::RobotServers => then(cloud.robot_servers()?, |to, all| {
            to.inventory.robot_servers.replace(all)
        }),
        Source::RobotServer(number) => then(cloud.robot_server(number)?, move |to, found| {
            to.inventory.robot_servers.learn(number, found)
        }),
        Source::RobotPower(number) => then(cloud.is_robot_server_off(number)?, move |to, off| {
            to.inventory.robot_off.extend([(number, off)])
        }),
        Source::Metadata => then((), |_, ()| {}),
        Source::Endpoints(service) => {
            then(nodes_with_endpoints(&world.api, &service), |to, nodes| {
                to.endpoints.extend([(service, nodes)])
            })
        }
    })
}

/// In a history, a Service's own slice has its name.
fn nodes_with_endpoints(api: &ApiServer, service: &ObjectRef) -> BTreeSet<String> {
    let endpoints = api
        .get(Kind::Slice, &service.key())
        .into_iter()
        .flat_map(|slice| list(&slice["endpoints"]));
    endpoints
        .map(|endpoint| text(&endpoint["nodeName"]).into())
        .collect()
}
