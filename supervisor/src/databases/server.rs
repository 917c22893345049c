//! What every kind of database server can do.

use std::time::Duration;

use ccam_protocol::Error;

use crate::failure::Result;

/// How long a server gets to accept a connection and let us in.
pub const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

/// A session with one kind of server. Each change may be repeated, or reversed, after it was cut off at any point.
pub trait Server {
    fn has(&mut self, name: &str) -> Result<bool>;

    fn is_empty(&mut self, name: &str) -> Result<bool>;

    /// Makes a database on a shelf, from which it is taken once it is whole.
    fn create(&mut self, shelf: &str, template: Option<&str>) -> Result<()>;

    fn shelve(&mut self, name: &str, shelf: &str) -> Result<()>;

    fn unshelve(&mut self, shelf: &str, name: &str) -> Result<()>;

    fn discard(&mut self, shelf: &str) -> Result<()>;

    /// The first table with a row that holds one of these texts.
    fn table_with(&mut self, _name: &str, _texts: &[String]) -> Result<Option<String>> {
        Ok(None)
    }

    /// In bytes.
    fn size(&mut self, _name: &str) -> Result<u64> {
        Ok(0)
    }

    /// The port that each client connects from, and the database that it uses.
    fn clients(&mut self) -> Result<Vec<(u16, String)>>;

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
