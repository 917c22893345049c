//! Clients for the user's own PostgreSQL and Redis servers. No error made here holds a password.

pub mod keyfile;
pub mod postgres;
pub mod redis;
mod tls;
mod url;

use std::time::Duration;

use ccam_protocol::{Code, Error};
pub use url::{Engine, ServerUrl};

/// How long a server gets to accept a connection and let us in.
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

pub fn error(message: impl Into<String>, hint: impl Into<String>) -> Error {
    Error::new(Code::Data, message).hint(hint)
}
