//! Shows by times of change that a worktree is as a scan found it, where the watcher cannot. It reads no folder, so it
//! takes a fraction of a scan's time: whatever is made, deleted or renamed changes the time of the folder that it is in.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::Checkout;
use super::inventory::Inventory;
use crate::failure::Result;
use crate::files;
use crate::git::index_file::Index;
use crate::host::counts::Scanned;

/// The untracked paths that the counts depend on: the folders that were read, and the files of git's rules.
pub fn untracked_inputs(inventory: &Inventory) -> Vec<PathBuf> {
    let files = inventory.files.iter().map(|file| &file.path).chain(&inventory.kept);
    let rules = files.filter(|path| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b".git")));
    rules.chain(&inventory.folders).cloned().collect()
}

/// The index must be the one that was scanned.
pub fn since(scanned: &Scanned, checkout: &Checkout) -> Result<bool> {
    let (Some(admin_dir), Ok(elapsed)) = (&checkout.admin_dir, scanned.began.elapsed()) else { return Ok(false) };
    // If the clock has been set back, a later change may have an earlier time.
    if elapsed + files::LONGEST_TICK < scanned.began_steadily.elapsed() {
        return Ok(false);
    }
    let limit = (scanned.began - files::LONGEST_TICK).duration_since(UNIX_EPOCH).unwrap_or_default();
    let is_older = |path: &Path| {
        files::lstat(&checkout.path.join(path)).is_ok_and(|found| {
            found.is_none_or(|found| {
                // Some disks keep only whole seconds.
                let rounding = Duration::from_secs((found.ctime_nsec() == 0).into());
                i128::from(files::changed_ns(&found)) < limit.saturating_sub(rounding).as_nanos() as i128
            })
        })
    };
    let index = Index::read(&checkout.git(), admin_dir)?;
    let mut previous: &[u8] = b"";
    let is_entry_older = |path: &Path, previous: &[u8]| {
        // The entries are sorted, so the folders that this one shares with the one before have been seen.
        let bytes = path.as_os_str().as_bytes();
        let shared = bytes.iter().zip(previous).take_while(|(a, b)| a == b).count();
        path.ancestors().take_while(|it| it.as_os_str().len() >= shared.max(1)).all(is_older)
    };
    Ok(is_older(Path::new(""))
        && scanned.untracked_inputs.iter().all(|path| is_older(path))
        && index
            .entries()
            .all(|it| is_entry_older(it.path, std::mem::replace(&mut previous, it.path.as_os_str().as_bytes()))))
}
