//! What a Service asks for, and what it is told.

pub mod eligibility;
pub mod request;
pub mod status;
