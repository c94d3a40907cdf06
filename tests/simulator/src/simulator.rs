//! The handle that tests hold: addresses, credentials, state, the log and faults.

use std::net::SocketAddr;
use std::sync::{Arc, MutexGuard};

use anyhow::Context;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::AbortHandle;

use crate::world::{self, Access, SharedWorld, World};
use crate::{ApiError, Fault, LoggedRequest, Options, data_plane, robot, transport};

/// A running simulator, which stops when its last clone is dropped.
///
/// Seeding and inspection concern the main project, and are neither logged nor charged.
#[derive(Clone)]
pub struct Simulator {
    world: SharedWorld,
    address: SocketAddr,
    _server: Arc<AbortOnDrop>,
    _data_plane: Option<Arc<AbortOnDrop>>,
}

pub(crate) struct AbortOnDrop(AbortHandle);

impl AbortOnDrop {
    pub fn spawn(task: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(task).abort_handle())
    }
}

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Simulator {
    /// Serves on the current tokio runtime.
    pub async fn start(options: Options) -> anyhow::Result<Self> {
        let listen = options.listen;
        let listener = TcpListener::bind(listen)
            .await
            .with_context(|| format!("cannot listen on {listen}"))?;
        let address = listener.local_addr()?;
        let has_data_plane = options.data_plane.is_some();
        let world = SharedWorld::new(options);
        let server = AbortOnDrop::spawn(transport::serve(listener, world.clone()));
        let data_plane =
            has_data_plane.then(|| AbortOnDrop::spawn(data_plane::supervise(world.clone())));
        Ok(Self {
            world,
            address,
            _server: Arc::new(server),
            _data_plane: data_plane.map(Arc::new),
        })
    }

    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock()
    }

    pub fn configure(&self, change: impl FnOnce(&mut Options)) {
        change(&mut self.world().options);
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn cloud_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    pub fn robot_url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The base under which `/hetzner/v1/metadata` is served.
    pub fn metadata_url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The same as one server sees it, whichever is the metadata host.
    pub fn metadata_url_of(&self, server: u64) -> String {
        format!("http://{}/host/{server}", self.address)
    }

    pub fn token(&self) -> String {
        world::TOKEN.to_owned()
    }

    pub fn read_only_token(&self) -> String {
        world::READ_ONLY_TOKEN.to_owned()
    }

    pub fn other_project_token(&self) -> String {
        world::OTHER_PROJECT_TOKEN.to_owned()
    }

    pub fn add_token(&self, token: &str) {
        self.world().tokens.insert(token.to_owned(), Access::Main);
    }

    pub fn revoke_token(&self, token: &str) {
        self.world().tokens.remove(token);
    }

    /// The user and the current password.
    pub fn robot_credentials(&self) -> (String, String) {
        (robot::USER.to_owned(), self.world().robot.password.clone())
    }

    pub fn set_robot_password(&self, password: &str) {
        password.clone_into(&mut self.world().robot.password);
    }

    pub fn robot_blocked(&self) -> bool {
        self.world().robot.is_blocked()
    }

    /// Stands in for waiting out the ten minutes.
    pub fn unblock_robot(&self) {
        self.world().robot.unblock();
    }

    pub fn set_remaining_budget(&self, remaining: u32) {
        let mut world = self.world();
        let limit = world.options.rate_limit;
        world.main.budget.set_remaining(limit, remaining);
    }

    /// The same for the bucket of the paths under `/actions`.
    pub fn set_remaining_action_budget(&self, remaining: u32) {
        let mut world = self.world();
        let limit = world.options.action_rate_limit;
        world.main.action_budget.set_remaining(limit, remaining);
    }

    /// Makes [`Self::token`] read-only, or undoes that.
    pub fn set_token_read_only(&self, is_read_only: bool) {
        let access = if is_read_only {
            Access::MainReadOnly
        } else {
            Access::Main
        };
        self.world().tokens.insert(self.token(), access);
    }

    /// Sets what is left of each of Robot's quotas.
    pub fn set_remaining_robot_budget(&self, remaining: u32) {
        self.world().robot.set_remaining_budget(remaining);
    }

    /// A Cloud API call by someone else. It is validated like any other, but is not logged,
    /// charged, or subject to faults and locks, and its action finishes at once.
    pub fn call(&self, method: &str, path: &str, body: Value) -> Result<Value, ApiError> {
        self.world()
            .call_directly(Access::Main, method, path, &body)
    }

    /// [`Self::call`], in the project of [`Self::other_project_token`].
    pub fn call_in_other_project(
        &self,
        method: &str,
        path: &str,
        body: Value,
    ) -> Result<Value, ApiError> {
        self.world()
            .call_directly(Access::Other, method, path, &body)
    }

    pub fn load_balancers(&self) -> Vec<Value> {
        let world = self.world();
        world
            .main
            .load_balancers
            .values()
            .map(|balancer| balancer.render(&world.main, &world.options))
            .collect()
    }

    pub fn certificates(&self) -> Vec<Value> {
        let world = self.world();
        world
            .main
            .certificates
            .values()
            .map(|certificate| certificate.render(&world.main))
            .collect()
    }

    pub fn floating_ips(&self) -> Vec<Value> {
        let world = self.world();
        let all = world.main.floating_ips.values();
        all.map(|ip| ip.render()).collect()
    }

    /// Null when there is no such server.
    pub fn server(&self, id: u64) -> Value {
        let world = self.world();
        world
            .main
            .servers
            .get(&id)
            .map(|server| server.render(&world.main))
            .into()
    }

    /// Null when there is no such network.
    pub fn network(&self, id: u64) -> Value {
        let world = self.world();
        world
            .main
            .networks
            .get(&id)
            .map(|network| network.render(&world.main))
            .into()
    }

    /// The object inside Robot's `{"server": ...}`, or null when there is no such server.
    pub fn robot_server(&self, number: u64) -> Value {
        self.world()
            .robot
            .servers
            .get(&number)
            .map(|server| server.render())
            .into()
    }

    /// Each as [`Self::robot_server`] gives it.
    pub fn robot_servers(&self) -> Vec<Value> {
        self.world()
            .robot
            .servers
            .values()
            .map(|server| server.render())
            .collect()
    }

    /// The `operating_status` of its reset, if there is such a server and it has one.
    pub fn robot_power(&self, number: u64) -> Option<String> {
        self.world()
            .robot
            .servers
            .get(&number)?
            .operating_status
            .clone()
    }

    /// Destinations and gateways, sorted as text.
    pub fn routes(&self, network: u64) -> Vec<(String, String)> {
        let world = self.world();
        let routes = world
            .main
            .networks
            .get(&network)
            .into_iter()
            .flat_map(|network| &network.routes);
        let mut routes: Vec<_> = routes
            .map(|route| (route.destination.to_string(), route.gateway.to_string()))
            .collect();
        routes.sort();
        routes
    }

    pub fn running_actions(&self) -> usize {
        self.world().main.actions.running()
    }

    /// Finishes every running action now. With a long `action_time`, this lets a test step through
    /// time.
    pub fn finish_actions(&self) {
        self.world().main.finish_all_actions();
    }

    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.world().log.clone()
    }

    /// Every request but the GETs, refused ones included.
    pub fn writes(&self) -> Vec<LoggedRequest> {
        self.world()
            .log
            .iter()
            .filter(|request| request.method != "GET")
            .cloned()
            .collect()
    }

    pub fn clear_requests(&self) {
        self.world().log.clear();
    }

    /// Empties the log and returns what it held.
    pub fn take_requests(&self) -> Vec<LoggedRequest> {
        std::mem::take(&mut self.world().log)
    }

    pub fn inject(&self, fault: Fault) {
        self.world().faults.push(fault);
    }

    /// Also lets the actions that [`Effect::ActionNeverEnds`](crate::Effect::ActionNeverEnds) held
    /// succeed.
    pub fn clear_faults(&self) {
        let mut world = self.world();
        world.faults.clear();
        world.release_stuck_actions();
    }
}
