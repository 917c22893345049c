//! A lane as clients see it.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::{Agent, LaneId, Progress, Slug, Stage, Timestamp};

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

/// A lane's processes and ports in one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StackState {
    #[default]
    Down,
    Starting,
    Up,
    /// A service has died, a port is not served, or the `boot` or `health` hook failed.
    Unhealthy,
    Stopping,
    /// A set-up hook is running.
    Installing,
    /// Down, and a set-up hook failed or was cut short.
    Failed,
}

impl StackState {
    /// No service runs, and none is being started or stopped.
    pub fn is_down(self) -> bool {
        matches!(self, Self::Down | Self::Installing | Self::Failed)
    }
}

/// By name, in the order that the profile declares them: the first is the main one. `==` ignores the order.
pub type Ports = IndexMap<String, u16>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub id: LaneId,
    pub title: String,
    pub slug: Slug,
    /// `<slug>.localhost`, with the id added if another lane had that name. It keeps the lanes' cookies apart.
    #[serde(default)]
    pub host: String,
    pub kind: Kind,
    pub cwd: PathBuf,
    /// The one that is checked out.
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
    pub fn url(&self, port: u16) -> String {
        format!("http://{}:{port}", self.host)
    }

    /// Such as `shop/fix-login`, which tells it from another repository's lane.
    pub fn full_name(&self) -> Option<String> {
        self.repository().map(|repository| format!("{repository}/{}", self.slug))
    }

    pub fn repository(&self) -> Option<String> {
        self.source_repo.as_deref().map(repository_name)
    }
}

/// `app` for `app/`, `app.git/` and `app/.bare/`.
pub fn repository_name(main: &Path) -> String {
    let mut names = main.iter().rev().map(|name| name.to_string_lossy());
    let name = names.find(|name| ![".git", ".bare", "/"].contains(&&**name)).unwrap_or("repo".into());
    // The path is printed, pasted and shown in prompts, so it holds nothing that a terminal would act on.
    let is_plain = |c: &char| if c.is_ascii() { !c.is_control() } else { c.is_alphanumeric() };
    name.strip_suffix(".git").unwrap_or(&name).chars().filter(is_plain).take(48).collect()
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
    /// A verb was left half done in it: what happened, and the way out.
    pub problem: Option<String>,
    /// Absent unless asked for, and for a lane that is no worktree.
    pub git: Option<GitCounts>,
    /// It comes with the counts, unless the lane has no base, or shares no history with it.
    pub progress: Option<Progress>,
    /// Why the counts that were asked for could not be made.
    pub git_error: Option<String>,
    /// The stages that it has passed through, oldest first. Only `show` gives them.
    pub stages: Option<Vec<Stage>>,
    /// Only `show` gives them.
    pub holdings: Option<Holdings>,
    /// What `runtime` gives as `last_error`. Only `show` gives it.
    pub stack_error: Option<crate::LastError>,
}

impl Listed {
    /// As a plain `list` gives it.
    pub fn new(lane: Lane, stack: StackState) -> Self {
        Self {
            lane,
            stack,
            problem: None,
            git: None,
            progress: None,
            git_error: None,
            stages: None,
            holdings: None,
            stack_error: None,
        }
    }
}

/// What a lane has beside its worktree and its stack.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Holdings {
    /// The branch that `reset` moves and `remove` may delete, whichever is checked out. An adopted lane has none.
    pub own_branch: Option<String>,
    /// The main SQL database.
    pub database: Option<String>,
    /// All of them, the main one first.
    pub databases: Vec<String>,
    pub redis_db: Option<u32>,
    pub agents: Vec<LiveAgent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LiveAgent {
    pub agent: Agent,
    pub status: Status,
    pub pid: Option<i32>,
}
