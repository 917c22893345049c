//! Compares the folders that hold tracked files with the index.

use std::ffi::OsStr;
use std::fs::{DirEntry, Metadata, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::{HashMap, HashSet};

use crate::failure::{Context, Result, if_present};
use crate::git::index_file::{Entry, Index};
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
    /// Tracked files that the index cannot vouch for.
    pub doubtful: Vec<PathBuf>,
    pub loose: Vec<Loose>,
    pub absent: Vec<PathBuf>,
    pub flagged: Vec<PathBuf>,
    pub submodules: Vec<PathBuf>,
    pub odd_folders: Vec<PathBuf>,
    pub has_hard_links: bool,
}

pub fn walk_tracked(
    root: &Path,
    index: &Index,
    checked_out_at: i64,
    is_sparse: bool,
    watch: Option<Watch>,
) -> Result<Walked> {
    let usual_mode = root.metadata().at("examine", root)?.permissions();
    let mut folders: HashSet<&OsStr> = HashSet::default();
    for path in index.entries().map(|entry| entry.path.as_os_str().as_bytes()) {
        let ends = (0..path.len()).rev().filter(|place| path[*place] == b'/');
        ends.take_while(|end| folders.insert(OsStr::from_bytes(&path[..*end]))).for_each(drop);
    }
    let tracked = index.entries().map(|entry| (entry.path.as_os_str(), (entry, AtomicBool::new(false)))).collect();
    let walk = Walk { root, usual_mode, tracked, folders, checked_out_at, watch };
    let (mut walked, mut level) = (Walked::default(), vec![PathBuf::new()]);
    while !level.is_empty() {
        let batches: Vec<_> = level.chunks(FOLDERS_IN_A_BATCH).collect();
        let mut next = Vec::new();
        for found in parallel::map(&batches, |batch| walk.visit(batch)) {
            let (found, inner) = found?;
            walked.touched.extend(found.touched);
            walked.doubtful.extend(found.doubtful);
            walked.loose.extend(found.loose);
            walked.flagged.extend(found.flagged);
            walked.submodules.extend(found.submodules);
            walked.odd_folders.extend(found.odd_folders);
            walked.has_hard_links |= found.has_hard_links;
            next.extend(inner);
        }
        level = next;
    }
    let unseen = walk.tracked.values().filter(|(_, is_seen)| !is_seen.load(Relaxed)).map(|(entry, _)| entry);
    for entry in unseen.filter(|entry| !(entry.skips_worktree() && is_sparse)) {
        walked.flagged.extend(entry.is_flagged().then(|| entry.path.into()));
        walked.absent.push(entry.path.into());
    }
    Ok(walked)
}

struct Walk<'a> {
    root: &'a Path,
    usual_mode: Permissions,
    /// Each entry, and whether it has been seen.
    tracked: HashMap<&'a OsStr, (Entry<'a>, AtomicBool)>,
    folders: HashSet<&'a OsStr>,
    checked_out_at: i64,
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
                    self.tracked.get(path.as_os_str()).filter(|(it, _)| it.is_submodule() == is_folder)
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
        if entry.is_submodule() {
            walked.submodules.push(path);
            return Ok(());
        }
        let found = examine(child)?;
        walked.flagged.extend(entry.is_flagged().then(|| path.clone()));
        walked.doubtful.extend((!found.as_ref().is_some_and(|file| entry.vouches_for(file))).then(|| path.clone()));
        walked.has_hard_links |= found.as_ref().is_some_and(|file| file.nlink() > 1);
        let touched = found.filter(|file| files::changed_ns(file) >= self.checked_out_at);
        walked.touched.extend(touched.map(|metadata| (path, metadata)));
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
