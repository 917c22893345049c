//! What the sessions of the moment last said: enough for a lane's status, without a look at the history.

use ccam_protocol::LaneId;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Tables;
use crate::columns::Json;
use crate::store::Result;

impl Tables<'_> {
    pub fn presences<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        self.rows("SELECT presence FROM presences", [], |row| Ok(row.get::<_, Json<_>>(0)?.0))
    }

    /// Does nothing if the lane has gone.
    pub fn put_presence(&self, lane: LaneId, session: &str, presence: &impl Serialize) -> Result<bool> {
        let sql = "INSERT OR REPLACE INTO presences SELECT id, ?, ? FROM lanes WHERE id = ?";
        self.execute(sql, params![session, Json(presence), lane.0])
    }

    pub fn delete_presence(&self, lane: LaneId, session: &str) -> Result<bool> {
        self.execute("DELETE FROM presences WHERE lane = ? AND session = ?", params![lane.0, session])
    }
}
