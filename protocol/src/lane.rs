//! A lane as clients see it.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::{LaneId, Slug, Stage, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// We made the worktree.
    Managed,
    /// The directory was the user's before it was a lane, so nothing may destroy it.
    Adopted,
}

/// What is going on in a lane. It says nothing about the stack: see [`StackState`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Provisioning,
    Idle,
    /// An agent is at work.
    Running,
    /// An agent waits for the person.
    Waiting,
    Failed,
    /// The directory is gone. Observed, never stored.
    Missing,
}

/// A lane's processes in one word. `runtime` also looks at the ports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StackState {
    #[default]
    Down,
    Starting,
    Up,
    /// A service has died, or the last `up` failed.
    Unhealthy,
    Stopping,
}

/// By name, in the order that the profile declares them: the first is the main one. `==` ignores the order.
pub type Ports = IndexMap<String, u16>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub id: LaneId,
    pub title: String,
    pub slug: Slug,
    pub kind: Kind,
    pub cwd: PathBuf,
    pub branch: Option<String>,
    /// The main worktree, or the bare directory.
    pub source_repo: Option<PathBuf>,
    pub base_branch: Option<String>,
    pub status: Status,
    pub stage: Option<String>,
    pub notes: Option<String>,
    pub slot: Option<u16>,
    pub ports: Ports,
    pub created_at: Timestamp,
}

impl Lane {
    /// A host of its own keeps a lane's cookies from the other lanes.
    pub fn host(&self) -> String {
        format!("{}.localhost", self.slug)
    }

    pub fn url(&self, port: u16) -> String {
        format!("http://{}:{port}", self.host())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitCounts {
    pub dirty: u64,
    pub untracked: u64,
    pub unpushed: u64,
}

/// A lane with what was observed of it, for `list` and `show`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub lane: Lane,
    pub stack: StackState,
    /// Absent unless asked for, and for a lane that is no worktree.
    pub git: Option<GitCounts>,
    /// Why the counts that were asked for could not be made.
    pub git_error: Option<String>,
    /// The stages that it has passed through, oldest first. Only `show` gives them.
    pub stages: Option<Vec<Stage>>,
}
