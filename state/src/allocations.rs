//! Slots and ports. The schema itself keeps two lanes from sharing one.

use std::collections::{BTreeMap, HashSet};

use ccam_protocol::LaneId;
use rusqlite::params;

use crate::{Result, Tables};

impl Tables<'_> {
    pub fn taken_slots(&self) -> Result<HashSet<u16>> {
        self.rows("SELECT slot FROM lanes WHERE slot IS NOT NULL", [], |row| row.get(0)).map(HashSet::from_iter)
    }

    pub fn ports_of_other_lanes(&self, lane: LaneId) -> Result<HashSet<u16>> {
        self.rows("SELECT port FROM ports WHERE lane != ?", [lane.0], |row| row.get(0)).map(HashSet::from_iter)
    }

    /// Replaces whatever the lane held.
    pub fn allocate(&self, lane: LaneId, slot: u16, ports: &BTreeMap<String, u16>) -> Result<()> {
        self.execute("UPDATE lanes SET slot = ? WHERE id = ?", params![slot, lane.0])?;
        self.execute("DELETE FROM ports WHERE lane = ?", [lane.0])?;
        for (name, port) in ports {
            self.execute("INSERT INTO ports (lane, name, port) VALUES (?, ?, ?)", params![lane.0, name, port])?;
        }
        Ok(())
    }
}
