//! `hccmd install k3s` and `hccmd uninstall k3s`, on scratch directories. `tests/hosts/run` has systemd's part.

#[path = "../hosts/rust/shipped_files.rs"]
mod shipped_files;
#[path = "../hosts/rust/system_image.rs"]
mod system_image;

mod addresses;
mod cloud_server;
mod dual_stack;
mod input;
mod k3s_hosts;
mod k3s_settings;
mod kubelet_certificates;
mod lifecycle;
mod moving_addresses;
mod ownership;
mod roles;
mod servicelb;
mod support;
mod token;
mod variables;
