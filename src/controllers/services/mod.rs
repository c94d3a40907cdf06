//! What a Service asks for, and what it is told.

pub mod eligibility;
pub mod lookups;
mod reading;
pub mod request;
pub mod status;

use self::request::Request;
use crate::plan::Planner;

/// Reads what each Service asks for, oldest first, and tells it of its mistakes.
pub fn plan<'a>(planner: &mut Planner<'a>) -> Vec<Request<'a>> {
    let requests = Request::read_all(planner.snapshot);
    for warning in requests.iter().flat_map(|request| &request.warnings) {
        planner.warn(&warning.object, warning.reason, &warning.message);
    }
    requests
}
