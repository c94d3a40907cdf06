//! `hccmd install` and `hccmd uninstall`: look at the host, make a whole plan, then apply it.
//!
//! Neither contacts Kubernetes, nor Hetzner's API but for the API endpoint's Floating IP.

mod address;
mod api_endpoint;
mod arguments;
mod config;
mod controller;
mod daemon;
mod error;
mod host;
pub mod k3s;
mod managed;
mod options;
mod plan;
mod removal;
mod robot;
mod server;
mod service;
mod setup;
mod token;

use self::{host::Host, options::Target, plan::Plan};

pub use self::{
    error::Error,
    options::{Install, Uninstall},
};

pub fn install(command: Install) -> Result<(), Error> {
    let Install::K3s(options) = command;
    let host = Host::open(&options.target.root)?;
    let plan = setup::plan(&host, &options)?;
    carry_out(&plan, &host, &options.target)
}

pub fn uninstall(command: Uninstall) -> Result<(), Error> {
    let Uninstall::K3s(options) = command;
    let host = Host::open(&options.target.root)?;
    let plan = removal::plan(&host, &options)?;
    carry_out(&plan, &host, &options.target)
}

fn carry_out(plan: &Plan, host: &Host, target: &Target) -> Result<(), Error> {
    if plan.steps.is_empty() {
        report(format_args!("nothing to change"));
    }
    for step in &plan.steps {
        if target.dry_run {
            report(format_args!("would {step}"));
        } else {
            report(format_args!("{step}"));
            step.apply(host)?;
        }
    }
    for note in &plan.notes {
        report(format_args!("note: {note}"));
    }
    Ok(())
}

/// Unlike `println!`, survives a closed pipe, which must not leave a plan half applied.
fn report(line: std::fmt::Arguments) {
    use std::io::Write;
    let _ = writeln!(std::io::stdout(), "{line}");
}
