//! A worktree's files as one of git's trees, made through a copy of its index.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Checkout;
use super::inventory::{Class, Inventory};
use crate::failure::{Result, internal};
use crate::files;
use crate::git::index_file::Scratch;
use crate::git::{Git, index, with_nuls};
use crate::host::counts::Uncommitted;

/// Copying a larger file at each look would make every look slow.
const LARGEST_COPIED: u64 = 32 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum LargeFiles {
    Copied,
    /// A few bytes that change with the file take its place.
    StoodInFor,
}

pub fn uncommitted(inventory: &Inventory) -> Uncommitted {
    let is_ours = |path: &&PathBuf| {
        let submodules = inventory.submodules.iter().map(|submodule| &submodule.path);
        !submodules.chain(&inventory.nested_repositories).any(|inner| path.starts_with(inner) && *path != inner)
    };
    let absent: HashSet<_> = inventory.absent.iter().collect();
    // A file that is deleted only in the index comes up again among the untracked ones, unless it is ignored.
    let changed = inventory.changes.iter().filter(|change| !change.is_staged_deletion()).map(|change| &change.path);
    let untracked = || inventory.of_class(Class::Untracked).map(|file| &file.path);
    let (deleted, mut written): (Vec<_>, Vec<_>) =
        changed.filter(is_ours).cloned().partition(|path| absent.contains(path));
    written.extend(untracked().filter(is_ours).cloned());
    Uncommitted { dirty: inventory.changes.len() as u64, untracked: untracked().count() as u64, written, deleted }
}

pub fn scan(checkout: &Checkout) -> Result<Inventory> {
    Inventory::for_counting(checkout, &|_| ())
}

/// A copy of a worktree's index.
pub struct IndexCopy {
    /// Git in the worktree, with this index.
    pub git: Git,
    _file: Scratch,
}

impl IndexCopy {
    /// `git` runs in the worktree, and says where the objects go.
    pub fn of(git: &Git, checkout: &Checkout) -> Result<Self> {
        let file = Scratch::of(checkout.admin_dir.as_deref().ok_or_else(|| internal("a worktree has no index"))?)?;
        Ok(Self { git: git.with("GIT_INDEX_FILE", &file.path()), _file: file })
    }

    /// Stages all of it.
    pub fn add(self, work: &Uncommitted, large: LargeFiles) -> Result<Self> {
        index::forget(&self.git, work.deleted.iter().map(PathBuf::as_path))?;
        let update = || self.git.run(["update-index", "--add", "--replace", "-z"]).config(COPY_SETTINGS);
        let mut copied = Vec::new();
        for path in &work.written {
            match self.stand_in(path, large)? {
                Some(blob) => {
                    let entry = [b"100644 ", blob.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"].concat();
                    update().arg("--index-info").input(entry).done()?;
                }
                None => copied.push(path),
            }
        }
        if !copied.is_empty() {
            let update = update().args(["--remove", "--ignore-skip-worktree-entries", "--stdin"]);
            update.input(with_nuls(copied)).interruptible().done()?;
        }
        Ok(self)
    }

    fn stand_in(&self, path: &Path, large: LargeFiles) -> Result<Option<String>> {
        let found = files::lstat(&self.git.dir().join(path))?;
        let Some(file) = found.filter(|file| large == LargeFiles::StoodInFor && file.len() > LARGEST_COPIED) else {
            return Ok(None);
        };
        let facts = format!("\0{:?}", files::Version::of(&file));
        self.git.run(["hash-object", "-w", "--stdin"]).input(facts).text().map(Some)
    }

    pub fn tree(&self) -> Result<String> {
        self.git.run(["write-tree"]).config(COPY_SETTINGS).text()
    }
}

/// A copy is written whole, needs no checksum, and is no news to the user's hooks.
const COPY_SETTINGS: [&str; 4] =
    ["core.splitIndex=false", "index.skipHash=true", "core.hooksPath=/dev/null", "core.safecrlf=false"];
