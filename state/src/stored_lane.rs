//! A lane as the store has it. Clients get a view of it, which is [`ccam_protocol::Lane`].

use std::path::PathBuf;

use ccam_protocol::{Kind, LaneId, Ports, Slug, Status, Timestamp};
use serde::{Deserialize, Serialize};

/// Undo records hold it as JSON, so a field keeps its name there, and a new one needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredLane {
    pub id: LaneId,
    pub title: String,
    pub slug: Slug,
    #[serde(default)]
    pub host: String,
    pub kind: Kind,
    pub cwd: PathBuf,
    /// The only branch that a verb may move or delete, whichever is checked out. An adopted lane has none.
    #[serde(rename = "branch")]
    pub own_branch: Option<String>,
    /// The branch that an adopted lane was on then. It is shown only if its HEAD cannot be read.
    #[serde(skip)]
    pub adopted_on: Option<String>,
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

impl StoredLane {
    /// The store chooses its id and its host.
    pub fn new(title: &str, slug: &Slug, kind: Kind, cwd: PathBuf, created_at: Timestamp) -> Self {
        Self {
            id: LaneId(0),
            title: title.into(),
            slug: slug.clone(),
            host: String::new(),
            kind,
            cwd,
            own_branch: None,
            adopted_on: None,
            source_repo: None,
            base_branch: None,
            status: Status::Idle,
            stage: None,
            notes: None,
            slot: None,
            ports: Default::default(),
            created_at,
        }
    }

    /// `undo` has listed the lane again, and has yet to choose its branch.
    pub fn is_being_brought_back(&self) -> bool {
        self.kind == Kind::Managed && self.own_branch.is_none()
    }
}
