//! Real connections through a load balancer, to servers on loopback addresses.

mod backend;
mod balancer;
mod health;
mod traffic;
