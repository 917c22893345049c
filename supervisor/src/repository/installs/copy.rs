//! Copying a kept install. The disk shares the blocks where it can, and no file is ever linked.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error};
use ccam_state::{Ready, SpareId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::failure::{Context, Result};
use crate::host::{Host, Ours};
use crate::repository::spares::{INDEX, TREE};
use crate::{files, parallel};

/// The file in a kept install's folder that lists its entries, the folders first.
pub const LISTING: &str = "listing";
/// Enough for each thread to keep to its own folders.
const FILES_IN_A_BATCH: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Folder,
    File,
    Link,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub path: PathBuf,
    pub kind: Kind,
}

pub fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(file).at("read", file)?).at("read", file)
}

pub fn write_json(file: &Path, value: &impl Serialize) -> Result<()> {
    fs::write(file, serde_json::to_vec(value).at("write", file)?).at("write", file)
}

/// A kept install. It needs no lock: if it is edited or deleted meanwhile, the copy fails.
pub struct Original {
    folder: PathBuf,
    sealed_at_ns: i64,
    pub entries: Vec<Entry>,
}

impl Original {
    pub fn open(host: &Host, id: SpareId, ready: &Ready) -> Result<Self> {
        let folder = Ours::spare(&host.root, id)?.path().to_owned();
        Ok(Self { entries: read_json(&folder.join(LISTING))?, folder, sealed_at_ns: ready.sealed_at_ns })
    }

    /// Copies one entry into that spare's folder.
    pub fn copy(&self, entry: &Entry, spare: &Path) -> Result<()> {
        let (from, to) = (self.folder.join(TREE).join(&entry.path), spare.join(TREE).join(&entry.path));
        let found = copy_entry(entry.kind, &from, &to).at("copy", &from)?;
        if entry.kind != Kind::Folder && files::changed_ns(&found) >= self.sealed_at_ns {
            return Err(Error::new(Code::Stale, format!("{} has changed since it was installed", from.display())));
        }
        Ok(())
    }

    /// Copies the entries from `start` on, with every core.
    pub fn copy_rest(&self, start: usize, spare: &Path, go_on: &(dyn Fn() -> Result<()> + Sync)) -> Result<()> {
        let rest = &self.entries[start..];
        let (folders, others) = rest.split_at(rest.partition_point(|entry| entry.kind == Kind::Folder));
        let copy_all = |batch: &&[Entry]| go_on().and_then(|()| batch.iter().try_for_each(|it| self.copy(it, spare)));
        copy_all(&folders)?;
        parallel::map(&Vec::from_iter(others.chunks(FILES_IN_A_BATCH)), copy_all).into_iter().collect()
    }

    /// The last step of a copy. True if the disk shares the blocks of copies.
    pub fn copy_index(&self, spare: &Path) -> Result<bool> {
        let index = self.folder.join(INDEX);
        reflink_copy::reflink_or_copy(&index, spare.join(INDEX)).map(|copied| copied.is_none()).at("copy", &index)
    }
}

/// Returns the original's state after the copy, so that an edit during it shows. A file keeps its time, by which Python
/// knows that a compiled module is current.
pub fn copy_entry(kind: Kind, from: &Path, to: &Path) -> io::Result<fs::Metadata> {
    match kind {
        Kind::Folder => DirBuilder::new().mode(from.metadata()?.permissions().mode() | 0o700).create(to)?,
        Kind::Link => symlink(from.read_link()?, to)?,
        // This is `copy_file_range` on Linux and `clonefile` on macOS, and both share blocks where they can.
        Kind::File => drop(fs::copy(from, to)?),
    }
    let found = from.symlink_metadata()?;
    if kind == Kind::File {
        File::open(to)?.set_modified(found.modified()?)?;
    }
    Ok(found)
}
