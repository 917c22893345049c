//! Holds the daemon at a checkpoint, so that a test can act in the middle of a verb.

use std::path::PathBuf;

use super::{World, eventually, write};

/// The daemon goes on when this is dropped.
pub struct Pause(PathBuf);

impl World {
    /// The first call restarts the daemon.
    pub fn pause_at(&self, checkpoint: &str) -> Pause {
        let folder = self.home.join("pauses");
        if !folder.exists() {
            self.restart_with_fault(&format!("pause@{}", folder.display()));
        }
        write(folder.join(checkpoint), "");
        Pause(folder.join(checkpoint))
    }
}

impl Pause {
    pub fn has_arrived(&self) -> bool {
        !self.0.exists()
    }

    #[track_caller]
    pub fn await_arrival(&self) {
        eventually(&format!("the daemon is at {}", self.0.display()), || self.has_arrived());
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0).or_else(|_| std::fs::remove_file(self.0.with_added_extension("paused")));
    }
}
