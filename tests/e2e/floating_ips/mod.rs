//! Services of class `hccmd/floating-ip`. `tests/failover` follows their packets.

mod commands;
mod holders;
mod life;
mod ownership;
