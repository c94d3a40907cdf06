//! Hetzner's Cloud, Robot and metadata APIs.

mod actions;
mod budget;
mod cloud;
mod error;
mod http;
pub mod metadata;
mod request;
mod robot;

pub use self::{
    budget::Budgets,
    cloud::{Cloud, decode_page, page_path},
    error::Error,
    http::Reply,
    request::Request,
    robot::{Robot, RobotLimits},
};
