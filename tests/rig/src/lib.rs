//! Runs hccmd against a real etcd and kube-apiserver and a simulated Hetzner, for the end-to-end
//! tests and the demo. It needs no root, uses only loopback, and leaves no process or scratch file
//! behind. Start at [`World`]. `RIG_KUBERNETES` chooses another version, and `RIG_DATASTORE=kine`
//! puts kine wherever etcd is named.
//!
//! Helpers panic with a message instead of returning errors.

mod black_hole;
mod clock;
mod control_plane;
mod daemon;
mod gateway;
mod http;
mod kube;
mod launch;
mod port;
mod process;
mod proxy;
mod sandbox;
mod tools;
mod wait;
mod world;

pub use black_hole::BlackHole;
pub use clock::WallClock;
pub use control_plane::CONTROLLER_USER;
pub use control_plane::audit::KubeWrite;
pub use daemon::Daemon;
pub use gateway::{Gateway, Verb};
pub use http::internet_client;
pub use kube::{
    CLOUD_TAINT, Event, Kube, NodeSpec, SIGNING_REQUESTS, ServiceSpec, serving_request,
};
pub use launch::{Finished, Launch};
pub use nix::sys::signal::Signal;
pub use proxy::Proxy;
pub use tools::{Datastore, Tools, locate_helm};
pub use wait::{Outcome, eventually, within};
pub use world::World;
