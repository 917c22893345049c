//! The result of every fallible step in the client.

use ccam_protocol::Error;

pub type Result<T = ()> = std::result::Result<T, Error>;
