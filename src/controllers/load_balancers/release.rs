//! The last steps for a Service that leaves.

use crate::{
    controllers::{
        certificates,
        services::{
            request::Request,
            status::{self, Fate},
        },
    },
    plan::Planner,
};

pub fn release(planner: &mut Planner<'_>, request: &Request<'_>, fate: Fate) {
    let steps = certificates::inherit(planner, request);
    status::release(planner, request, fate, steps);
}
