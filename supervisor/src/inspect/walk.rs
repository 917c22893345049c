//! Compares the folders that hold tracked files with the index.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{DirEntry, Metadata, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::failure::{Context, Result, if_present};
use crate::git::index::{Entry, Index};
use crate::{files, parallel};

/// Enough to be worth a thread.
const FOLDERS_IN_A_BATCH: usize = 32;

/// Is given each folder before it is read.
pub type Watch<'a> = &'a (dyn Fn(&Path) + Sync);

/// Something that git does not track.
pub struct Loose {
    pub path: PathBuf,
    pub metadata: Metadata,
    pub in_cache: bool,
}

#[derive(Default)]
pub struct Walked {
    /// Tracked files that changed since the checkout.
    pub touched: Vec<(PathBuf, Metadata)>,
    pub loose: Vec<Loose>,
    pub absent: Vec<PathBuf>,
    pub flagged: Vec<PathBuf>,
    pub submodules: Vec<PathBuf>,
    pub odd_folders: Vec<PathBuf>,
}

/// Without `checked_out_at` it finds no touched files, and so spares itself a look at each tracked one.
pub fn walk_tracked(
    root: &Path,
    index: &Index,
    checked_out_at: Option<i64>,
    is_sparse: bool,
    watch: Option<Watch>,
) -> Result<Walked> {
    let usual_mode = root.metadata().at("examine", root)?.permissions();
    let entries: Vec<Entry> = index.entries().collect();
    let mut folders: HashSet<&OsStr> = HashSet::new();
    for path in entries.iter().map(|entry| entry.path.as_os_str().as_bytes()) {
        let ends = (0..path.len()).rev().filter(|place| path[*place] == b'/');
        ends.take_while(|end| folders.insert(OsStr::from_bytes(&path[..*end]))).for_each(drop);
    }
    let tracked = entries.iter().map(|entry| (entry.path.as_os_str(), (entry, AtomicBool::new(false)))).collect();
    let walk = Walk { root, usual_mode, tracked, folders, checked_out_at, watch };
    let (mut walked, mut level) = (Walked::default(), vec![PathBuf::new()]);
    while !level.is_empty() {
        let batches: Vec<_> = level.chunks(FOLDERS_IN_A_BATCH).collect();
        let mut next = Vec::new();
        for found in parallel::map(&batches, |batch| walk.visit(batch)) {
            let (Walked { touched, loose, flagged, submodules, odd_folders, .. }, inner) = found?;
            walked.touched.extend(touched);
            walked.loose.extend(loose);
            walked.flagged.extend(flagged);
            walked.submodules.extend(submodules);
            walked.odd_folders.extend(odd_folders);
            next.extend(inner);
        }
        level = next;
    }
    let unseen = walk.tracked.values().filter(|(_, is_seen)| !is_seen.load(Relaxed)).map(|(entry, _)| entry);
    for entry in unseen.filter(|entry| !(entry.skips_worktree && is_sparse)) {
        walked.flagged.extend((entry.assumed_unchanged || entry.skips_worktree).then(|| entry.path.into()));
        walked.absent.push(entry.path.into());
    }
    Ok(walked)
}

struct Walk<'a> {
    root: &'a Path,
    usual_mode: Permissions,
    /// Each entry, and whether it has been seen.
    tracked: HashMap<&'a OsStr, (&'a Entry<'a>, AtomicBool)>,
    folders: HashSet<&'a OsStr>,
    checked_out_at: Option<i64>,
    watch: Option<Watch<'a>>,
}

impl Walk<'_> {
    /// What lies directly in these folders, and those among it that hold tracked files.
    fn visit(&self, batch: &[PathBuf]) -> Result<(Walked, Vec<PathBuf>)> {
        let (mut walked, mut inner) = (Walked::default(), Vec::new());
        for folder in batch {
            let children = read_folder(self.root, folder, self.watch)?;
            walked.odd_folders.extend(children.is_empty().then(|| folder.clone()));
            for (path, child) in children {
                let is_folder = child.file_type().is_ok_and(|kind| kind.is_dir());
                if let Some((entry, is_seen)) =
                    self.tracked.get(path.as_os_str()).filter(|(it, _)| it.is_submodule == is_folder)
                {
                    is_seen.store(true, Relaxed);
                    self.note_tracked(path, entry, &child, &mut walked)?;
                } else if let Some(metadata) = examine(&child)?.filter(|_| path.as_os_str() != ".git") {
                    if !is_folder || !self.folders.contains(path.as_os_str()) {
                        walked.loose.push(Loose { path, metadata, in_cache: false });
                        continue;
                    }
                    if metadata.permissions() != self.usual_mode || metadata.permissions().readonly() {
                        walked.odd_folders.push(path.clone());
                    }
                    inner.push(path);
                }
            }
        }
        Ok((walked, inner))
    }

    fn note_tracked(&self, path: PathBuf, entry: &Entry, child: &DirEntry, walked: &mut Walked) -> Result<()> {
        if entry.is_submodule {
            walked.submodules.push(path);
            return Ok(());
        }
        if entry.skips_worktree || entry.assumed_unchanged {
            walked.flagged.push(path.clone());
        }
        if let Some(checked_out_at) = self.checked_out_at {
            let touched = examine(child)?.filter(|metadata| files::changed_ns(metadata) >= checked_out_at);
            walked.touched.extend(touched.map(|metadata| (path, metadata)));
        }
        Ok(())
    }
}

/// Each child, with its path below `root`.
pub fn read_folder(root: &Path, folder: &Path, watch: Option<Watch>) -> Result<Vec<(PathBuf, DirEntry)>> {
    let full = root.join(folder);
    watch.inspect(|watch| watch(&full));
    let entries = if_present(full.read_dir()).at("read", &full)?.into_iter().flatten();
    entries.map(|entry| entry.map(|entry| (folder.join(entry.file_name()), entry)).at("read", &full)).collect()
}

/// What vanishes while it is being listed was never there.
pub fn examine(child: &DirEntry) -> Result<Option<Metadata>> {
    if_present(child.metadata()).or_else(|cause| Err(cause).at("examine", &child.path()))
}
