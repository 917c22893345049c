//! The PostgreSQL databases. Only one that is listed here is ever dropped.

use ccam_protocol::{LaneId, Timestamp, UndoId};
use rusqlite::{Params, params};

use super::Place;
use crate::columns::Json;
use crate::{Result, Tables};

/// A database that we created, or set out to. Only the store can make one.
#[derive(Clone, Debug)]
pub struct Database {
    name: String,
    place: Place,
}

impl Database {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn place(&self) -> &Place {
        &self.place
    }
}

/// A database of ours that no lane or undo record holds. Only the store can make one.
pub struct SpentDatabase(Database);

impl SpentDatabase {
    pub fn database(&self) -> &Database {
        &self.0
    }
}

impl Tables<'_> {
    fn databases(&self, condition: &str, params: impl Params) -> Result<Vec<Database>> {
        let sql = format!("SELECT name, place FROM databases WHERE {condition}");
        self.rows(&sql, params, |row| Ok(Database { name: row.get(0)?, place: row.get::<_, Json<_>>(1)?.0 }))
    }

    pub fn database_of_lane(&self, lane: LaneId) -> Result<Option<Database>> {
        Ok(self.databases("lane = ?", [lane.0])?.pop())
    }

    pub fn database_of_record(&self, record: UndoId) -> Result<Option<Database>> {
        Ok(self.databases("record = ?", [record.0])?.pop())
    }

    pub fn spent_databases(&self) -> Result<Vec<SpentDatabase>> {
        Ok(self
            .databases("lane IS NULL AND record IS NULL AND NOT is_pending", [])?
            .into_iter()
            .map(SpentDatabase)
            .collect())
    }

    pub fn intend_database(&self, name: &str, place: &Place) -> Result<bool> {
        self.execute("INSERT INTO databases (name, place) VALUES (?, ?)", params![name, Json(place)])
    }

    /// Given to nobody, it is spent.
    pub fn give_database(&self, name: &str, lane: Option<LaneId>) -> Result<bool> {
        let sql = "UPDATE databases SET lane = ?, record = NULL, is_pending = FALSE WHERE name = ?";
        self.execute(sql, params![lane.map(|id| id.0), name])
    }

    pub fn keep_database_in(&self, lane: LaneId, record: UndoId) -> Result<bool> {
        self.execute("UPDATE databases SET lane = NULL, record = ? WHERE lane = ?", [record.0, lane.0])
    }

    /// Returns when dropping it first failed.
    pub fn note_failed_drop(&self, name: &str, now: Timestamp) -> Result<Timestamp> {
        let sql =
            "UPDATE databases SET failing_since = coalesce(failing_since, ?) WHERE name = ? RETURNING failing_since";
        Ok(self.rows(sql, params![now, name], |row| row.get(0))?.pop().unwrap_or(now))
    }

    pub fn forget_database(&self, name: &str) -> Result<bool> {
        self.execute("DELETE FROM databases WHERE name = ?", [name])
    }
}
