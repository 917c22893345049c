//! The journal of merges. It is apart from the lanes' own, since a merge goes on to remove its lane.

use std::collections::BTreeMap;

use ccam_protocol::LaneId;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::columns::Json;
use crate::store::Result;
use crate::{Footing, Tables};

/// Where one lane's commits lie on the base.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub base: String,
    pub before: String,
    pub after: String,
    /// The last merge into that base before this one, if it may not have been pushed.
    pub earlier_merge: Option<String>,
}

impl Landing {
    /// The footing of the lane, whose commits end at `head`, once they have landed.
    pub fn footing_of(&self, footing: &Footing, head: Option<&str>) -> Footing {
        let went_in_as_they_are = head == Some(&self.after) && self.before != self.after;
        let merged_after = footing.merged_after.clone().or(went_in_as_they_are.then(|| self.before.clone()));
        Footing { merged_after, ..footing.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingMerge {
    pub landing: Landing,
    /// Where the base goes, with all the lanes that go in together.
    pub tip: String,
    pub pushes: bool,
    /// The lane's HEAD, and a digest of its work. A lane that has changed since is kept.
    pub head: String,
    pub work_digest: String,
    /// The commit that was made of its uncommitted work.
    pub commit: Option<String>,
    pub keeps_lane: bool,
    /// As in the lanes' journal.
    pub env: BTreeMap<String, String>,
}

impl Tables<'_> {
    pub fn begin_merge(&self, lane: LaneId, pending: &PendingMerge) -> Result<bool> {
        self.execute(
            "INSERT OR REPLACE INTO pending_merges (lane, pending) VALUES (?, ?)",
            params![lane.0, Json(pending)],
        )
    }

    pub fn end_merge(&self, lane: LaneId) -> Result<bool> {
        self.execute("DELETE FROM pending_merges WHERE lane = ?", [lane.0])
    }

    pub fn pending_merge(&self, lane: LaneId) -> Result<Option<PendingMerge>> {
        self.row("SELECT pending FROM pending_merges WHERE lane = ?", [lane.0], |row| Ok(row.get::<_, Json<_>>(0)?.0))
    }
}
