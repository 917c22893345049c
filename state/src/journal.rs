//! What each lane is in the middle of. An entry is written before the first step and deleted with the last.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ccam_protocol::{LaneId, Slug, UndoId};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::columns::Json;
use crate::store::Result;
use crate::{Footing, Tables, TrashId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub intent: Intent,
    /// `PATH` and `HOME` alone: the rest of a caller's environment never reaches the disk.
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    /// `from` is the worktree whose sparse patterns and submodules the lane takes after.
    Add {
        from: PathBuf,
        commit: Option<String>,
        /// The remote whose branch is copied. The copy is the lane's to delete only until the add has succeeded.
        #[serde(default)]
        remote: Option<String>,
    },
    /// The lane's row is back, and its worktree may not be.
    Revive {
        record: UndoId,
    },
    Reset {
        rewind: Rewind,
    },
    Undo {
        record: UndoId,
        rewind: Rewind,
    },
    Remove {
        record: UndoId,
        trash: TrashId,
    },
    Sync {
        record: UndoId,
        syncing: Syncing,
    },
    /// The record is there once the lane has its copy of the edits.
    Take {
        record: Option<UndoId>,
        taking: Taking,
    },
}

/// A checkout's content as git's trees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trees {
    pub index: String,
    /// Untracked files are in it, and ignored ones are not.
    pub files: String,
}

impl Trees {
    /// Those of a checkout of this commit that has no changes.
    pub fn clean(commit: &str) -> Self {
        Self { index: commit.into(), files: commit.into() }
    }
}

/// Where a sync takes a lane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Syncing {
    pub old_head: String,
    pub new_head: String,
    pub from: Trees,
    pub to: Trees,
    pub base: String,
    pub footing: Footing,
}

/// The edits that `add --take` moves out of a checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Taking {
    pub checkout: PathBuf,
    pub head: String,
    pub trees: Trees,
    /// The files that `git add --intent-to-add` named, which no tree shows.
    pub intended: Vec<String>,
}

/// Where a reset or an undo takes a worktree, once all that is in the way has been saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewind {
    pub commit: String,
    pub slug: Slug,
    /// Absent where the lane keeps the one that it has.
    #[serde(default)]
    pub title: Option<String>,
    pub branch: String,
    pub owns_branch: bool,
    /// The base that the lane has afterwards, and its footing there.
    #[serde(default)]
    pub base: Option<(String, Footing)>,
    /// The record that holds what was in the way, unless there was nothing.
    pub saved_in: Option<UndoId>,
    /// The commits and staged content that the lane had when it was saved.
    pub saved_objects: Vec<String>,
}

impl Intent {
    pub fn record(&self) -> Option<UndoId> {
        match self {
            Self::Add { .. } => None,
            Self::Reset { rewind } => rewind.saved_in,
            Self::Take { record, .. } => *record,
            Self::Sync { record, .. } => Some(*record),
            Self::Revive { record } | Self::Undo { record, .. } | Self::Remove { record, .. } => Some(*record),
        }
    }
}

impl Tables<'_> {
    pub fn journal(&self, lane: LaneId, entry: &Entry) -> Result<bool> {
        self.execute("INSERT OR REPLACE INTO journal (lane, entry) VALUES (?, ?)", params![lane.0, Json(entry)])
    }

    pub fn close_journal(&self, lane: LaneId) -> Result<bool> {
        self.execute("DELETE FROM journal WHERE lane = ?", [lane.0])
    }

    pub fn unfinished(&self, lane: LaneId) -> Result<Option<Entry>> {
        self.row("SELECT entry FROM journal WHERE lane = ?", [lane.0], |row| Ok(row.get::<_, Json<_>>(0)?.0))
    }

    /// Whether a crash now would leave something to recover in the lane.
    pub fn has_unfinished_work(&self, lane: LaneId) -> Result<bool> {
        Ok(self.unfinished(lane)?.is_some() || self.pending_merge(lane)?.is_some())
    }

    pub fn unfinished_rewinds(&self) -> Result<Vec<(LaneId, Rewind)>> {
        let entry = |row: &rusqlite::Row| Ok((LaneId(row.get(0)?), row.get::<_, Json<Entry>>(1)?.0.intent));
        let rewind = |(lane, intent)| match intent {
            Intent::Reset { rewind } | Intent::Undo { rewind, .. } => Some((lane, rewind)),
            Intent::Add { .. } | Intent::Revive { .. } | Intent::Remove { .. } => None,
            Intent::Sync { .. } | Intent::Take { .. } => None,
        };
        Ok(self.rows("SELECT lane, entry FROM journal", [], entry)?.into_iter().filter_map(rewind).collect())
    }

    pub fn intents(&self) -> Result<Vec<Intent>> {
        self.rows("SELECT entry FROM journal", [], |row| Ok(row.get::<_, Json<Entry>>(0)?.0.intent))
    }
}

impl Tables<'_> {
    /// Each with its undo record. It leaves out a worktree whose removal may yet be rolled back.
    pub fn disposable_trash(&self) -> Result<Vec<(TrashId, Option<UndoId>)>> {
        let intents = self.intents()?;
        let mut all = self.trash()?;
        all.retain(|(id, _)| {
            !intents.iter().any(|intent| matches!(intent, Intent::Remove { trash, .. } if trash == id))
        });
        Ok(all)
    }
}
