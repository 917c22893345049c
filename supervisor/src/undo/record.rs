//! The layout of an undo record, in `.state/undo/<id>/`:
//!
//! - `record.json`: the [`Manifest`]
//! - `files/`: the saved files, at their paths in the worktree
//! - `packs/`, `lfs/`: its commits and staged content, and what Git LFS holds for them
//! - `later/`: what took the place of a saved file after a hook had run, or in the trash. It is not restored
//! - `git/`: a copy of the worktree's admin folder: its index, rebase state and submodule clones
//! - `redis/`: the keys of the lane's main Redis database, and a folder for those of each other one
//! - `absent`, `kept`: NUL-separated paths of tracked files that were deleted, and of ignored ones that stayed
//! - `flushed`: present once the rest has been written out to the disk

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error, Root, Stage, UndoId, UndoRecord};
use ccam_state::{Record, Summary, UndoState};
use serde::{Deserialize, Serialize};

use crate::failure::{Context, Result};
use crate::git::{fields, to_path};
use crate::host::Host;
use crate::worktree::inventory::Submodule;

pub use crate::host::ours::undo_folder as folder;

pub const FORMAT: u32 = 1;
pub const MANIFEST: &str = "record.json";
pub const FILES: &str = "files";
pub const LATER: &str = "later";
pub const PACKS: &str = "packs";
pub const LFS: &str = "lfs";
pub const FLUSHED: &str = "flushed";
pub const ADMIN: &str = "git";
pub const ABSENT: &str = "absent";
pub const KEPT: &str = "kept";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// 0 if its objects are kept by [`keep_ref`], and [`FORMAT`] if they are in packs.
    #[serde(default)]
    pub format: u32,
    pub record: Record,
    pub stages: Vec<Stage>,
    /// The commit that the saved files lie over: HEAD, or an empty one if HEAD had none.
    pub start: String,
    pub head: Option<String>,
    /// The branch that HEAD was on, which need not be the lane's.
    pub head_branch: Option<String>,
    /// Where the lane's own branch was.
    pub tip: Option<String>,
    pub branch_config: Vec<(String, String)>,
    /// The commits and staged content that the lane had.
    pub objects: Vec<String>,
    pub submodules: Vec<Submodule>,
    /// The commit of the lane's base, by which its repository is recognised after a move.
    #[serde(default)]
    pub base: Option<String>,
    /// It was made before a hook ran, so its files are not to be replaced by newer ones.
    #[serde(default)]
    pub precedes_hook: bool,
}

/// Where a record from version 0.2.0 or earlier keeps its commits and staged content, in place of packs.
pub fn keep_ref(root: &Root, id: UndoId) -> String {
    format!("refs/ccam/undo/{}/{id}", root.tag())
}

pub struct Saved {
    pub id: UndoId,
    pub folder: PathBuf,
    pub manifest: Manifest,
}

impl Saved {
    pub fn open(root: &Root, id: UndoId) -> Result<Self> {
        let folder = crate::host::Ours::undo_record(root, id)?.path().to_owned();
        let path = folder.join(MANIFEST);
        folder.join(FILES).metadata().at("read", &folder.join(FILES))?;
        let manifest = serde_json::from_slice(&std::fs::read(&path).at("read", &path)?).map_err(|cause| {
            Error::new(Code::State, format!("{} is damaged: {cause}", path.display()))
                .hint(format!("the saved files are in {}", folder.join(FILES).display()))
        })?;
        Ok(Self { id, folder, manifest })
    }

    pub fn has_later_files(&self) -> bool {
        self.folder.join(LATER).read_dir().is_ok_and(|mut entries| entries.next().is_some())
    }

    pub fn paths(&self, list: &str) -> Result<Vec<PathBuf>> {
        let path = self.folder.join(list);
        let names = std::fs::read(&path).at("read", &path)?;
        Ok(fields(&names)
            .map(|name| to_path(name).to_owned())
            .filter(|path| crate::files::stays_inside(path))
            .collect())
    }

    /// The paths of the worktree at `top` that restoring this record writes or deletes.
    pub fn claims(&self, top: &Path) -> Result<Vec<PathBuf>> {
        let (saved_files, mut claimed) = (self.folder.join(FILES), self.paths(ABSENT)?);
        for entry in walkdir::WalkDir::new(&saved_files).min_depth(1) {
            let entry = entry.at("read", &saved_files)?;
            let path = entry.path().strip_prefix(&saved_files).unwrap_or(entry.path());
            let is_there_already = || top.join(path).symlink_metadata().is_ok_and(|found| found.is_dir());
            if !entry.file_type().is_dir() || !is_there_already() {
                claimed.push(path.into());
            }
        }
        Ok(claimed)
    }

    /// The saved files that the worktree at `top` now lacks, or has with other content.
    pub fn altered(&self, top: &Path) -> Result<Vec<PathBuf>> {
        let (saved_files, mut altered) = (self.folder.join(FILES), Vec::new());
        for entry in walkdir::WalkDir::new(&saved_files).sort_by_file_name() {
            let entry = entry.at("read", &saved_files)?;
            let path = entry.path().strip_prefix(&saved_files).unwrap_or(entry.path());
            let is_intact = |now: Metadata| self.has_content_of(top, path, &now);
            if !entry.file_type().is_dir() && !top.join(path).symlink_metadata().is_ok_and(is_intact) {
                altered.push(path.into());
            }
        }
        Ok(altered)
    }

    /// As [`Self::holds`], but the file may have been written again.
    pub fn has_content_of(&self, top: &Path, path: &Path, metadata: &Metadata) -> bool {
        self.holds(top, path, metadata) || self.length_of(path) == Some(metadata.len()) && self.is_start_of(top, path)
    }

    /// Whether the file has only been added to, as a log is.
    pub fn has_grown(&self, top: &Path, path: &Path) -> bool {
        let stands_alone = || !crate::files::companions(path).any(|other| self.length_of(other.as_path()).is_some());
        self.length_of(path).is_some_and(|length| length > 0) && stands_alone() && self.is_start_of(top, path)
    }

    fn length_of(&self, path: &Path) -> Option<u64> {
        self.folder.join(FILES).join(path).symlink_metadata().ok().map(|found| found.len())
    }

    /// Whether the file at `path`, of the worktree at `top`, begins with all of this record's copy.
    fn is_start_of(&self, top: &Path, path: &Path) -> bool {
        let (ours, theirs) = (self.folder.join(FILES).join(path), top.join(path));
        let is_file = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_file());
        is_file(&ours) && is_file(&theirs) && begins_with(&theirs, &ours).unwrap_or(false)
    }

    /// Whether this record has the file at `path`, of the worktree at `top`, as it is now.
    pub fn holds(&self, top: &Path, path: &Path, metadata: &Metadata) -> bool {
        let ours = self.folder.join(FILES).join(path);
        if metadata.is_symlink() {
            return ours.read_link().is_ok_and(|content| top.join(path).read_link().ok() == Some(content));
        }
        let facts = |file: &Metadata| (file.len(), file.permissions(), crate::files::modified_ns(file));
        ours.symlink_metadata().is_ok_and(|saved| facts(&saved) == facts(metadata))
    }
}

fn begins_with(whole: &Path, start: &Path) -> io::Result<bool> {
    let (mut whole, mut start) = (BufReader::new(File::open(whole)?), BufReader::new(File::open(start)?));
    loop {
        let (left, right) = (whole.fill_buf()?, start.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(right.is_empty());
        }
        whole.consume(length);
        start.consume(length);
    }
}

/// How long the only copy of a commit is kept at least, as in git's reflog.
const LIFE_OF_COMMITS: i64 = 90 * 24 * 3600;

/// The records that can be restored, newest first.
pub fn list(host: &Host) -> Result<Vec<UndoRecord>> {
    let lifetime = host.lifetime()?;
    let describe = |(id, summary): (UndoId, Summary)| {
        let Summary { lane, slug, title, action, branch, head, counts, bytes, created_at, .. } = summary;
        let has_commits = counts.unpushed > 0 || summary.has_other_commits;
        let expires_at = created_at + if has_commits { lifetime.max(LIFE_OF_COMMITS) } else { lifetime };
        let path = folder(&host.root, id);
        UndoRecord { id, lane, slug, title, action, branch, head, counts, bytes, path, created_at, expires_at }
    };
    Ok(host.store.read(|tables| tables.undo_records(UndoState::Saved))?.into_iter().map(describe).collect())
}
