//! The PostgreSQL databases and Redis numbers that we hold, and who holds each: a lane, an undo record, or nobody.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ccam_protocol::{LaneId, Timestamp, UndoId};
use rusqlite::{Params, params};
use serde::{Deserialize, Serialize};

use crate::columns::Json;
use crate::{Result, Tables};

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
    /// Only a server that the user has trusted is sent `PGPASSWORD`.
    pub is_trusted: bool,
    /// What `PGHOST` and its like said, so that every later caller reaches the same server.
    pub defaults: BTreeMap<String, String>,
    /// What the path of a certificate is relative to.
    pub folder: PathBuf,
}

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

/// A logical database that was empty when we took it. Only the store can make one.
#[derive(Clone, Debug)]
pub struct RedisNumber {
    id: u32,
    place: Place,
    number: u32,
    saved_in: Option<UndoId>,
}

impl RedisNumber {
    pub fn place(&self) -> &Place {
        &self.place
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    /// While a flush is owed: the record that holds the keys.
    pub fn saved_in(&self) -> Option<UndoId> {
        self.saved_in
    }
}

impl Tables<'_> {
    /// For a daemon that has just started: whatever the last one was still making is spent.
    pub fn abandon_pending_data(&self) -> Result<bool> {
        self.execute("UPDATE databases SET is_pending = FALSE WHERE is_pending", [])?;
        self.execute("UPDATE redis_numbers SET is_pending = FALSE WHERE is_pending", [])
    }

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

impl Tables<'_> {
    fn redis_numbers(&self, condition: &str, params: impl Params) -> Result<Vec<RedisNumber>> {
        let sql = format!("SELECT id, place, number, saved_in FROM redis_numbers WHERE {condition}");
        self.rows(&sql, params, |row| {
            let (place, saved_in) = (row.get::<_, Json<_>>(1)?.0, row.get::<_, Option<u32>>(3)?.map(UndoId));
            Ok(RedisNumber { id: row.get(0)?, place, number: row.get(2)?, saved_in })
        })
    }

    pub fn redis_of_lane(&self, lane: LaneId) -> Result<Option<RedisNumber>> {
        Ok(self.redis_numbers("lane = ?", [lane.0])?.pop())
    }

    pub fn spent_redis_numbers(&self) -> Result<Vec<RedisNumber>> {
        self.redis_numbers("lane IS NULL AND NOT is_pending", [])
    }

    /// `None` if we hold that number already, on a server with the same address or the same identity.
    pub fn intend_redis(
        &self,
        place: &Place,
        address: &str,
        identity: &str,
        number: u32,
    ) -> Result<Option<RedisNumber>> {
        let sql = "INSERT INTO redis_numbers (place, address, identity, number) VALUES (?, ?, ?, ?) \
                   ON CONFLICT DO NOTHING RETURNING id";
        let id = self.rows(sql, params![Json(place), address, identity, number], |row| row.get(0))?.pop();
        Ok(id.map(|id| RedisNumber { id, place: place.clone(), number, saved_in: None }))
    }

    pub fn give_redis(&self, held: &RedisNumber, lane: LaneId) -> Result<bool> {
        self.execute("UPDATE redis_numbers SET lane = ?, is_pending = FALSE WHERE id = ?", [lane.0, held.id])
    }

    pub fn owe_flush(&self, lane: LaneId, saved_in: UndoId) -> Result<bool> {
        self.execute("UPDATE redis_numbers SET saved_in = ? WHERE lane = ?", [saved_in.0, lane.0])
    }

    pub fn settle_flush(&self, held: &RedisNumber) -> Result<bool> {
        self.execute("UPDATE redis_numbers SET saved_in = NULL WHERE id = ?", [held.id])
    }

    pub fn forget_redis(&self, held: &RedisNumber) -> Result<bool> {
        self.execute("DELETE FROM redis_numbers WHERE id = ?", [held.id])
    }

    pub fn owe_load(&self, lane: LaneId, record: UndoId) -> Result<bool> {
        self.execute("INSERT OR REPLACE INTO redis_loads (lane, record) VALUES (?, ?)", [lane.0, record.0])
    }

    pub fn owed_load(&self, lane: LaneId) -> Result<Option<UndoId>> {
        Ok(self.rows("SELECT record FROM redis_loads WHERE lane = ?", [lane.0], |row| row.get(0).map(UndoId))?.pop())
    }

    pub fn is_load_owed_from(&self, record: UndoId) -> Result<bool> {
        Ok(!self.rows("SELECT 1 FROM redis_loads WHERE record = ?", [record.0], |_| Ok(()))?.is_empty())
    }

    pub fn settle_load(&self, lane: LaneId) -> Result<bool> {
        self.execute("DELETE FROM redis_loads WHERE lane = ?", [lane.0])
    }
}
