//! Changes a record after it was written, since hooks and other programs go on writing in the lane.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use ccam_protocol::UndoId;
use ccam_state::Summary;
use walkdir::WalkDir;

use super::mirror::{Mirror, Sharing};
use super::record::{ADMIN, FILES, FLUSHED, KEPT, LATER, Saved};
use crate::failure::{Context, Result, if_present};
use crate::git::checkout;
use crate::host::Host;
use crate::watcher::Tree;
use crate::{files, process};

/// Which of the files that are added to a record go into `later/`.
#[derive(Clone, Copy)]
pub enum Later {
    None,
    /// Those that would replace a saved one, unless they have only grown.
    Replacements,
    All,
}

/// Copies the files that the record lacks, or has with other content, from the worktree at `top`.
pub fn add<'a>(
    saved: &Saved,
    top: &Path,
    found: impl Iterator<Item = (&'a Path, &'a Metadata)>,
    later: Later,
) -> Result<()> {
    let (saved_files, later_files) = (saved.folder.join(FILES), saved.folder.join(LATER));
    let mut to_files = Mirror::new(top, &saved_files, Sharing::Never);
    let mut to_later = Mirror::new(top, &later_files, Sharing::Never);
    let is_taken = |path: &Path| {
        let mut found = path.ancestors().filter_map(|it| Some((it, saved_files.join(it).symlink_metadata().ok()?)));
        found.any(|(it, metadata)| it == path || !metadata.is_dir())
    };
    let mut added = BTreeSet::new();
    for (path, metadata) in found.filter(|(path, metadata)| !saved.holds(top, path, metadata)) {
        let has_older_companion = || files::companions(path).any(|it| !added.contains(&it) && is_taken(&it));
        let goes_to_later = match later {
            Later::None => false,
            _ if saved.has_content_of(top, path, metadata) => continue,
            Later::Replacements => (is_taken(path) || has_older_companion()) && !saved.has_grown(top, path),
            Later::All => true,
        };
        if goes_to_later {
            files::create_private_dir(&later_files)?;
            to_later.copy(path, metadata)?;
        } else {
            to_files.copy(path, metadata)?;
            added.insert(path.to_owned());
        }
        files::remove_file(&saved.folder.join(FLUSHED))?;
    }
    to_files.finish()
}

/// Adds what has been written in the worktree at `top` since it was counted. An editor or a program that we did not
/// start goes on writing while a lane is saved.
pub fn catch_up(host: &Host, id: UndoId, top: &Path) -> Result<()> {
    let saved = Saved::open(&host.root, id)?;
    if host.watcher.is_quiet(&Tree::Counted(saved.manifest.record.lane.id)) {
        return Ok(());
    }
    let later = if saved.manifest.precedes_hook { Later::Replacements } else { Later::None };
    let written = written_since_checkout(&saved, top)?;
    add(&saved, top, written.iter().map(|(path, metadata)| (path.as_path(), metadata)), later)
}

/// The same for a worktree in the trash, which is about to be deleted. False if a program is still writing there.
pub fn catch_up_with_trash(saved: &Saved, top: &Path) -> Result<bool> {
    let written = written_since_checkout(saved, top)?;
    if written.iter().any(|(path, _)| process::is_open_for_writing(&top.join(path)) == Some(true)) {
        return Ok(false);
    }
    add(saved, top, written.iter().map(|(path, metadata)| (path.as_path(), metadata)), Later::All).map(|()| true)
}

fn written_since_checkout(saved: &Saved, top: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    let checked_out_at = checkout::stamped_at(&saved.folder.join(ADMIN))?;
    let skipped: BTreeSet<_> = saved.paths(KEPT)?.iter().map(|path| top.join(path)).chain([top.join(".git")]).collect();
    let walk = WalkDir::new(top).follow_root_links(false).into_iter();
    let mut written = Vec::new();
    for entry in walk.filter_entry(|it| !skipped.contains(it.path())) {
        let found =
            entry.map_err(Into::into).and_then(|entry| Ok((entry.path().symlink_metadata()?, entry.into_path())));
        let Some((metadata, full)) = if_present(found).at("read", top)? else { continue };
        if (metadata.is_file() || metadata.is_symlink()) && files::changed_ns(&metadata) >= checked_out_at {
            written.push((full.strip_prefix(top).unwrap_or(&full).into(), metadata));
        }
    }
    Ok(written)
}

/// Takes out the copies of ignored files that stayed in the lane unharmed, so that `undo` leaves those as they then are.
/// Returns the rest. The files in `needed` were saved for another reason.
pub fn drop_unharmed(saved: &Saved, top: &Path, needed: &BTreeSet<PathBuf>) -> Result<Vec<PathBuf>> {
    let saved_files = saved.folder.join(FILES);
    let (mut harmed, mut unharmed) = (BTreeSet::new(), Vec::new());
    for kept in saved.paths(KEPT)? {
        let walk = WalkDir::new(saved_files.join(kept)).follow_root_links(false).contents_first(true);
        for entry in walk.into_iter().flatten() {
            let path = entry.path().strip_prefix(&saved_files).unwrap_or(entry.path()).to_owned();
            let is_intact = |now: &Metadata| match entry.file_type().is_dir() {
                true => now.is_dir(),
                false => saved.has_content_of(top, &path, now) || saved.has_grown(top, &path),
            };
            if needed.contains(&path) {
                continue;
            } else if files::lstat(&top.join(&path))?.is_some_and(|now| is_intact(&now)) {
                unharmed.push(path);
            } else if !entry.file_type().is_dir() {
                harmed.insert(path);
            }
        }
    }
    for path in unharmed.iter().filter(|path| !files::companions(path).any(|other| harmed.contains(&other))) {
        // A folder that still holds a file stays. So does a file in a read-only folder, which costs only room.
        let _ = fs::remove_file(saved_files.join(path)).or_else(|_| fs::remove_dir(saved_files.join(path)));
    }
    Ok(harmed.into_iter().collect())
}

/// Brings the record's size up to date, along with any other `change`.
pub fn describe(host: &Host, saved: &Saved, change: impl FnOnce(Summary) -> Summary) -> Result<()> {
    let entries = WalkDir::new(&saved.folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let bytes = entries.filter_map(|entry| entry.metadata().ok()).map(|found| found.len()).sum();
    Ok(host.store.write(|tables| {
        let summary = tables.undo_record(saved.id)?.map(|(_, summary)| Summary { bytes, ..change(summary) });
        summary.map(|summary| tables.describe_undo_record(saved.id, &summary)).transpose().map(drop)
    })?)
}
