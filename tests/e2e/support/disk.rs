//! A disk that ignores case, as a Mac's does.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::is_met_or_left_out;

/// It is unmounted when this is dropped, and its program then exits.
pub struct DiskIgnoringCase(pub PathBuf);

impl DiskIgnoringCase {
    pub fn mount_in(folder: &Path) -> Option<Self> {
        let [backing, point] = ["backing", "disk"].map(|name| folder.join(name));
        [&backing, &point].iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        let mut mount = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/mount-ignoring-case.py"));
        let is_mounted = mount.args([&backing, &point]).output().is_ok_and(|output| output.status.success());
        is_met_or_left_out(is_mounted, "a test on a disk that ignores case", "FUSE and python3-fusepy")
            .then(|| Self(point))
    }
}

impl Drop for DiskIgnoringCase {
    fn drop(&mut self) {
        let _ = Command::new("fusermount").arg("-uz").arg(&self.0).status();
    }
}
