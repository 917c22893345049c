//! Compares the folders that hold tracked files with the index.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{DirEntry, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::failure::{Context, Result, if_present};
use crate::files;
use crate::git::index::{Entry, Index};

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
    let mut unseen: HashMap<&OsStr, &Entry> = entries.iter().map(|entry| (entry.path.as_os_str(), entry)).collect();
    let (mut walked, mut pending) = (Walked::default(), vec![PathBuf::new()]);
    while let Some(folder) = pending.pop() {
        let children = read_folder(root, &folder, watch)?;
        walked.odd_folders.extend(children.is_empty().then_some(folder));
        for (path, child) in children {
            let is_folder = child.file_type().is_ok_and(|kind| kind.is_dir());
            let entry = unseen.remove(path.as_os_str());
            let Some(entry) = entry.filter(|entry| entry.is_submodule == is_folder) else {
                unseen.extend(entry.map(|entry| (entry.path.as_os_str(), entry)));
                match examine(&child)?.filter(|_| path.as_os_str() != ".git") {
                    Some(metadata) if is_folder && folders.contains(path.as_os_str()) => {
                        if metadata.permissions() != usual_mode || metadata.permissions().readonly() {
                            walked.odd_folders.push(path.clone());
                        }
                        pending.push(path);
                    }
                    Some(metadata) => walked.loose.push(Loose { path, metadata, in_cache: false }),
                    None => {}
                }
                continue;
            };
            if entry.is_submodule {
                walked.submodules.push(path);
                continue;
            }
            if entry.skips_worktree || entry.assumed_unchanged {
                walked.flagged.push(path.clone());
            }
            if let Some(checked_out_at) = checked_out_at {
                let touched = examine(&child)?.filter(|metadata| files::changed_ns(metadata) >= checked_out_at);
                walked.touched.extend(touched.map(|metadata| (path, metadata)));
            }
        }
    }
    for entry in unseen.into_values().filter(|entry| !(entry.skips_worktree && is_sparse)) {
        walked.flagged.extend((entry.assumed_unchanged || entry.skips_worktree).then(|| entry.path.into()));
        walked.absent.push(entry.path.into());
    }
    Ok(walked)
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
