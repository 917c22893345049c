//! Writes a record out to the disk, so that it outlives a power cut.

use std::fs::File;

use ccam_protocol::UndoId;
use walkdir::WalkDir;

use super::record::{self, FLUSHED};
use crate::failure::{Context, Result, if_present};
use crate::host::Host;
use crate::{files, process};

/// With more files than this, it is quicker to flush the whole disk.
const MOST_ONE_BY_ONE: usize = 200;

/// Does nothing if the record has not changed since it was last flushed.
pub fn flush(host: &Host, id: UndoId) -> Result<()> {
    let folder = record::folder(&host.root, id);
    let mark = folder.join(FLUSHED);
    if mark.exists() || !folder.is_dir() {
        return Ok(());
    }
    // It comes first, so that a change that is made meanwhile takes it away again.
    File::create(&mark).at("write", &mark)?;
    let entries = WalkDir::new(&folder).into_iter().flatten().filter(|entry| !entry.file_type().is_symlink());
    let mut paths: Vec<_> = entries.take(MOST_ONE_BY_ONE + 1).map(|entry| entry.into_path()).collect();
    let is_small = paths.len() <= MOST_ONE_BY_ONE;
    // The store's log has the row that lists the record.
    paths.extend(["undo", "lanes.db-wal"].map(|name| host.root.state_dir().join(name)));
    let one_by_one = || paths.iter().all(|path| if_present(File::open(path).and_then(|file| file.sync_all())).is_ok());
    if is_small && one_by_one() {
        return Ok(());
    }
    process::flush_disk(&folder).at("flush", &folder).inspect_err(|_| drop(files::remove_file(&mark)))
}
