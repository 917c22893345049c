//! Everything in a worktree that a fresh checkout of its HEAD would not bring back.
//!
//! One inventory gives the counts, the fingerprint, the files to save and the files to discard, so they cannot
//! disagree.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::files::{self, Version};
use crate::git::index::Change;
use crate::git::with_nuls;
use crate::git::worktrees::Worktree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Dirty,
    Untracked,
    Ignored,
    /// Saved but not counted: the inside of a nested `.git`, a submodule's files, and a tracked file that was written
    /// since the checkout, whose bytes a filter or a line-end rule may hide from git.
    Unlisted,
    /// Copied, and neither counted nor discarded: an ignored file that git may come to overwrite.
    Spared,
}

pub struct File {
    pub path: PathBuf,
    pub class: Class,
    pub metadata: Metadata,
}

impl File {
    pub fn parts(&self) -> (&Path, &Metadata) {
        (&self.path, &self.metadata)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Submodule {
    pub path: PathBuf,
    /// Relative to the worktree's admin folder.
    pub clone: PathBuf,
}

/// What becomes of ignored files.
#[derive(Clone, Copy)]
pub enum Ignored<'a> {
    Discarded,
    /// They stay, and so does all at or under these paths, whether or not a rule still matches them.
    Kept(&'a BTreeSet<PathBuf>),
}

/// Paths are relative to the worktree.
#[derive(Default)]
pub struct Inventory {
    pub changes: Vec<Change>,
    pub files: Vec<File>,
    /// Folders that hold no tracked file, each before those inside it.
    pub folders: Vec<PathBuf>,
    /// Other folders that git would not leave so: they have another mode, or may be empty.
    pub odd_folders: Vec<PathBuf>,
    /// Tracked files that are not there.
    pub absent: Vec<PathBuf>,
    /// Ignored files and folders that were not looked into. When ignored files are discarded, only caches.
    pub kept: BTreeSet<PathBuf>,
    pub nested_repositories: Vec<PathBuf>,
    pub submodules: Vec<Submodule>,
    /// Sockets, pipes and devices, which cannot be saved.
    pub special: Vec<PathBuf>,
    /// Tracked files that git was told not to look at.
    pub flagged: Vec<PathBuf>,
    /// The objects that the index holds for paths with a staged change.
    pub staged_objects: BTreeSet<String>,
    /// A tracked file has another name, perhaps outside the worktree.
    pub has_hard_links: bool,
    /// A submodule is not filled from a clone of the worktree's, so its folder is among the `folders`.
    pub has_unfilled_submodules: bool,
    /// The index as it was read, if it held HEAD's tree and no other object.
    pub(super) index_of_head: Option<Version>,
}

impl Inventory {
    /// The index named no object beyond HEAD's, and has not been written since.
    pub fn index_holds_only_head(&self, admin_dir: &Path) -> bool {
        self.index_of_head.is_some() && self.index_of_head == Version::at(&admin_dir.join("index"))
    }

    pub fn is_in_submodule(&self, path: &Path) -> bool {
        self.submodules.iter().any(|submodule| path.starts_with(&submodule.path))
    }

    pub fn of_class(&self, class: Class) -> impl Iterator<Item = &File> {
        self.files.iter().filter(move |file| file.class == class)
    }

    /// Changes with any edit to a dirty or untracked file, and with none to an ignored one.
    pub fn digest(&self, hasher: &mut Sha256) {
        hasher.update(with_nuls(BTreeSet::from_iter(&self.nested_repositories)));
        self.digest_edits(hasher);
    }

    /// Of HEAD and the uncommitted work. It is the same however the inventory was taken, and whatever the base does.
    pub fn work_digest(&self, worktree: &Worktree) -> String {
        let mut hasher = Sha256::new_with_prefix(format!("{:?}", (&worktree.head, &worktree.branch)));
        self.digest_edits(&mut hasher);
        hex::encode(hasher.finalize())
    }

    fn digest_edits(&self, hasher: &mut Sha256) {
        for change in &self.changes {
            hasher.update([&change.state, change.path.as_os_str().as_bytes(), b"\0"].concat());
        }
        for File { path, metadata, .. } in self.of_class(Class::Dirty).chain(self.of_class(Class::Untracked)) {
            hasher.update([path.as_os_str().as_bytes(), b"\0"].concat());
            for fact in [
                metadata.size() as i64,
                metadata.mode().into(),
                files::modified_ns(metadata),
                files::changed_ns(metadata),
            ] {
                hasher.update(fact.to_le_bytes());
            }
        }
    }
}
