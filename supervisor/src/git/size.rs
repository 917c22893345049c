//! How much disk a checkout will take.

use std::path::Path;

use super::{Config, Git, Location, fields, to_path};
use crate::failure::Result;

const BLOCK: u64 = 4096;

/// Whether `free` is so far beyond the repository's size that a count, which reads every object, would be wasted.
pub fn is_ample(git_dir: &Path, free: u64) -> bool {
    let packs = git_dir.join("objects/pack").read_dir().into_iter().flatten().flatten();
    let packed: u64 = packs.filter_map(|pack| pack.metadata().ok()).map(|pack| pack.len()).sum();
    free > (4 << 30) + 20 * packed
}

pub fn estimate(git: &Git, source: &Location, config: &Config, commit: &str) -> Result<u64> {
    let is_partial = config.each("remote", "promisor").next().is_some();
    // Here the objects say too much or too little, or would have to be downloaded; the source's own files know better.
    if is_partial || config.is_on("core.sparsecheckout") || source.git_dir.join("lfs").is_dir() {
        if let Some(top) = &source.top {
            let names = git.at(top).run(["ls-files", "-z"]).bytes()?;
            let sizes = fields(&names).filter_map(|name| top.join(to_path(name)).symlink_metadata().ok());
            return Ok(sizes.map(|file| file.len().next_multiple_of(BLOCK)).sum());
        } else if is_partial {
            return Ok(0);
        }
    }
    let sizes = git.run(["ls-tree", "-r", "-t", "--full-tree", "--format=%(objectsize)", commit]).text()?;
    Ok(sizes.lines().map(|size| size.parse().unwrap_or(BLOCK).next_multiple_of(BLOCK)).sum())
}
