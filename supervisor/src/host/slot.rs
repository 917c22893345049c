//! The layout of a slot's folder.

use std::path::{Path, PathBuf};

use ccam_protocol::Root;

/// Where a slot's pid files and logs lie, out of reach of a reset.
pub struct SlotDir(PathBuf);

impl SlotDir {
    pub fn of(root: &Root, slot: u16) -> Self {
        Self(root.state_dir().join(format!("lane{slot}")))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn run(&self) -> PathBuf {
        self.0.join("run")
    }

    pub fn runs(&self) -> PathBuf {
        self.0.join("runs")
    }

    pub fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.logs().join(format!("{name}.log"))
    }

    pub fn last_error(&self) -> PathBuf {
        self.0.join("last-error.json")
    }
}
