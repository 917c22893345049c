//! How far a lane's work has come, measured against its base and against the other lanes.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::LaneId;

/// A lane is in the first of these states that fits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WorkState {
    /// A rebase, a merge or another of git's operations is in progress.
    Rebasing,
    /// There are uncommitted changes.
    Working,
    #[default]
    Empty,
    /// The base has all of its changes, perhaps squashed.
    Merged,
    /// It conflicts with the base.
    Conflicts,
    Pushed,
    Ready,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tests {
    Passed,
    Failed,
    /// The lane has changed since they ran.
    Stale,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Commits that the base lacks.
    pub ahead: u64,
    /// Commits of the base that the lane lacks.
    pub behind: u64,
    /// Lines, from the merge base to the working tree.
    pub added: u64,
    pub deleted: u64,
    pub work: WorkState,
    pub conflicts_with: Vec<LaneId>,
    pub conflicts: Vec<Conflict>,
    pub tests: Option<Tests>,
    /// The lane whose branch is this one's base.
    pub stacked_on: Option<LaneId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    /// The other lane. Without one, the conflict is with the base.
    pub with: Option<LaneId>,
    pub files: Vec<String>,
}

/// All that a lane has changed since its merge base.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diff {
    pub lane: LaneId,
    /// The top of its worktree.
    pub cwd: PathBuf,
    /// The merge base.
    pub from: String,
    /// The lane's files, as a tree.
    pub to: String,
    /// With `hold`: the `GIT_OBJECT_DIRECTORY` in which git finds that tree.
    pub objects: Option<PathBuf>,
    /// Without `hold`.
    pub patch: Option<String>,
    pub is_cut_short: bool,
}
