//! A verb that is given several lanes: what it proposes, and how it ended for each.

use serde::{Deserialize, Serialize};

use crate::{Code, LaneId, Notice, Preflight, Progress, Slug, UndoId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Passed,
    Synced,
    Merged,
    Removed,
    /// The edits of an `add` with `take` are back in their checkout.
    Restored,
    /// There was nothing to do.
    Unchanged,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub lane: LaneId,
    pub slug: Slug,
    pub result: Ending,
    pub message: String,
    pub undo: Option<UndoId>,
    /// The rest is for a failure.
    pub code: Option<Code>,
    pub hint: Option<String>,
    /// The files that conflict.
    pub files: Vec<String>,
    /// The end of the tests' output.
    pub lines: Vec<String>,
}

impl Outcome {
    pub fn new(lane: LaneId, slug: &Slug, result: Ending, message: impl Into<String>) -> Self {
        Self {
            lane,
            slug: slug.clone(),
            result,
            message: message.into(),
            undo: None,
            code: None,
            hint: None,
            files: Vec::new(),
            lines: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcomes {
    pub lanes: Vec<Outcome>,
    pub notices: Vec<Notice>,
}

/// What a `merge`, or a `remove` of the merged lanes, would do once it is confirmed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub lanes: Vec<Proposed>,
    /// The lanes that cannot take part.
    pub refused: Vec<Outcome>,
    /// With `push`, every commit that would be published, oldest first.
    pub published: Vec<String>,
    pub fingerprint: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposed {
    /// What would be done with the lane, in words.
    pub plan: String,
    pub is_kept: bool,
    /// For a merge: its tests, and its conflicts with the base and the other lanes that were named.
    pub progress: Option<Progress>,
    /// What its removal would discard.
    pub removal: Preflight,
}
