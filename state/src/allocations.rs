//! Slots and ports. The schema itself keeps two lanes from sharing one.

use std::collections::HashSet;

use ccam_protocol::{LaneId, Ports};
use rusqlite::params;

use crate::Tables;
use crate::store::Result;

impl Tables<'_> {
    pub fn taken_slots(&self) -> Result<HashSet<u16>> {
        self.rows("SELECT slot FROM lanes WHERE slot IS NOT NULL", [], |row| row.get(0)).map(HashSet::from_iter)
    }

    pub fn ports_of_other_lanes(&self, lane: LaneId) -> Result<HashSet<u16>> {
        self.rows("SELECT port FROM ports WHERE lane != ?", [lane.0], |row| row.get(0)).map(HashSet::from_iter)
    }

    /// Replaces whatever the lane held.
    pub fn allocate(&self, lane: LaneId, slot: u16, ports: &Ports) -> Result<()> {
        self.execute("UPDATE lanes SET slot = ? WHERE id = ?", params![slot, lane.0])?;
        self.execute("DELETE FROM ports WHERE lane = ?", [lane.0])?;
        let sql = "INSERT INTO ports (lane, name, port, place) VALUES (?, ?, ?, ?)";
        for (place, (name, port)) in ports.iter().enumerate() {
            self.execute(sql, params![lane.0, name, port, place])?;
        }
        Ok(())
    }
}
