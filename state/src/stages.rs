//! The stages that a lane has passed through.

use ccam_protocol::{LaneId, Stage};
use rusqlite::params;

use crate::Tables;
use crate::store::Result;

const KEPT: u32 = 200;

impl Tables<'_> {
    /// Oldest first.
    pub fn stages(&self, lane: LaneId) -> Result<Vec<Stage>> {
        let sql = "SELECT stage, entered_at FROM stages WHERE lane = ? ORDER BY id";
        self.rows(sql, [lane.0], |row| Ok(Stage { stage: row.get(0)?, entered_at: row.get(1)? }))
    }

    /// Does nothing if the lane is in that stage already.
    pub fn enter_stage(&self, lane: LaneId, Stage { stage, entered_at }: &Stage) -> Result<()> {
        let sql = "INSERT INTO stages SELECT NULL, id, ?1, ?2 FROM lanes WHERE id = ?3 AND stage IS NOT ?1";
        self.execute(sql, params![stage, entered_at, lane.0])?;
        let sql =
            "DELETE FROM stages WHERE id IN (SELECT id FROM stages WHERE lane = ? ORDER BY id DESC LIMIT -1 OFFSET ?)";
        self.execute(sql, [lane.0, KEPT]).map(drop)
    }

    pub fn set_stages(&self, lane: LaneId, stages: &[Stage]) -> Result<()> {
        self.execute("DELETE FROM stages WHERE lane = ?", [lane.0])?;
        let sql = "INSERT INTO stages VALUES (NULL, ?, ?, ?)";
        stages.iter().try_for_each(|it| self.execute(sql, params![lane.0, it.stage, it.entered_at]).map(drop))
    }
}
