//! How a lane rests on its base, beyond the base's name.

use ccam_protocol::{LaneId, UndoId};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::Tables;
use crate::columns::Json;
use crate::store::Result;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Footing {
    /// The base's commit that the lane was last put on. What lies behind it is not the lane's work, even once the base
    /// has been rewritten.
    pub commit: Option<String>,
    /// A merge put the lane's commits after this one on the base as they are.
    pub merged_after: Option<String>,
    /// A remote had the base then.
    pub is_on_remote: bool,
    /// The lane that this one is stacked on.
    pub parent: Option<LaneId>,
    pub parents_base: Option<String>,
    pub former: Option<Box<FormerFooting>>,
}

/// What the lane was stacked on until the verb that saved `record`. An undo of that verb stacks it there again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormerFooting {
    pub record: UndoId,
    pub footing: Footing,
}

impl Tables<'_> {
    pub fn set_base(&self, id: LaneId, base: &str, footing: &Footing) -> Result<bool> {
        self.execute("UPDATE lanes SET base_branch = ?, footing = ? WHERE id = ?", params![base, Json(footing), id.0])
    }
}
