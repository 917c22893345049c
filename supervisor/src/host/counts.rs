//! The counts that `list --git` last gave for each lane.

use std::collections::HashMap;
use std::sync::Arc;

use ccam_protocol::LaneId;
use parking_lot::Mutex;

#[derive(Default)]
pub struct Counts(Mutex<HashMap<LaneId, Arc<Mutex<Remembered>>>>);

/// Each count, beside a description of all that it depends on but the worktree's files.
#[derive(Default)]
pub struct Remembered {
    pub files: Option<(String, u64, u64)>,
    pub commits: Option<(String, u64)>,
}

impl Counts {
    pub fn of(&self, lane: LaneId) -> Arc<Mutex<Remembered>> {
        self.0.lock().entry(lane).or_default().clone()
    }

    pub fn forget(&self, lane: LaneId) {
        self.0.lock().remove(&lane);
    }
}
