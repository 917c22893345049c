//! The SQL databases and Redis numbers that we hold, and who holds each: a lane, an undo record, or nobody.

mod address;
mod redis;
mod sql;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Tables;
use crate::store::Result;

pub use address::{Address, Engine, Role};
pub use redis::RedisNumber;
pub use sql::{Database, Position, SpentDatabase, Template};

/// A server, and where a later caller may find its password. It never holds one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub url: String,
    /// Whether a password was taken out of `url`.
    pub has_password: bool,
    /// The caller's variable that named the server, if the profile did not.
    pub variable: Option<String>,
    /// The profile folders in which to look for the whole URL.
    pub profiles: Vec<PathBuf>,
    /// The project's files in which to look for it.
    #[serde(default)]
    pub files: Vec<PathBuf>,
    /// Only a server that the user has trusted is sent `PGPASSWORD`.
    pub is_trusted: bool,
    /// What `PGHOST` and its like said, so that every later caller reaches the same server.
    pub defaults: BTreeMap<String, String>,
    /// What the path of a certificate is relative to.
    pub folder: PathBuf,
}

impl Tables<'_> {
    /// For a daemon that has just started: whatever the last one was still making is spent.
    pub fn abandon_pending_data(&self) -> Result<bool> {
        self.execute("UPDATE sql_databases SET template = NULL WHERE position = 'absent'", [])?;
        self.execute("UPDATE redis_numbers SET is_pending = FALSE WHERE is_pending", [])
    }
}
