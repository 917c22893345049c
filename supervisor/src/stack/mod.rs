//! A lane's running services: starting and stopping them, their health, their ports and their logs.

pub mod boot;
pub mod compose;
pub mod follow;
pub mod health;
pub mod health_wait;
pub mod logs;
pub mod ports;
pub mod runtime;
pub mod stop;
