//! A folder for the objects that git makes while we only look, so that nothing is left in the repository.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tempfile::TempDir;

use super::Git;
use crate::failure::{Context, Result};
use crate::files;

/// It is deleted when it is dropped.
pub struct ObjectsApart(TempDir);

impl ObjectsApart {
    /// Git finds the objects of the repository at `git_dir` through it, and those of `others`.
    pub fn new<'a>(place: &Path, git_dir: &Path, others: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        files::create_private_dir(place)?;
        let folder = tempfile::tempdir_in(place).at("make a folder in", place)?;
        let stores = std::iter::once(git_dir.join("objects")).chain(others.into_iter().map(|it| it.path().into()));
        let lines: Vec<u8> = stores.flat_map(|store| [store.as_os_str().as_bytes(), b"\n"].concat()).collect();
        let list = folder.path().join("info/alternates");
        files::create_private_dir(&folder.path().join("info"))?;
        std::fs::write(&list, lines).at("write", &list)?;
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Git that writes its objects here. So does Git LFS, which keeps a copy of each file that passes through it.
    pub fn git(&self, git: &Git) -> Git {
        let settings = [format!("lfs.storage={}", self.path().join("lfs").display()), "core.compression=0".into()];
        git.with("GIT_OBJECT_DIRECTORY", self.path()).configured(settings)
    }
}
