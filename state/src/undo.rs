//! The index of undo records. Their content lies in `.state/undo/`.

use std::path::PathBuf;

use ccam_protocol::{Counts, LaneId, Slug, Timestamp, UndoId};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::Tables;
use crate::columns::{Json, Text};
use crate::store::Result;

/// Each change of state is a claim, so `undo` and `gc` can never both have one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoState {
    Saving,
    Saved,
    Restoring,
    Dropping,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub lane: LaneId,
    pub slug: Slug,
    pub title: String,
    pub action: String,
    pub git_dir: PathBuf,
    pub branch: Option<String>,
    pub head: Option<String>,
    pub counts: Counts,
    pub bytes: u64,
    pub created_at: Timestamp,
}

impl Tables<'_> {
    /// Ids start again from 1 in a new database, so those that name a record of an older one are passed over.
    pub fn new_undo_record(&self, summary: &Summary, is_free: impl Fn(UndoId) -> bool) -> Result<UndoId> {
        let sql = "INSERT INTO undo_records (state, summary) VALUES (?, ?) RETURNING id";
        loop {
            let id = UndoId(self.insert(sql, params![Text(UndoState::Saving), Json(summary)])?);
            if is_free(id) {
                return Ok(id);
            }
            self.delete_undo_record(id)?;
        }
    }

    pub fn describe_undo_record(&self, id: UndoId, summary: &Summary) -> Result<bool> {
        self.execute("UPDATE undo_records SET summary = ? WHERE id = ?", params![Json(summary), id.0])
    }

    /// Newest first.
    pub fn undo_records(&self, state: UndoState) -> Result<Vec<(UndoId, Summary)>> {
        let sql = "SELECT id, summary FROM undo_records WHERE state = ? ORDER BY id DESC";
        self.rows(sql, [Text(state)], |row| Ok((UndoId(row.get(0)?), row.get::<_, Json<_>>(1)?.0)))
    }

    /// The saved records that were made at or before `time`.
    pub fn undo_records_made_by(&self, time: Timestamp) -> Result<Vec<UndoId>> {
        let sql = "SELECT id FROM undo_records WHERE state = ? AND summary ->> 'created_at' <= ?";
        self.rows(sql, params![Text(UndoState::Saved), time], |row| row.get(0).map(UndoId))
    }

    /// When the first saved record after `time` was made.
    pub fn first_undo_record_after(&self, time: Timestamp) -> Result<Option<Timestamp>> {
        let sql =
            "SELECT min(summary ->> 'created_at') FROM undo_records WHERE state = ? AND summary ->> 'created_at' > ?";
        Ok(self.rows(sql, params![Text(UndoState::Saved), time], |row| row.get(0))?.pop().flatten())
    }

    /// False if the record was not in the state `from`.
    pub fn move_undo_record(&self, id: UndoId, from: UndoState, to: UndoState) -> Result<bool> {
        self.execute(
            "UPDATE undo_records SET state = ? WHERE id = ? AND state = ?",
            params![Text(to), id.0, Text(from)],
        )
    }

    pub fn delete_undo_record(&self, id: UndoId) -> Result<bool> {
        self.execute("DELETE FROM undo_records WHERE id = ?", [id.0])
    }

    /// For a daemon that has just started: lets go of the claims that no journal entry stands behind.
    pub fn release_undo_claims(&self) -> Result<()> {
        let in_use: Vec<_> = self.intents()?.iter().filter_map(|intent| intent.record()).collect();
        for (from, to) in [(UndoState::Saving, UndoState::Dropping), (UndoState::Restoring, UndoState::Saved)] {
            for (id, _) in self.undo_records(from)?.into_iter().filter(|(id, _)| !in_use.contains(id)) {
                self.move_undo_record(id, from, to)?;
            }
        }
        Ok(())
    }
}
