//! What git makes of one path, which is taken as it is written.

use std::path::{Path, PathBuf};

use super::Git;
use super::runner::{fields, to_path};
use crate::failure::Result;

pub fn is_tracked(git: &Git, path: &Path) -> Result<bool> {
    Ok(!git.run(["ls-files", "--"]).arg(path).literally().bytes()?.is_empty())
}

/// Never true of a tracked file.
pub fn is_ignored(git: &Git, path: &Path) -> Result<bool> {
    // The `./` keeps a name that starts with a colon from being read as pathspec magic.
    Ok(git.run(["check-ignore", "--"]).arg(Path::new(".").join(path)).bytes_if_any()?.is_some())
}

/// Each path that is not as committed, with the first letter of its state. An ignored folder is one entry, which ends in
/// a slash.
pub fn status(git: &Git) -> Result<Vec<(u8, PathBuf)>> {
    let options = ["--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=all"];
    let status = git.run(["status", "--porcelain", "-z"]).args(options).bytes()?;
    Ok(fields(&status).filter_map(|entry| Some((entry[0], to_path(entry.get(3..)?).into()))).collect())
}
