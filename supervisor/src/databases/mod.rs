//! A lane's own databases, on the user's own servers. No error made here holds a password.
//!
//! A database that no lane uses lies on a **shelf**, where no URL reaches it. For an SQL server that is a database of
//! another name; for Redis it is a folder in an undo record.

mod keyfile;
mod mysql;
mod postgres;
mod provide;
mod redis;
mod redis_values;
mod server;
mod sessions;
mod shelf;
pub mod sweep;
pub mod templates;
mod tls;
mod undo;
mod usage;

use ccam_protocol::LaneId;
use ccam_state::{StoreError, Tables};

use crate::failure::Result;
use crate::host::Host;
use crate::requester::Requester;

pub use sessions::Sessions;
pub use shelf::Origin;
pub use undo::{Copied, KEYS_FOLDER, hand_over};
pub use usage::{check_servers, count_keys};

/// We have no client for MongoDB, so its databases are neither saved nor dropped.
pub fn mongo_stays(names: &[String]) -> String {
    format!("the MongoDB database {} stays as it is, for you to drop", names.join(", "))
}

/// One lane's databases, for the length of one verb.
pub struct LaneData<'a> {
    host: &'a Host,
    lane: LaneId,
    sessions: Sessions<'a>,
    warn: Box<dyn Fn(String) + 'a>,
}

impl<'a> LaneData<'a> {
    pub fn new(host: &'a Host, requester: &'a Requester, lane: LaneId, warn: impl Fn(String) + 'a) -> Self {
        Self { host, lane, sessions: Sessions::new(&requester.env), warn: Box::new(warn) }
    }

    fn read<T>(&self, query: impl FnOnce(&Tables) -> Result<T, StoreError>) -> Result<T> {
        Ok(self.host.store.read(query)?)
    }

    fn write<T>(&self, change: impl FnOnce(&Tables) -> Result<T, StoreError>) -> Result<T> {
        Ok(self.host.store.write(change)?)
    }
}
