//! Disks that ignore case, as a Mac's does. There a file may go by another spelling than git has for it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// `top` is a worktree, and so holds a `.git`.
pub fn ignores_case(top: &Path) -> bool {
    top.join(".GIT").symlink_metadata().is_ok()
}

/// `path` as the folders under `top` list it. The part of it that does not exist stays as it is.
pub fn on_disk(top: &Path, path: &Path) -> PathBuf {
    let mut spelled = PathBuf::new();
    for part in path {
        let folder = top.join(&spelled);
        let listed = folder.join(part).symlink_metadata().ok().and_then(|wanted| {
            let is_it = |entry: &std::fs::DirEntry| entry.metadata().is_ok_and(|found| found.ino() == wanted.ino());
            let entries: Vec<_> = folder.read_dir().ok()?.flatten().collect();
            let exact = entries.iter().find(|entry| entry.file_name() == part);
            exact.or_else(|| entries.iter().find(|entry| is_it(entry))).map(|entry| entry.file_name())
        });
        spelled.push(listed.as_deref().unwrap_or(part));
    }
    spelled
}
