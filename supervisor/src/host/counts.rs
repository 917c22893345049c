//! The counts that `list --git` last gave for each lane.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use ccam_protocol::LaneId;
use parking_lot::Mutex;

#[derive(Default)]
pub struct Counts(Mutex<HashMap<LaneId, Arc<Mutex<Remembered>>>>);

/// Each count, beside a description of all that it depends on but the worktree's files.
#[derive(Default)]
pub struct Remembered {
    pub files: Option<(String, u64, u64)>,
    pub commits: Option<(String, u64)>,
    /// For a lane that the watcher cannot vouch for.
    pub scanned: Option<Scanned>,
}

pub struct Scanned {
    pub began: SystemTime,
    /// The same moment, on a clock that cannot be set.
    pub began_steadily: Instant,
    pub untracked_inputs: Vec<PathBuf>,
}

impl Counts {
    pub fn of(&self, lane: LaneId) -> Arc<Mutex<Remembered>> {
        self.0.lock().entry(lane).or_default().clone()
    }

    pub fn forget(&self, lane: LaneId) {
        self.0.lock().remove(&lane);
    }
}
