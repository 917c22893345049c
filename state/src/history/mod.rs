//! Agents' history. It has a file of its own, so that its size and its upkeep delay nothing else.

mod sessions;
mod tokens;

use std::path::Path;

use rusqlite::Connection;
use rusqlite_migration::M;

use crate::Tables;
use crate::store::{Result, open_database, transact};

pub use sessions::SessionId;
pub use tokens::{Cursor, Transcript, Usage};

const STEPS: &[M] = &[M::up(include_str!("01-history.sql"))];

/// One connection. A reader on a second one does not wait for a writer.
pub struct History(Connection);

/// The queries, within one transaction.
pub struct Ledger<'a>(Tables<'a>);

impl History {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = open_database(path, STEPS)?;
        // What is purged must not linger in free pages.
        connection.pragma_update(None, "secure_delete", true)?;
        Ok(Self(connection))
    }

    /// For a file that [`History::open`] has checked.
    pub fn open_again(path: &Path) -> Result<Self> {
        Ok(Self(Connection::open(path)?))
    }

    pub fn transact<T>(&mut self, work: impl FnOnce(&Ledger) -> Result<T>) -> Result<T> {
        transact(&mut self.0, |tables| work(&Ledger(tables)))
    }

    /// After a deletion. The log is emptied because it holds copies of the deleted rows.
    pub fn optimize(&self) -> Result<()> {
        Ok(self.0.execute_batch("PRAGMA optimize; PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    pub fn vacuum(&self) -> Result<()> {
        Ok(self.0.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    pub fn bytes(&self) -> Result<u64> {
        Ok(self.number("page_count")? * self.number("page_size")?)
    }

    pub fn reclaimable_bytes(&self) -> Result<u64> {
        Ok(self.number("freelist_count")? * self.number("page_size")?)
    }

    fn number(&self, pragma: &str) -> Result<u64> {
        Ok(self.0.pragma_query_value(None, pragma, |row| row.get(0))?)
    }
}
