//! What `list --git` last found in each lane.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Instant, SystemTime};

use ccam_protocol::LaneId;
use parking_lot::Mutex;

use crate::git::ObjectsApart;
use crate::git::base::Base;
use crate::git::standing::Standing;

/// The files in which two lanes conflict, if they do, by all that this depends on.
pub type Clashes = HashMap<(String, String), Option<Vec<PathBuf>>>;

#[derive(Default)]
pub struct Counts {
    lanes: Mutex<HashMap<LaneId, Arc<Mutex<Remembered>>>>,
    /// By the repository's git directory.
    pub clashes: Mutex<HashMap<PathBuf, Clashes>>,
}

/// A string beside a finding describes all that it depends on but the worktree's files.
#[derive(Default)]
pub struct Remembered {
    pub files: Option<(String, Arc<Uncommitted>)>,
    /// The number of unpushed commits, and the base.
    pub commits: Option<(String, u64, Option<Base>)>,
    /// For a lane that the watcher cannot vouch for.
    pub scanned: Option<Scanned>,
    /// With the scan that it was made from.
    pub content: Option<(Arc<Uncommitted>, Arc<Content>)>,
    pub standing: Option<(String, Option<Arc<Standing>>)>,
    pub outlook: Option<Arc<Outlook>>,
}

pub struct Scanned {
    pub began: SystemTime,
    /// The same moment, on a clock that cannot be set.
    pub began_steadily: Instant,
    pub untracked_inputs: Vec<PathBuf>,
}

/// How a worktree differs from its HEAD.
#[derive(Default)]
pub struct Uncommitted {
    pub dirty: u64,
    pub untracked: u64,
    /// The files whose content may not be the index's. Those of other repositories inside it are left out.
    pub written: Vec<PathBuf>,
    /// The tracked files that are gone.
    pub deleted: Vec<PathBuf>,
}

/// A lane's files as a tree, and the objects of it that the repository lacks.
pub struct Content {
    pub tree: String,
    pub is_committed: bool,
    pub objects: ObjectsApart,
}

/// What would come of merging a lane's content into its base.
pub struct Outlook {
    pub content: Arc<Content>,
    pub standing: Arc<Standing>,
    pub added: u64,
    pub deleted: u64,
    pub is_merged: bool,
    /// The files that conflict with the base, if it does conflict.
    pub conflicts: Option<Vec<PathBuf>>,
    /// The tree that the base would have; after a conflict, the lane's own.
    pub tree: String,
    /// The files that would change.
    pub paths: BTreeSet<PathBuf>,
    /// The folders that files would move out of. Git takes a new file in one of them for a conflict.
    pub vacated: BTreeSet<PathBuf>,
    /// Of those changes, with the content before and after. It stays the same while the base moves elsewhere.
    pub digest: String,
    /// That tree as a commit, once another lane has had to be merged with it.
    pub commit: OnceLock<String>,
}

impl Counts {
    pub fn of(&self, lane: LaneId) -> Arc<Mutex<Remembered>> {
        self.lanes.lock().entry(lane).or_default().clone()
    }

    pub fn forget(&self, lane: LaneId) {
        let forgotten = self.lanes.lock().remove(&lane);
        // Outside the lock, since this deletes files.
        drop(forgotten);
    }
}
