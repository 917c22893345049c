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
mod sessions;
mod shelf;
pub mod sweep;
mod tls;
mod undo;
mod usage;

use std::time::Duration;

use ccam_protocol::{Error, LaneId};
use ccam_state::{StoreError, Tables};
pub use sessions::Sessions;
pub use undo::{Copied, KEYS_FOLDER, hand_over};
pub use usage::{check_servers, count_keys};

use crate::environment::servers::error;
use crate::failure::Result;
use crate::host::Host;
use crate::requester::Requester;

/// How long a server gets to accept a connection and let us in.
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

/// A session with one kind of server. Each change may be repeated, or reversed, after it was cut off at any point.
pub trait Server {
    fn has(&mut self, name: &str) -> Result<bool>;

    fn is_empty(&mut self, name: &str) -> Result<bool>;

    /// Makes a database on a shelf, from which it is taken once it is whole.
    fn create(&mut self, shelf: &str, template: Option<&str>) -> Result<()>;

    fn shelve(&mut self, name: &str, shelf: &str) -> Result<()>;

    fn unshelve(&mut self, shelf: &str, name: &str) -> Result<()>;

    fn discard(&mut self, shelf: &str) -> Result<()>;

    /// How often the database has been connected to, if the server counts that.
    fn connections(&mut self, _name: &str) -> Result<Option<i64>> {
        Ok(None)
    }
}

/// Why no session could be opened.
#[derive(Clone)]
pub enum Refusal {
    /// Nothing answers there.
    Unreachable(Error),
    Other(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let (Refusal::Unreachable(error) | Refusal::Other(error)) = refusal;
        error
    }
}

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
