//! Takes a worktree from one content to another, and discards nothing: git refuses if a file that must change is
//! neither as it was nor as it will be. So it is safe to repeat.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error};
use ccam_state::Trees;

use super::content::{self, IndexCopy, LargeFiles};
use super::take_inventory::first_in_the_way;
use super::{Checkout, Destroyable};
use crate::failure::Result;
use crate::fault;
use crate::files::named;
use crate::git::trees::{self, Change};
use crate::git::{checkout, index};

pub fn in_lane(lane: &Destroyable, from: &Trees, to: &Trees, large: LargeFiles) -> Result<()> {
    carry(lane.checkout(), from, to, large)
}

pub(super) fn carry(checkout: &Checkout, from: &Trees, to: &Trees, large: LargeFiles) -> Result<()> {
    let git = checkout.git();
    // With nothing uncommitted to keep out of the index, it can move along with the files.
    if from.index == from.files && to.index == to.files {
        check_way_is_clear(&checkout.path, &trees::changes(&git, &IndexCopy::of(&git, checkout)?.tree()?, &to.files)?)?;
        index::refresh(&git)?;
        checkout::advance(&git, &from.files, &to.files)?;
        return fault::checkpoint("carry:index");
    }
    let files = IndexCopy::of(&git, checkout)?.add(&content::uncommitted(&content::scan(checkout)?), large)?;
    check_way_is_clear(&checkout.path, &trees::changes(&git, &files.tree()?, &to.files)?)?;
    index::refresh(&files.git)?;
    checkout::advance(&files.git, &from.files, &to.files)?;
    fault::checkpoint("carry:files")?;

    git.run(["read-tree", "-i", "-m", &from.index, &to.index]).done()?;
    if checkout.admin_dir.as_ref().is_some_and(|dir| dir.join("info/sparse-checkout").exists()) {
        // It marks the new files that lie outside the patterns, and fails where those are turned off.
        let _ = git.run(["sparse-checkout", "reapply"]).done();
    }
    fault::checkpoint("carry:index")?;
    index::refresh(&git)
}

/// Git would overwrite an ignored file without a word.
pub fn check_way_is_clear(top: &Path, changes: &[Change]) -> Result<()> {
    match &in_the_way(top, changes)?[..] {
        [] => Ok(()),
        paths => Err(would_overwrite(top, paths)),
    }
}

pub fn would_overwrite(top: &Path, paths: &[PathBuf]) -> Error {
    Error::new(Code::Blocked, format!("{} in {} would be overwritten", named(paths.iter()), top.display()))
        .hint("commit that, or move it aside, and try again")
}

/// Those of the paths that `changes` adds at which something lies that it does not delete.
pub(super) fn in_the_way(top: &Path, changes: &[Change]) -> Result<Vec<PathBuf>> {
    // On a disk that ignores case, a file that is renamed only in case is in its own way.
    let folded = |path: &Path| path.to_string_lossy().to_lowercase();
    let of_status = |status| changes.iter().filter(move |change| change.status == status).map(|change| &change.path);
    let leaving: HashSet<_> = of_status(b'D').map(|path| folded(path)).collect();
    let mut found = Vec::new();
    for path in of_status(b'A') {
        let Some(obstacle) = first_in_the_way(top, path)? else { continue };
        let stays = |entry: walkdir::DirEntry| {
            !entry.file_type().is_dir() && !leaving.contains(&folded(entry.path().strip_prefix(top).unwrap_or(path)))
        };
        let mut entries = walkdir::WalkDir::new(top.join(obstacle)).follow_root_links(false).into_iter();
        if entries.any(|entry| entry.map_or(true, stays)) {
            found.push(path.clone());
        }
    }
    Ok(found)
}
