//! The logical Redis databases, and the flushes and loads that are still owed.

use std::collections::BTreeMap;

use ccam_protocol::{LaneId, UndoId};
use rusqlite::{Params, params};

use super::{Place, Role};
use crate::Tables;
use crate::columns::Json;
use crate::store::Result;

/// A logical database that was empty when we took it. Only the store can make one.
#[derive(Clone, Debug)]
pub struct RedisNumber {
    id: u32,
    pub role: Role,
    pub place: Place,
    pub number: u32,
    /// While a flush is owed: the record that holds the keys.
    pub saved_in: Option<UndoId>,
}

impl Tables<'_> {
    fn redis_numbers(&self, condition: &str, params: impl Params) -> Result<Vec<RedisNumber>> {
        let sql = format!(
            "SELECT id, role, place, number, saved_in FROM redis_numbers WHERE {condition}
             ORDER BY role LIKE '{{\"main\"%' DESC, id"
        );
        self.rows(&sql, params, |row| {
            Ok(RedisNumber {
                id: row.get(0)?,
                role: row.get::<_, Json<_>>(1)?.0,
                place: row.get::<_, Json<_>>(2)?.0,
                number: row.get(3)?,
                saved_in: row.get::<_, Option<u32>>(4)?.map(UndoId),
            })
        })
    }

    /// The main one comes first.
    pub fn redis_of_lane(&self, lane: LaneId) -> Result<Vec<RedisNumber>> {
        self.redis_numbers("lane = ?", [lane.0])
    }

    pub fn spent_redis_numbers(&self) -> Result<Vec<RedisNumber>> {
        self.redis_numbers("lane IS NULL AND NOT is_pending", [])
    }

    /// `None` if we hold that number already, on a server with the same address or the same identity.
    pub fn intend_redis(
        &self,
        role: &Role,
        place: &Place,
        address: &str,
        identity: &str,
        number: u32,
    ) -> Result<Option<RedisNumber>> {
        let sql = "INSERT INTO redis_numbers (role, place, address, identity, number) VALUES (?, ?, ?, ?, ?) \
                   ON CONFLICT DO NOTHING RETURNING id";
        let id = self.rows(sql, params![Json(role), Json(place), address, identity, number], |row| row.get(0))?.pop();
        Ok(id.map(|id| RedisNumber { id, role: role.clone(), place: place.clone(), number, saved_in: None }))
    }

    pub fn give_redis(&self, held: &RedisNumber, lane: LaneId) -> Result<bool> {
        self.execute("UPDATE redis_numbers SET lane = ?, is_pending = FALSE WHERE id = ?", [lane.0, held.id])
    }

    pub fn owe_flush(&self, held: &RedisNumber, saved_in: UndoId) -> Result<bool> {
        self.execute("UPDATE redis_numbers SET saved_in = ? WHERE id = ?", [saved_in.0, held.id])
    }

    pub fn flush_is_done(&self, held: &RedisNumber) -> Result<bool> {
        self.execute("UPDATE redis_numbers SET saved_in = NULL WHERE id = ?", [held.id])
    }

    pub fn forget_redis(&self, held: &RedisNumber) -> Result<bool> {
        let sql = "INSERT OR REPLACE INTO freed_redis_numbers (identity, number)
                   SELECT identity, number FROM redis_numbers WHERE id = ? AND NOT is_pending";
        self.execute(sql, [held.id])?;
        self.execute("DELETE FROM redis_numbers WHERE id = ?", [held.id])
    }

    /// The numbers that lanes have given up on that server, the latest last.
    pub fn freed_redis_numbers(&self, identity: &str) -> Result<Vec<u32>> {
        self.rows("SELECT number FROM freed_redis_numbers WHERE identity = ? ORDER BY id", [identity], |row| row.get(0))
    }

    pub fn owe_load(&self, lane: LaneId, part: &str, record: UndoId) -> Result<bool> {
        let sql = "INSERT OR REPLACE INTO redis_loads (lane, part, record) VALUES (?, ?, ?)";
        self.execute(sql, params![lane.0, part, record.0])
    }

    /// For each part, the record that has its keys.
    pub fn owed_loads(&self, lane: LaneId) -> Result<BTreeMap<String, UndoId>> {
        let sql = "SELECT part, record FROM redis_loads WHERE lane = ?";
        self.rows(sql, [lane.0], |row| Ok((row.get(0)?, UndoId(row.get(1)?)))).map(BTreeMap::from_iter)
    }

    pub fn is_load_owed_from(&self, record: UndoId) -> Result<bool> {
        self.exists("SELECT 1 FROM redis_loads WHERE record = ?", [record.0])
    }

    pub fn load_is_done(&self, lane: LaneId, part: &str) -> Result<bool> {
        self.execute("DELETE FROM redis_loads WHERE lane = ? AND part = ?", params![lane.0, part])
    }
}
