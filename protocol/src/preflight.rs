//! What a destructive verb would discard, and what stands in its way.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use crate::{Kind, LaneId, Slug};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Reset,
    Remove,
    Purge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, EnumIter)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Blocker {
    Adopted,
    Missing,
    UnpushedCommits,
    OperationInProgress,
    NestedRepository,
    SubmoduleCommits,
    Locked,
    AgentActive,
    BorrowedBranch,
    RedisUnreachable,
    /// Never reported. Naming it lets a removal go ahead without its `teardown` hook.
    SkipTeardown,
}

impl Blocker {
    /// No flag lifts a final blocker.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Adopted | Self::Missing)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Warning {
    NoRemote,
    ProcessesInside,
    Stashes,
    RemoteBranchExists,
    TeardownSkipped,
    DatabaseStays,
    /// What is checked out is not the lane's own branch.
    OtherBranch,
}

/// The blockers that a request lifts. In JSON it is a list of names, or `true` for all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Force(pub Vec<Blocker>);

impl Force {
    /// A plain `--force`. It never lets a verb skip saving, or a hook.
    pub fn all() -> Self {
        Self(
            Self::nameable()
                .filter(|blocker| !matches!(blocker, Blocker::RedisUnreachable | Blocker::SkipTeardown))
                .collect(),
        )
    }

    pub fn nameable() -> impl Iterator<Item = Blocker> {
        <Blocker as strum::IntoEnumIterator>::iter().filter(|blocker| !blocker.is_final())
    }

    pub fn lifts(&self, blocker: Blocker) -> bool {
        !blocker.is_final() && self.0.contains(&blocker)
    }
}

/// A blocker or a warning, in words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub name: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub dirty: u64,
    pub untracked: u64,
    pub unpushed: u64,
    /// Ignored files that the verb discards. Caches are left out.
    pub ignored: u64,
}

/// The first few names behind each count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    pub dirty: Vec<String>,
    pub untracked: Vec<String>,
    pub unpushed: Vec<String>,
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preflight {
    pub action: Action,
    pub lane: LaneId,
    pub slug: Slug,
    pub kind: Kind,
    /// The one that is checked out.
    pub branch: Option<String>,
    pub head: Option<String>,
    pub counts: Counts,
    pub samples: Samples,
    /// The lane's main SQL database.
    pub database: Option<String>,
    /// All of its SQL databases, which the verb puts aside for undo.
    pub databases: Vec<String>,
    /// The main logical Redis database that the verb flushes.
    pub redis_db: Option<u32>,
    /// Absent if the server cannot be reached, which blocks the verb.
    pub redis_keys: Option<u64>,
    pub blocked: Vec<Blocker>,
    pub warnings: Vec<Warning>,
    /// One for each blocker and each warning.
    pub findings: Vec<Finding>,
    /// Services and runs that the verb ends.
    pub stops: Vec<String>,
    /// What else it takes away: the branch, caches.
    pub drops: Vec<String>,
    pub not_undoable: Vec<String>,
    pub fingerprint: String,
}
