//! Reproduces files under another folder, with their modes and times. A hard link makes that instant at any size.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::failure::{Context, Result, if_present};
use crate::files;
use crate::host::ours::{delete_tree, make_writable};

#[derive(Clone, Copy)]
pub enum Sharing {
    /// The original is about to go, so a link is as good as a copy, unless the file has another name or a writer.
    OriginalGoes,
    /// The original is ours, and about to go.
    Always,
    /// The original lives on, and git may write to it in place. Only objects never change.
    GitObjectsOnly,
    /// A hook is about to run, and may write to either in place.
    Never,
}

pub struct Mirror<'a> {
    from: &'a Path,
    to: &'a Path,
    sharing: Sharing,
    folders: BTreeSet<PathBuf>,
}

impl<'a> Mirror<'a> {
    /// `to` must exist. Whatever lies in the way under it is replaced.
    pub fn new(from: &'a Path, to: &'a Path, sharing: Sharing) -> Self {
        Self { from, to, sharing, folders: BTreeSet::new() }
    }

    pub fn folder(&mut self, path: &Path) -> Result<()> {
        let Some(parent) = path.parent().filter(|_| !self.folders.contains(path)) else { return Ok(()) };
        self.folder(parent)?;
        let target = self.to.join(path);
        if files::lstat(&target)?.is_some_and(|found| found.is_dir()) {
            make_writable(&target);
        } else {
            files::remove_file(&target)?;
            fs::create_dir(&target).at("create", &target)?;
        }
        self.folders.insert(path.into());
        Ok(())
    }

    pub fn file(&mut self, path: &Path, metadata: &Metadata) -> Result<()> {
        let may_link = match self.sharing {
            Sharing::OriginalGoes => {
                metadata.nlink() == 1 && crate::process::is_open_for_writing(&self.from.join(path)) != Some(true)
            }
            Sharing::Always => true,
            Sharing::Never => false,
            Sharing::GitObjectsOnly => {
                path.iter().any(|part| part == "objects") && !path.iter().any(|part| part == "logs")
            }
        };
        self.reproduce(path, metadata, may_link)
    }

    /// For a file that may live on, whatever the others do.
    pub fn copy(&mut self, path: &Path, metadata: &Metadata) -> Result<()> {
        self.reproduce(path, metadata, false)
    }

    /// A file that has vanished since it was listed is left out.
    fn reproduce(&mut self, path: &Path, metadata: &Metadata, may_link: bool) -> Result<()> {
        self.folder(path.parent().unwrap_or(Path::new("")))?;
        let (source, target) = (self.from.join(path), self.to.join(path));
        delete_tree(&target)?;
        let outcome = if metadata.is_symlink() {
            fs::read_link(&source).and_then(|content| symlink(content, &target))
        } else if may_link && fs::hard_link(&source, &target).is_ok() {
            Ok(())
        } else {
            copy(&source, &target, metadata)
        };
        if outcome.is_err() && files::lstat(&source)?.is_none() { Ok(()) } else { outcome.at("copy", &source) }
    }

    /// Everything at `path` that is a file, link or folder and that `is_wanted`. Returns its size.
    pub fn tree(&mut self, path: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<u64> {
        let (from, mut bytes) = (self.from, 0);
        let relative = |full: &Path| full.strip_prefix(from).unwrap_or(full).to_owned();
        let start: PathBuf = from.join(path).components().collect();
        for entry in
            WalkDir::new(&start).follow_root_links(false).into_iter().filter_entry(|it| is_wanted(&relative(it.path())))
        {
            let found = entry.map_err(Into::into).and_then(|entry| Ok((entry.path().symlink_metadata()?, entry)));
            let Some((metadata, entry)) = if_present(found).at("read", &start)? else { continue };
            if metadata.is_dir() {
                self.folder(&relative(entry.path()))?;
            } else if metadata.is_file() || metadata.is_symlink() {
                self.file(&relative(entry.path()), &metadata)?;
                bytes += metadata.len();
            }
        }
        Ok(bytes)
    }

    /// Gives the folders their modes, last, since a mode may forbid writing.
    pub fn finish(self) -> Result<()> {
        for folder in self.folders.iter().rev() {
            if let Some(original) = files::lstat(&self.from.join(folder))?.filter(Metadata::is_dir) {
                let target = self.to.join(folder);
                fs::set_permissions(&target, original.permissions()).at("set the mode of", &target)?;
            }
        }
        Ok(())
    }
}

fn copy(source: &Path, target: &Path, metadata: &Metadata) -> std::io::Result<()> {
    reflink_copy::reflink_or_copy(source, target)?;
    let copied = fs::File::open(target)?;
    copied.set_modified(metadata.modified()?)?;
    copied.set_permissions(metadata.permissions())
}
