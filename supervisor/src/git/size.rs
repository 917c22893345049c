//! How much disk a checkout will take.

use super::{Config, Git, Location, fields, to_path};
use crate::failure::Result;

const BLOCK: u64 = 4096;

pub fn estimate(git: &Git, source: &Location, config: &Config, commit: &str) -> Result<u64> {
    let of_objects = || {
        let sizes = git.run(["ls-tree", "-r", "-t", "--full-tree", "--format=%(objectsize)", commit]).text()?;
        Ok(total(&sizes))
    };
    let is_partial = config.each("remote", "promisor").next().is_some();
    match &source.top {
        // Here the objects say too much, or would have to be downloaded; the source's own files know better.
        Some(top) if is_partial || config.is_on("core.sparsecheckout") => of_files(&git.at(top)),
        None if is_partial => Ok(0),
        // The objects of git-lfs are only pointers.
        Some(top) if source.git_dir.join("lfs").is_dir() => Ok(of_files(&git.at(top))?.max(of_objects()?)),
        _ => of_objects(),
    }
}

/// Of one file for each of these objects.
pub fn of_blobs<'a>(git: &Git, objects: impl Iterator<Item = &'a [u8]>) -> Result<u64> {
    let lines: Vec<u8> = objects.flat_map(|id| id.iter().chain(b"\n")).copied().collect();
    Ok(total(&git.run(["cat-file", "--batch-check=%(objectsize)"]).input(lines).text()?))
}

fn of_files(git: &Git) -> Result<u64> {
    let names = git.run(["ls-files", "-z"]).bytes()?;
    let files = fields(&names).filter_map(|name| git.dir().join(to_path(name)).symlink_metadata().ok());
    Ok(files.map(|file| file.len().next_multiple_of(BLOCK)).sum())
}

/// What has no size, such as a folder, takes one block.
fn total(sizes: &str) -> u64 {
    sizes.lines().map(|size| size.parse().unwrap_or(BLOCK).next_multiple_of(BLOCK)).sum()
}
