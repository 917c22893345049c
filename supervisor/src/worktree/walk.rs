//! Compares the folders that hold tracked files with the index.

use std::ffi::OsStr;
use std::fs::{DirEntry, Metadata, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::failure::{Context, Result, if_present};
use crate::git::index_file::{Entry, Index};
use crate::{files, parallel};

/// Enough to be worth a thread.
const FOLDERS_IN_A_BATCH: usize = 16;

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
    /// Tracked files that the checkout did not write, or that have changed since.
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

/// For each folder, the names of the entries that lie directly in it, in order.
type Folders<'a> = HashMap<&'a OsStr, Vec<(&'a OsStr, Entry<'a>)>>;

pub fn walk_tracked(
    root: &Path,
    index: &Index,
    checked_out_at: i64,
    is_sparse: bool,
    watch: Option<Watch>,
) -> Result<Walked> {
    let usual_mode = root.metadata().at("examine", root)?.permissions();
    let mut walk = Walk { root, usual_mode, unvisited: by_folder(index), checked_out_at, is_sparse, watch };
    let (mut walked, mut level) = (Walked::default(), vec![PathBuf::new()]);
    while !level.is_empty() {
        let batches: Vec<_> = level.chunks(FOLDERS_IN_A_BATCH).collect();
        let mut next = Vec::new();
        for found in parallel::map(&batches, |batch| walk.visit(batch)) {
            let (found, inner) = found?;
            walked.touched.extend(found.touched);
            walked.doubtful.extend(found.doubtful);
            walked.loose.extend(found.loose);
            walked.absent.extend(found.absent);
            walked.flagged.extend(found.flagged);
            walked.submodules.extend(found.submodules);
            walked.odd_folders.extend(found.odd_folders);
            walked.has_hard_links |= found.has_hard_links;
            next.extend(inner);
        }
        for folder in std::mem::replace(&mut level, next) {
            walk.unvisited.remove(folder.as_os_str());
        }
    }
    walk.unvisited.values().flatten().for_each(|(_, entry)| walk.note_absent(entry, &mut walked));
    Ok(walked)
}

fn by_folder(index: &Index) -> Folders<'_> {
    let mut folders = Folders::default();
    for entry in index.entries() {
        let (mut folder, name) = split_last(entry.path.as_os_str());
        let entries = folders.entry(folder).or_default();
        let is_new = entries.is_empty();
        if entries.last().is_none_or(|(other_side, _)| *other_side != name) {
            entries.push((name, entry));
        }
        while is_new && !folder.is_empty() {
            folder = split_last(folder).0;
            folders.entry(folder).or_default();
        }
    }
    folders
}

/// The index holds plain paths, so this can be far quicker than [`Path::parent`].
fn split_last(path: &OsStr) -> (&OsStr, &OsStr) {
    let mut parts = path.as_bytes().rsplitn(2, |byte| *byte == b'/').map(OsStr::from_bytes);
    let name = parts.next().unwrap_or_default();
    (parts.next().unwrap_or_default(), name)
}

struct Walk<'a> {
    root: &'a Path,
    usual_mode: Permissions,
    unvisited: Folders<'a>,
    checked_out_at: i64,
    is_sparse: bool,
    watch: Option<Watch<'a>>,
}

impl Walk<'_> {
    /// What lies directly in these folders, and those among it that hold tracked files.
    fn visit(&self, batch: &[PathBuf]) -> Result<(Walked, Vec<PathBuf>)> {
        let (mut walked, mut inner) = (Walked::default(), Vec::new());
        for folder in batch {
            let tracked = self.unvisited.get(folder.as_os_str()).map_or(&[][..], Vec::as_slice);
            let (mut is_seen, mut is_empty) = (vec![false; tracked.len()], true);
            for child in read_folder(self.root, folder, self.watch)? {
                is_empty = false;
                let child = child?;
                let (name, is_folder) = (child.file_name(), child.file_type().is_ok_and(|kind| kind.is_dir()));
                let place = tracked.binary_search_by_key(&name.as_os_str(), |(name, _)| name).ok();
                if let Some(place) = place.filter(|place| tracked[*place].1.is_submodule() == is_folder) {
                    is_seen[place] = true;
                    self.note_tracked(&tracked[place].1, &child, &mut walked)?;
                    continue;
                }
                let path = folder.join(name);
                let Some(metadata) = examine(&child)?.filter(|_| path.as_os_str() != ".git") else { continue };
                if !is_folder || !self.unvisited.contains_key(path.as_os_str()) {
                    walked.loose.push(Loose { path, metadata, in_cache: false });
                    continue;
                }
                if metadata.permissions() != self.usual_mode || metadata.permissions().readonly() {
                    walked.odd_folders.push(path.clone());
                }
                inner.push(path);
            }
            walked.odd_folders.extend(is_empty.then(|| folder.clone()));
            let unseen = tracked.iter().zip(is_seen).filter(|(_, is_seen)| !is_seen);
            unseen.for_each(|((_, entry), _)| self.note_absent(entry, &mut walked));
        }
        Ok((walked, inner))
    }

    fn note_tracked(&self, entry: &Entry, child: &DirEntry, walked: &mut Walked) -> Result<()> {
        let path = || entry.path.to_owned();
        if entry.is_submodule() {
            walked.submodules.push(path());
            return Ok(());
        }
        let found = examine(child)?;
        walked.flagged.extend(entry.is_flagged().then(path));
        walked.doubtful.extend((!found.as_ref().is_some_and(|file| entry.vouches_for(file))).then(path));
        walked.has_hard_links |= found.as_ref().is_some_and(|file| file.nlink() > 1);
        let touched =
            found.filter(|file| files::changed_ns(file) >= self.checked_out_at || entry.is_from_elsewhere(file));
        walked.touched.extend(touched.map(|metadata| (path(), metadata)));
        Ok(())
    }

    fn note_absent(&self, entry: &Entry, walked: &mut Walked) {
        if !(entry.skips_worktree() && self.is_sparse) {
            walked.flagged.extend(entry.is_flagged().then(|| entry.path.into()));
            walked.absent.push(entry.path.into());
        }
    }
}

pub fn read_folder(root: &Path, folder: &Path, watch: Option<Watch>) -> Result<impl Iterator<Item = Result<DirEntry>>> {
    let full = root.join(folder);
    watch.inspect(|watch| watch(&full));
    let entries = if_present(full.read_dir()).at("read", &full)?.into_iter().flatten();
    Ok(entries.map(move |entry| entry.at("read", &full)))
}

/// What vanishes while it is being listed was never there.
pub fn examine(child: &DirEntry) -> Result<Option<Metadata>> {
    if_present(child.metadata()).or_else(|cause| Err(cause).at("examine", &child.path()))
}
