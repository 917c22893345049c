//! The logical Redis databases, and the flushes and loads that are still owed.

use ccam_protocol::{LaneId, UndoId};
use rusqlite::{Params, params};

use super::Place;
use crate::columns::Json;
use crate::{Result, Tables};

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
        self.row("SELECT record FROM redis_loads WHERE lane = ?", [lane.0], |row| row.get(0).map(UndoId))
    }

    pub fn is_load_owed_from(&self, record: UndoId) -> Result<bool> {
        self.exists("SELECT 1 FROM redis_loads WHERE record = ?", [record.0])
    }

    pub fn settle_load(&self, lane: LaneId) -> Result<bool> {
        self.execute("DELETE FROM redis_loads WHERE lane = ?", [lane.0])
    }
}
