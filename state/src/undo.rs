//! The index of undo records. Their content lies in `.state/undo/`.

use std::path::PathBuf;

use ccam_protocol::{Counts, LaneId, Slug, Timestamp, UndoId};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::columns::{Json, Text};
use crate::store::Result;
use crate::{Landing, Tables, Taking};

/// Each change of state is a claim, so `undo` and `gc` can never both have one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoState {
    Saving,
    /// A complete copy, made before a hook. Its verb has yet to decide whether it stays.
    Held,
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
    /// It holds a nested repository, or commits that only a submodule has.
    #[serde(default)]
    pub has_other_commits: bool,
    #[serde(default)]
    pub effect: Option<Effect>,
}

/// What the verb did beside discarding, and `undo` must know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Merged(Landing),
    /// The lane was left at `head`, whose commits are only copies of the record's.
    Rewritten {
        head: String,
    },
    Taken(Taking),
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

    pub fn undo_record(&self, id: UndoId) -> Result<Option<(UndoState, Summary)>> {
        let sql = "SELECT state, summary FROM undo_records WHERE id = ?";
        self.row(sql, [id.0], |row| Ok((row.get::<_, Text<_>>(0)?.0, row.get::<_, Json<_>>(1)?.0)))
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
        use UndoState::*;
        for (from, to) in [(Saving, Dropping), (Held, Saved), (Restoring, Saved)] {
            for (id, _) in self.undo_records(from)?.into_iter().filter(|(id, _)| !in_use.contains(id)) {
                self.move_undo_record(id, from, to)?;
            }
        }
        Ok(())
    }
}
