//! The proof that nothing has touched a spare since it was made.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::WalkDir;

use super::{Held, INDEX, TREE};
use crate::failure::{Result, internal};
use crate::files;
use crate::git::checkout;
use crate::host::Host;
use crate::watcher::Tree;

/// Returns a time later than every change so far, provided that the index was written last.
pub fn stamp(spare: &Held) -> Result<i64> {
    checkout::stamp_after(spare.path(), files::lstat(&spare.path().join(INDEX))?.as_ref().map(files::changed_ns))?;
    checkout::stamped_at(spare.path())
}

/// Stamps the spare and starts to watch it. Returns the time and its size.
pub fn seal(host: &Host, spare: &Held) -> Result<(i64, u64)> {
    let (sealed_at_ns, watched) = (stamp(spare)?, Tree::Spare(spare.id));
    let bytes = size_if_untouched(spare.path(), sealed_at_ns, host.watcher.begin(&watched, &spare.path().join(TREE)));
    Ok((sealed_at_ns, bytes.ok_or_else(|| internal("a spare was changed while it was made"))?))
}

pub fn is_untouched(host: &Host, spare: &Held, sealed_at_ns: i64) -> bool {
    spare.path().symlink_metadata().is_ok_and(|found| found.is_dir() && files::changed_ns(&found) <= sealed_at_ns)
        && (host.watcher.is_quiet(&Tree::Spare(spare.id))
            || size_if_untouched(spare.path(), sealed_at_ns, |_| {}).is_some())
}

/// No edit, rename or change of mode can leave every time of change before the seal.
pub fn size_if_untouched(folder: &Path, sealed_at_ns: i64, watch: impl Fn(&Path)) -> Option<u64> {
    let mut bytes = 0;
    watch(folder);
    for entry in [INDEX, TREE].into_iter().flat_map(|name| WalkDir::new(folder.join(name)).follow_root_links(false)) {
        let entry = entry.ok()?;
        if entry.file_type().is_dir() {
            watch(entry.path());
        }
        let metadata = entry.path().symlink_metadata().ok().filter(|found| files::changed_ns(found) < sealed_at_ns)?;
        bytes += metadata.blocks() * 512;
    }
    Some(bytes)
}
